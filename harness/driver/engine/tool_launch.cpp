// How a worker is started under a tool.
#include <fmt/format.h>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/protocol/overrun.hpp"
#include "driver/engine/engine.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/installation.hpp"

namespace collcheck {
namespace {

Launch under_asan() {
  const std::filesystem::path worker = worker_path("collcheck-simgrid-asan");
  if (!std::filesystem::exists(worker)) {
    throw InputError(
        "AddressSanitizer's runtime was missing when collcheck was built; install the packages clang and "
        "libclang-rt-dev, and build again");
  }
  const std::vector<std::string> options = {
      // The worker reads each error and decides whether to go on. The driver names the addresses.
      "halt_on_error=0", "suppress_equal_pcs=0", "symbolize=0", "print_legend=0", "leak_check_at_exit=0",
      // Signals are the watchdog's.
      "handle_segv=0", "handle_sigbus=0", "handle_sigfpe=0", "use_sigaltstack=0",
      // Every rank loads a copy of the same globals.
      "detect_odr_violation=0",
      // The hooks pass neither size nor alignment on to delete.
      "new_delete_type_mismatch=0", "allocator_may_return_null=1",
      // Room for an index that misses by many elements, and less memory to copy and search than by default.
      fmt::format("redzone={}", tool_redzone), "quarantine_size_mb=64"};
  return {{worker}, {fmt::format("ASAN_OPTIONS={}", fmt::join(options, ":")), "LSAN_OPTIONS="}};
}

std::vector<std::string> valgrind_with(std::initializer_list<std::string> further_words) {
  std::vector<std::string> command = {
      require_program("valgrind", "valgrind"), "--command-line-only=yes", "--quiet", "--vgdb=no", "--sanity-level=0",
      "--error-limit=no", fmt::format("--redzone-size={}", tool_redzone),
      // The worker asks for leak checks, and the driver names the addresses.
      "--leak-check=no", "--show-leak-kinds=definite,indirect", "--errors-for-leak-kinds=none", "--run-libc-freeres=no",
      "--run-cxx-freeres=no", "--read-inline-info=no", "--demangle=no"};
  command.insert(command.end(), further_words);
  return command;
}

}  // namespace

Launch worker_launch(Tool tool, const std::filesystem::path& log) {
  scratch_cap();  // the worker reads it before it can complain
  const std::string worker = worker_path("collcheck-simgrid");
  // A world makes and frees thousands of small objects at a time, and the C library keeps only seven of a size at hand.
  Launch launch{{worker}, {"GLIBC_TUNABLES=glibc.malloc.tcache_count=4096"}};
  if (tool == Tool::asan) launch = under_asan();
  if (tool == Tool::valgrind)
    launch = {valgrind_with({fmt::format("--log-fd={}", tool_log_descriptor), "--num-callers=20", worker}),
              {"DEBUGINFOD_URLS="}};
  const std::string name = tool == Tool::native ? "" : name_of(tool);
  append(launch.environment, {"LD_BIND_NOW=1", fmt::format("{}={}", tool_variable, name)});
  if (tool != Tool::native) {
    const std::string open_log = fmt::format(R"(exec "$@" {}<>"$0")", tool_log_descriptor);
    launch.command.insert(launch.command.begin(), {"/bin/sh", "-c", open_log, log});
  }
  return launch;
}

std::vector<std::string> valgrind_for_real_rank() {
  // The rank keeps its own malloc and new, and goes on after some signals.
  std::vector<std::string> command =
      valgrind_with({"--soname-synonyms=somalloc=nouserintercepts", "--show-mismatched-frees=no",
                     "--px-default=allregs-at-mem-access", "--num-callers=48"});
  const std::string open_log = fmt::format(R"(file=$(mktemp) && exec {{log}}<>"$file" && rm "$file" && )"
                                           R"(DEBUGINFOD_URLS= {}=$log exec "$0" --log-fd=$log "$@")",
                                           tool_log_variable);
  command.insert(command.begin(), {"bash", "-c", open_log});
  return command;
}

}  // namespace collcheck
