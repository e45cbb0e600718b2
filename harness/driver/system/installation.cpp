#include "driver/system/installation.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>
#include <cstring>

#include "build_paths.hpp"
#include "common/basics/errors.hpp"
#include "common/basics/random.hpp"
#include "common/basics/text.hpp"
#include "common/model/family.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

fs::path own_directory() { return fs::canonical("/proc/self/exe").parent_path(); }

bool is_installed() {
  static const bool is_it = std::ranges::none_of(engines, [](const EngineRow& engine) {
    return fs::exists(own_directory() / ("collcheck-" + std::string(engine.name)));
  });
  return is_it;
}

// It names this boot of this machine, since a lock on a directory says nothing to another that shares it.
const std::string& directory_prefix() {
  static const std::string prefix =
      fmt::format("collcheck-{:06x}-", stable_hash(read_bytes("/proc/sys/kernel/random/boot_id").value_or("")) >> 40);
  return prefix;
}

OwnedDescriptor open_directory(const fs::path& path) {
  return OwnedDescriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

}  // namespace

fs::path data_path(const fs::path& relative) {
  return ((is_installed() ? own_directory() / build_paths::installed_data : fs::path(build_paths::source)) / relative)
      .lexically_normal();
}

fs::path worker_path(const std::string& name) {
  return ((is_installed() ? own_directory() / build_paths::installed_workers : own_directory()) / name)
      .lexically_normal();
}

std::vector<std::string> simgrid_include_flags() {
  std::vector<std::string> flags = {"-isystem", data_path("harness/worker/simgrid/include")};
  for (const std::string_view directory : split(build_paths::simgrid_includes, ';')) {
    // Naming a standard directory would change the order of the compiler's own.
    std::error_code absent;
    if (fs::equivalent(directory, "/usr/include", absent)) continue;
    append(flags, {"-isystem", std::string(directory)});
  }
  return flags;
}

fs::path tmpdir() {
  const char* given = std::getenv("TMPDIR");
  return given == nullptr || *given == '\0' ? fs::path("/tmp") : fs::absolute(given);
}

std::int64_t free_mib_in_tmpdir() {
  std::error_code unknown;
  const fs::space_info space = fs::space(tmpdir(), unknown);
  return unknown || space.capacity == 0 ? INT64_MAX : static_cast<std::int64_t>(space.available >> 20);
}

void throw_for_full_tmpdir() {
  throw HarnessError("TMPDIR ({}) is full; make space there, or set it to another directory", tmpdir().string());
}

void require_space_in_tmpdir(std::size_t mebibytes) {
  if (free_mib_in_tmpdir() < static_cast<std::int64_t>(mebibytes)) throw_for_full_tmpdir();
}

void remove_abandoned_directories() {
  std::error_code gone;
  for (fs::directory_iterator entry(tmpdir(), gone); !gone && entry != fs::directory_iterator();
       entry.increment(gone)) {
    if (!entry->path().filename().string().starts_with(directory_prefix())) continue;
    const OwnedDescriptor lock = open_directory(entry->path());
    struct stat status {};
    const bool is_own = fstat(lock.get(), &status) == 0 && status.st_uid == geteuid();
    if (std::error_code busy; is_own && flock(lock.get(), LOCK_EX | LOCK_NB) == 0) fs::remove_all(entry->path(), busy);
  }
}

// Another run may take it for abandoned in the moment before it is locked.
TemporaryDirectory::TemporaryDirectory() {
  while (!fs::exists(path_)) {
    std::string name = tmpdir() / (directory_prefix() + "XXXXXX");
    if (mkdtemp(name.data()) == nullptr)
      throw HarnessError("cannot make a directory in TMPDIR ({}): {}", tmpdir().string(), std::strerror(errno));
    lock_ = open_directory(path_ = name);
    flock(lock_.get(), LOCK_EX);
  }
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace collcheck
