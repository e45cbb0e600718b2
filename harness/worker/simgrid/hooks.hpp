// Redirecting SimGrid's calls to itself. Calls from collcheck still reach the originals.
#pragma once

#include <cstring>
#include <type_traits>

#include "worker/loader/module.hpp"

namespace collcheck::sim {

Module& simgrid_library();

// Of a function, or of a non-virtual member function.
template <class Function>
const void* code_address(Function function) {
  const void* address = nullptr;
  std::memcpy(&address, &function, sizeof address);
  return address;
}

// Returns whether SimGrid calls that function of its own at all.
bool hook_if_called(const void* original, const void* replacement);
void hook_if_called(const char* symbol, const void* replacement);

// Throws HarnessError if SimGrid makes no such call that can be redirected: collcheck would be blind to it.
void hook_address(const void* original, const void* replacement);

// The replacement of a member function takes the object first.
template <class Result, class... Args>
void hook(Result (*original)(Args...), std::type_identity_t<Result (*)(Args...)> replacement) {
  hook_address(code_address(original), code_address(replacement));
}
template <class Result, class Class, class... Args>
void hook(Result (Class::*original)(Args...), std::type_identity_t<Result (*)(Class*, Args...)> replacement) {
  hook_address(code_address(original), code_address(replacement));
}
template <class Result, class Class, class... Args>
void hook(Result (Class::*original)(Args...) const,
          std::type_identity_t<Result (*)(const Class*, Args...)> replacement) {
  hook_address(code_address(original), code_address(replacement));
}

// During the self-check: what no hook has seen yet.
inline std::vector<std::string_view> unseen;
inline void tick_off(const char* event) {
  if (!unseen.empty()) std::erase(unseen, event);
}

}  // namespace collcheck::sim
