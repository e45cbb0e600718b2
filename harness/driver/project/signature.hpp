// Holds an entry's function to its collective's signature.
#pragma once

#include <optional>

#include "driver/project/described_functions.hpp"
#include "driver/project/project.hpp"

namespace collcheck {

// What a worker must know to call a function whose signature is not quite MPI's.
struct Conversion {
  std::vector<Parameter> wide;
  bool returns_void = false;
};

// The bytes of an integer type that can hold any count: 4 or 8. For any other plain type, 0.
int count_width(const std::string& type);

// Nothing if the function cannot be called as that operation without loss.
std::optional<Conversion> conversion_to(const DescribedFunction& function, Operation operation,
                                        bool large_count = false);

// Throws InputError with both signatures if there is none. Nothing if the entry's function is not among these.
std::optional<Conversion> require_signature(const std::vector<DescribedFunction>& functions, const UserEntry& entry,
                                            bool large_count);

}  // namespace collcheck
