#include "driver/catalog/compiler.hpp"

#include <fmt/core.h>

#include <future>
#include <sstream>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "driver/project/sources.hpp"
#include "driver/symbols/code_file.hpp"
#include "driver/system/child_process.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// An optimiser deletes leaks, double frees and overflows of blocks that are otherwise unused, and dead reads.
const Words faithful_flags = {"-O0",
                              "-fno-builtin",
                              "-gdwarf-4",
                              "-fPIC",
                              "-fvisibility=default",
                              "-Werror=implicit-function-declaration",
                              "-U_FORTIFY_SOURCE"};

// Calls into the worker before every load and store, so that an access has the same site under every tool. A store
// after a load of the same address gets its call too, or `x += 1` would pass for a read; so does an access to a static.
const Words access_check_flags = {"-mllvm", "-asan-instrumentation-with-call-threshold=0",
                                  "-mllvm", "-asan-memory-access-callback-prefix=collcheck_",
                                  "-mllvm", "-asan-opt-same-temp=0",
                                  "-mllvm", "-asan-opt-globals=0"};

// Those calls with no sanitizer runtime, with and without red zones around stack and static variables; or with it.
const Words red_zone_flags = {"-fsanitize=kernel-address",
                              "-fno-common",
                              "-mllvm",
                              "-asan-force-dynamic-shadow",
                              "-mllvm",
                              "-asan-initialization-order=0",
                              "-mllvm",
                              "-asan-max-inline-poisoning-size=1000000000"};
const Words bare_sanitizer_flags = {"-fsanitize=kernel-address", "-mllvm", "-asan-stack=0", "-mllvm",
                                    "-asan-globals=0"};
const Words asan_flags = {"-fsanitize=address", "-fsanitize-recover=address", "-fno-common"};

// A library is loaded from where the linker found it.
Words run_path_flags(const fs::path& directory) { return {"-Xlinker", "-rpath", "-Xlinker", directory}; }

// A source's own flags are for compiling, but some bring a library with them.
std::set<std::string> runtime_flags(const std::vector<Attempt>& attempts) {
  std::set<std::string> flags;
  bool has_openmp = false;
  for (const Attempt& each : attempts) {
    for (const std::string& flag : each.source.flags) {
      if (flag.starts_with("-stdlib=")) flags.insert(flag);
      has_openmp |= flag.starts_with("-fopenmp");
    }
  }
  // Its library need not be installed for code that only asks whether there is OpenMP.
  const auto calls_openmp = [](const Attempt& each) {
    return std::ranges::any_of(elf_symbols(each.object).needed, [](const std::string& name) {
      return name.starts_with("__kmpc_") || name.starts_with("omp_");
    });
  };
  if (has_openmp && std::ranges::any_of(attempts, calls_openmp)) flags.insert("-fopenmp");
  return flags;
}

// Otherwise the linker may read files that nothing here knows of, and that may have changed.
bool links_only_objects(const Project& project) {
  return project.libraries.empty() && std::ranges::all_of(project.cflags, [](const std::string& flag) {
           return is_for_preprocessor(flag) || flag.starts_with("-std=") || flag == "-lm";
         });
}

}  // namespace

bool has_red_zones(Tool tool) { return tool != Tool::valgrind && !address_limit(); }

Compiler::Compiler(Compilation compilation)
    : compilation_(std::move(compilation)), clang_(require_program("clang", "clang")) {}

Words Compiler::command_for(const SourceFile& source, const Words& cflags) const {
  Words command = {
      clang_, "-c", "-Qunused-arguments", "-DCOLLCHECK_TRACKING", "-isystem", data_path("allocators/include")};
  // SimGrid's header needs POSIX types, also under a strict -std.
  command.emplace_back(source.is_cxx ? "-std=gnu++20" : "-D_DEFAULT_SOURCE");
  append(command, compilation_.real_mpi_flags.empty() ? simgrid_include_flags() : compilation_.real_mpi_flags);
  for (const Words& flags : {source.flags, cflags}) append(command, without_other_mpi(flags_for(source.is_cxx, flags)));
  append(command, faithful_flags);
  append(command, compilation_.tool == Tool::asan    ? asan_flags
                  : has_red_zones(compilation_.tool) ? red_zone_flags
                                                     : bare_sanitizer_flags);
  append(command, access_check_flags);
  command.emplace_back("-fsanitize-coverage=bb,no-prune,trace-pc,trace-cmp");
  // So that the linker can tell which code an entry reaches.
  append(command, {"-ffunction-sections", "-fdata-sections"});
  // So that the object is the same from any directory.
  append(command, {"-fdebug-compilation-dir=/", "-x", source.is_cxx ? "c++" : "c", source.path});
  return command;
}

