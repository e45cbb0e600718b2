// The branches of code that collcheck has compiled. Each starts with a call of the worker, and runs up to the next.
#pragma once

#include "driver/symbols/symbolizer.hpp"

namespace collcheck {

struct Branch {
  std::uint64_t site;  // the return address of that call, by which a worker knows it
  std::uint64_t end;
  bool is_ordinary;                                         // it can be reached with nothing thrown
  bool is_fatal = false;                                    // it ends the program
  std::vector<std::pair<std::uint64_t, SourceLine>> lines;  // of the user's own, each with where it starts
};

// Of the function that holds the address, in order.
std::vector<Branch> branches_of(const CodeAddress& address, Symbolizer& symbolizer);

// Those that may run once the function is called. It is given by its symbol or by its C++ name.
std::vector<const CodeFile::Function*> functions_reached_from(const std::string& library, const std::string& name,
                                                              Symbolizer& symbolizer);

// For these two, `trail` is a symptom's. The first finds the latest instruction that has set that number.
std::optional<CodeAddress> origin_of_constant(const Stack& trail, std::int32_t number, Symbolizer& symbolizer);

// The statement by which the function that holds `inside` was left early, if it was.
std::optional<CodeAddress> way_out_of(const Stack& trail, const CodeAddress& inside, Symbolizer& symbolizer);

}  // namespace collcheck
