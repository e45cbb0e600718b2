// Where collcheck's own files are: in the checkout that it was built from, or beside an installed program.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "driver/system/owned_descriptor.hpp"

namespace collcheck {

// A top-level folder of the project, such as "colls" or "suppressions".
std::filesystem::path data_path(const std::filesystem::path& relative);

std::filesystem::path worker_path(const std::string& name);

// For <mpi.h> of the SimGrid that the worker is linked with.
std::vector<std::string> simgrid_include_flags();

std::filesystem::path tmpdir();

// INT64_MAX if that is unknown.
std::int64_t free_mib_in_tmpdir();

[[noreturn]] void throw_for_full_tmpdir();
void require_space_in_tmpdir(std::size_t mebibytes);

// Those that were made by a process of this user which has since been killed.
void remove_abandoned_directories();

// Removed, with its content, by the destructor.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  OwnedDescriptor lock_{-1};  // held for as long as it is in use
};

}  // namespace collcheck