// Empty for a program, which need not compile here. One whose main the preprocessor may hide is tried.
fs::path Compiler::object_of(const SourceFile& source, const Words& cflags) {
  const std::string text = source.may_be_program ? read_text_file(source.path) : "";
  const std::optional<std::size_t> main = place_of_main(text);
  if (main && text.find("#if") > *main) return {};
  try {
    const fs::path object = cache_.object_of(command_for(source, cflags));
    return source.may_be_program && elf_symbols(object).defined.contains("main") ? fs::path() : object;
  } catch (const InputError&) {
    if (!main) throw;
    return {};
  }
}

std::vector<Attempt> Compiler::attempt(const std::vector<SourceFile>& sources, const Words& cflags,
                                       bool stops_at_error) {
  std::vector<Attempt> attempts = transformed(sources, [&](const auto& source) { return fitted_to(clang_, source); });
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < attempts.size(); index = next++) {
      try {
        attempts[index].object = object_of(attempts[index].source, cflags);
      } catch (const InputError& error) {
        attempts[index].error = *error.what() == '\0' ? "the compiler fails without a word" : error.what();
        if (stops_at_error) next = attempts.size();
      }
    }
  };
  std::vector<std::future<void>> workers(std::min(attempts.size(), static_cast<std::size_t>(compilation_.jobs)));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();
  cache_.trim();
  return attempts;
}

std::set<std::string> Compiler::names_in(const Attempt& attempt, const Words& cflags) const {
  Words command = command_for(attempt.source, cflags);
  append(command, {"-fsyntax-only", "-w", "-Xclang", "-ast-list"});
  std::istringstream lines(capture_output_of(command).output);
  std::set<std::string> names;
  for (std::string line; std::getline(lines, line);) names.insert(line);
  return names;
}

Build Compiler::link(const char* name, const std::vector<Attempt>& attempts, const Project& project) {
  std::ranges::for_each(cache_.inputs(), compilation_.on_input);
  Build build{cache_.workspace() / name, {clang_, "--driver-mode=g++", "-shared", "-Qunused-arguments"}};
  Words& command = build.link_command;
  append(command, transformed(attempts, &Attempt::object));
  for (const fs::path& library : project.libraries) {
    append(command,
           is_archive(library) ? Words{"-Wl,--whole-archive", library, "-Wl,--no-whole-archive"} : Words{library});
    append(command, run_path_flags(library.parent_path()));
  }
  append(command, runtime_flags(attempts));
  append(command, flags_for(true, project.cflags));
  for (const std::string& flag : project.cflags) {
    if (flag.starts_with("-L")) append(command, run_path_flags(flag.substr(2)));
  }
  try {
    cache_.link(command, build.library, links_only_objects(project));
  } catch (const InputError& error) {
    throw InputError(
        "cannot link the sources:\n{}\nThey become one library. If some belong to another, a project file can "
        "`exclude` them.",
        error.what());
  }
  return build;
}

SourceFile Compiler::statements_of(const Project& project, const std::string& more) {
  const bool is_cxx = is_glue_cxx(project);
  return {cache_.file_with(glue_source(project) + more, is_cxx ? ".cpp" : ".c"), glue_flags(project), is_cxx};
}

Build Compiler::build_project(const Project& project) {
  std::vector<SourceFile> sources = project.sources;
  if (needs_glue(project)) sources.push_back(statements_of(project));
  std::vector<Attempt> attempts = attempt(sources, project.cflags, true);
  for (const Attempt& each : attempts) {
    if (each.error.empty()) continue;
    if (&each != &attempts.back() || !needs_glue(project))
      throw InputError("cannot compile {}:\n{}", each.source.shown_name(), each.error);
    throw InputError(
        "cannot compile the statements of {}:\n{}\nThey are {}, and see the collective's arguments, `state`, `params` "
        "and what `headers` declares.",
        project.file.string(), each.error, each.source.is_cxx ? "C++" : "C");
  }
  const Words rivals = keep_linkable(attempts);
  Build build = link("user.so", attempts, project);
  if (needs_glue(project)) attempts.pop_back();
  build.sources = transformed(attempts, &Attempt::source);
  build.doubts = rivals;
  append(build.doubts, doubts_about_flags(attempts));
  return build;
}

Build Compiler::build_bundled(const fs::path& colls) {
  std::string unit;
  for (const fs::path& file : std::set<fs::path>(fs::recursive_directory_iterator(colls), {})) {
    if (file.extension() == ".c") unit += fmt::format("#include <{}>\n", file.lexically_relative(colls).string());
  }
  const Project project{.cflags = {"-I" + fs::absolute(colls).lexically_normal().string()}};
  const std::vector<Attempt> attempts = attempt({{cache_.file_with(unit, ".c")}}, project.cflags);
  if (!attempts.front().error.empty())
    throw InputError("cannot compile {}:\n{}", colls.string(), attempts.front().error);
  return link("bundled.so", attempts, project);
}

}  // namespace collcheck
