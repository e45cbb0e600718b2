#include "worker/check/witness.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace collcheck {

Symptom Witness::symptom(Kind kind, std::string what, Role role, const Frames& where) const {
  Symptom made{kind, rank, std::move(what)};
  add_place(made, role, where);
  return made;
}

void Witness::add_place(Symptom& symptom, Role role, const Frames& where) const {
  if (Stack stack = reporter->stack_of(where); !stack.empty()) symptom.places.push_back({role, std::move(stack)});
}

void Witness::report_and_stop(Symptom symptom) const {
  reporter->report(std::move(symptom));
  reporter->stop();
  std::abort();  // a compiler does not trust a virtual function never to return
}

void Witness::misuse(std::string what, const Frames& where, Role other_role, const Frames& other) const {
  Symptom made = symptom(Kind::misuse, std::move(what), Role::called, where);
  add_place(made, other_role, other);
  reporter->report(std::move(made));
}

void Witness::refuse(std::string_view how, Role other_role, const Frames& other) const {
  Symptom made = symptom(Kind::misuse, fmt::format("calls {} {}", mpi_call, how), Role::called, current_site());
  add_place(made, other_role, other);
  report_and_stop(std::move(made));
}

void Witness::refuse_pair(std::string what, Stack own, Stack other) const {
  if (own.empty() || (!other.empty() && other < own)) std::swap(own, other);
  Symptom made{Kind::misuse, rank, std::move(what)};
  if (!own.empty()) made.places.push_back({Role::called, own});
  if (!other.empty() && other != own) made.places.push_back({Role::also_called, other});
  report_and_stop(std::move(made));
}

}  // namespace collcheck
