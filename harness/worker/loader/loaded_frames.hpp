// Which frames of a stack are those of loaded code.
#pragma once

#include "allocation.hpp"
#include "common/model/observation.hpp"
#include "worker/loader/module.hpp"

namespace collcheck {

// Addresses in `copy` are reported as addresses in the file at `path`.
void register_copy(const Module& copy, const std::string& path);
// The C and C++ libraries, and whatever else loaded code is linked with, apart from MPI.
void register_linked_library(const Module& library);

[[nodiscard]] bool is_in_loaded_code(const void* address);
std::optional<CodeAddress> address_in_loaded_code(const void* address);

// For a return address in a copy, or in a linked library that the copy has called: the frames that lie in that copy.
// There are none if the call comes from anywhere else.
alloc::Frames loaded_caller(const void* return_address);
// All that a whole backtrace has.
alloc::Frames loaded_frames(std::span<const void* const> backtrace);

}  // namespace collcheck
