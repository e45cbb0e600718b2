#include "driver/system/resources.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <fstream>
#include <optional>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "driver/system/installation.hpp"

namespace collcheck {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

struct Resource {
  std::string limit;
  std::int64_t spare = INT64_MAX;  // when the run began
  std::int64_t for_run = 0;
  std::int64_t for_job = 0;
  std::int64_t for_real_job = 1;  // of the usual sizes
};

// In MiB.
Resource spare_memory{.for_job = 128, .for_real_job = 512};
Resource spare_addresses{.for_run = 1792, .for_job = 256, .for_real_job = 256};
Resource spare_space{.for_real_job = 256};

Resource spare_files{.for_run = 12, .for_job = 8, .for_real_job = 128};
Resource spare_processes{.for_run = 3, .for_job = 6, .for_real_job = 512};  // threads count too

std::atomic<int> sharing_jobs = 1;

std::optional<std::int64_t> number_in_file(const std::filesystem::path& file) {
  std::int64_t number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

// This process's own and those above them, in either version of the hierarchy.
std::vector<std::filesystem::path> control_groups(const std::string& controller) {
  std::vector<std::filesystem::path> folders;
  std::ifstream list("/proc/self/cgroup");
  for (std::string id, names, path;
       std::getline(list, id, ':') && std::getline(list, names, ':') && std::getline(list, path);) {
    if (!names.empty() && ("," + names + ",").find("," + controller + ",") == std::string::npos) continue;
    std::filesystem::path folder = "/sys/fs/cgroup/" + names;
    folders.push_back(folder);
    for (const std::filesystem::path& part : std::filesystem::path(path).relative_path())
      folders.push_back(folder /= part);
  }
  return folders;
}

std::int64_t machine_memory() {
  std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const std::filesystem::path& group : control_groups("memory")) {
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"})
      bytes = std::min(bytes, number_in_file(group / file).value_or(bytes));
  }
  return bytes;
}

void count_files() {
  // The usual soft limit is only there for programs that call select().
  constexpr rlim_t ample = 8192;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, ample));
  setrlimit(RLIMIT_NOFILE, &limit);
  std::error_code none_left;
  const std::filesystem::directory_iterator open("/proc/self/fd", none_left);
  spare_files.spare = soft_limit(RLIMIT_NOFILE) - std::distance(begin(open), end(open));
  spare_files.limit = fmt::format("the limit on open files of {} (ulimit -n)", limit.rlim_cur);
}

void count_processes() {
  if (getuid() != 0) {
    spare_processes.spare = soft_limit(RLIMIT_NPROC);
    spare_processes.limit = fmt::format("the limit on processes of {} (ulimit -u)", spare_processes.spare);
    for (const pid_t process : all_processes()) {
      struct stat folder {};
      if (stat(fmt::format("/proc/{}", process).c_str(), &folder) == 0 && folder.st_uid == getuid())
        spare_processes.spare -= process_status(process).value_or(ProcessStatus()).threads;
    }
  }
  for (const std::filesystem::path& group : control_groups("pids")) {
    const std::optional<std::int64_t> most = number_in_file(group / "pids.max");
    const std::int64_t spare = most.value_or(INT64_MAX) - number_in_file(group / "pids.current").value_or(0);
    if (!most || spare >= spare_processes.spare) continue;
    spare_processes.spare = spare;
    spare_processes.limit = fmt::format("the limit on processes of {} (the cgroup's pids.max)", *most);
  }
}

std::string shortfall_of(const Resource& resource, std::int64_t need) {
  if (need <= resource.spare) return "";
  return fmt::format("{} is too tight; raise it by {} or more", resource.limit, need - resource.spare);
}

}  // namespace

void claim_resources(std::size_t memory, Tool tool) {
  count_files();
  count_processes();
  remove_abandoned_directories();
  spare_space.spare = free_mib_in_tmpdir();
  spare_space.limit = fmt::format("the free space of {} MiB in TMPDIR ({})", spare_space.spare, tmpdir().string());
  spare_memory.spare = (memory != 0 ? static_cast<std::int64_t>(memory) : machine_memory() / 4 * 3) / mebibyte;
  spare_memory.limit = fmt::format("the limit on memory of {} MiB (--memory)", spare_memory.spare);
  if (const std::optional<std::size_t> bytes = address_limit()) {
    if (tool == Tool::asan) {
      throw HarnessError(
          "--tool asan cannot run under {}, since AddressSanitizer reserves terabytes of addresses; lift the limit, or "
          "take --tool valgrind",
          address_limit_name());
    }
    spare_addresses.spare = static_cast<std::int64_t>(*bytes) / mebibyte;
    spare_addresses.limit = address_limit_name();
  }
  for (const Resource* resource : {&spare_addresses, &spare_files, &spare_processes}) {
    if (const std::string why = shortfall_of(*resource, resource->for_run + resource->for_job); !why.empty())
      throw HarnessError("{}", why);
  }
  // It holds for the workers' files in memory too.
  constexpr std::int64_t least_file_mib = 16;
  if (soft_limit(RLIMIT_FSIZE) < least_file_mib * mebibyte)
    throw HarnessError("the limit on file size (ulimit -f) is too tight; collcheck needs {} MiB", least_file_mib);
}

std::vector<int> usable_cores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

int cores_within_quota(const std::vector<std::filesystem::path>& control_groups, int cores) {
  for (const std::filesystem::path& group : control_groups) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
      quota = number_in_file(group / "cpu.cfs_quota_us").value_or(0);
      period = number_in_file(group / "cpu.cfs_period_us").value_or(0);
    }
    if (quota > 0 && period > 0) cores = static_cast<int>(std::min<std::int64_t>(cores, (quota + period - 1) / period));
  }
  return std::max(1, cores);
}

int core_count() { return cores_within_quota(control_groups("cpu"), static_cast<int>(usable_cores().size())); }

std::size_t memory_limit() {
  return static_cast<std::size_t>(std::min(spare_memory.spare, INT64_MAX / mebibyte) * mebibyte);
}

std::string past_memory_limit(const std::string& who) {
  return fmt::format("{} takes the workers past {}", who, spare_memory.limit);
}

JobCount share_among_jobs(int wanted, bool starts_real_ranks) {
  JobCount count{wanted, ""};
  for (const Resource* resource : {&spare_memory, &spare_addresses, &spare_space, &spare_files, &spare_processes}) {
    const std::int64_t each = starts_real_ranks ? resource->for_real_job : resource->for_job;
    if (each == 0) continue;
    const std::int64_t fitting = std::max<std::int64_t>(1, (resource->spare - resource->for_run) / each);
    if (fitting < count.jobs) count = {static_cast<int>(fitting), resource->limit};
  }
  sharing_jobs = count.jobs;
  return count;
}

// A launcher that runs out of one of these may wait for ever, and a rank may fail in the middle of a case.
std::string obstacle_to_ranks(int ranks, int nodes, int tmpdir_mib) {
  const std::int64_t jobs = sharing_jobs;
  const std::int64_t processes = spare_processes.for_job + 6 + 7 * nodes + 5 * ranks;
  for (const std::string& why : {shortfall_of(spare_files, 40 + 6 * ranks),
                                 shortfall_of(spare_processes, spare_processes.for_run + jobs * processes),
                                 shortfall_of(spare_space, jobs * tmpdir_mib)}) {
    if (!why.empty()) return why;
  }
  return "";
}

}  // namespace collcheck
