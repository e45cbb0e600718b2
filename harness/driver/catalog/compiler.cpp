#include "driver/catalog/compiler.hpp"

#include <fmt/core.h>

#include <atomic>
#include <future>
#include <set>
#include <sstream>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "driver/catalog/fidelity.hpp"
#include "driver/catalog/object_cache.hpp"
#include "driver/project/c_text.hpp"
#include "driver/project/flags.hpp"
#include "driver/project/glue.hpp"
#include "driver/symbols/elf_symbols.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/installation.hpp"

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

// One list of flags serves C and C++ files, and each compiler rejects the other's -std.
Words flags_for(bool is_cxx, Words flags) {
  std::erase_if(flags, [&](const std::string& flag) {
    return flag.starts_with("-std=") && (flag.find("++") != std::string::npos) != is_cxx;
  });
  return flags;
}

// A library is loaded from where the linker found it.
Words run_path_flags(const fs::path& directory) { return {"-Xlinker", "-rpath", "-Xlinker", directory}; }

// A source's own flags are for compiling, but some bring a library with them.
Words runtime_flags(const std::vector<SourceFile>& sources, const std::vector<fs::path>& objects) {
  std::set<std::string> flags;
  for (const SourceFile& source : sources) {
    for (const std::string& flag : source.flags) {
      if (flag.starts_with("-stdlib=") || flag.starts_with("-fopenmp")) flags.insert(flag);
    }
  }
  const auto calls_openmp = [](const fs::path& object) {
    const std::set<std::string> needed = elf_symbols(object).needed;
    return std::ranges::any_of(
        needed, [](const std::string& name) { return name.starts_with("__kmpc_") || name.starts_with("omp_"); });
  };
  const auto is_of_openmp = [](const std::string& flag) { return flag.starts_with("-fopenmp"); };
  // Its library need not be installed for code that only asks whether there is OpenMP.
  if (std::erase_if(flags, is_of_openmp) > 0 && std::ranges::any_of(objects, calls_openmp)) flags.insert("-fopenmp");
  return {flags.begin(), flags.end()};
}

class Builder {
 public:
  Builder(const Compilation& compilation, Words flags)
      : compilation_(compilation), flags_(std::move(flags)), cache_(compilation.output.parent_path()) {}

  [[nodiscard]] const std::string& clang() const { return clang_; }

  SourceFile generated(const std::string& text, bool is_cxx, const Words& flags) {
    return {cache_.file_with(text, is_cxx ? ".cpp" : ".c"), flags, is_cxx};
  }

  std::vector<Attempt> attempt(const std::vector<SourceFile>& sources, bool stops_at_error) {
    std::vector<Attempt> attempts(sources.size());
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t index = next++; index < sources.size(); index = next++) {
        try {
          attempts[index].object = object_of(sources[index]);
        } catch (const InputError& error) {
          attempts[index].error = *error.what() == '\0' ? "the compiler fails without a word" : error.what();
          if (stops_at_error) next = sources.size();
        }
      }
    };
    std::vector<std::future<void>> workers(std::min(sources.size(), static_cast<std::size_t>(compilation_.jobs)));
    for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
    for (std::future<void>& worker : workers) worker.get();
    cache_.trim();
    return attempts;
  }

  // An empty path for a program. `explain` gets the first source that does not compile, and the compiler's words.
  std::vector<fs::path> compile(const std::vector<SourceFile>& sources,
                                const std::function<std::string(const SourceFile&, const char*)>& explain) {
    std::vector<fs::path> objects;
    for (const Attempt& each : attempt(sources, true)) {
      if (!each.error.empty()) throw InputError("{}", explain(sources[objects.size()], each.error.c_str()));
      objects.push_back(each.object);
    }
    for (const fs::path& input : cache_.inputs()) compilation_.on_input(input);
    return objects;
  }

  [[nodiscard]] std::string list_of_names(const SourceFile& source) const {
    Words command = command_for(source);
    append(command, {"-fsyntax-only", "-w", "-Xclang", "-ast-list", source.path});
    return capture_output_of(command).output;
  }

  void link(const std::vector<fs::path>& objects, const std::vector<fs::path>& libraries,
            const Words& own_flags = {}) const {
    Words command = {clang_, "--driver-mode=g++", "-shared", "-Qunused-arguments"};
    std::ranges::copy_if(objects, std::back_inserter(command), [](const fs::path& object) { return !object.empty(); });
    for (const fs::path& library : libraries) {
      append(command,
             is_archive(library) ? Words{"-Wl,--whole-archive", library, "-Wl,--no-whole-archive"} : Words{library});
      append(command, run_path_flags(library.parent_path()));
    }
    append(command, own_flags);
    append(command, flags_for(true, flags_));
    for (const std::string& flag : flags_) {
      if (flag.starts_with("-L")) append(command, run_path_flags(flag.substr(2)));
    }
    compilation_.on_link(command);
    append(command, {"-o", compilation_.output});
    if (const CommandResult result = capture_output_of(command); !result.succeeded) {
      throw InputError(
          "cannot link the sources:\n{}\nThey become one library. If some belong to another, a project file can "
          "`exclude` them.",
          trim(result.output));
    }
  }

 private:
  [[nodiscard]] Words command_for(const SourceFile& source) const {
    Words command = {
        clang_, "-c", "-Qunused-arguments", "-DCOLLCHECK_TRACKING", "-isystem", data_path("allocators/include")};
    // SimGrid's header needs POSIX types, also under a strict -std.
    command.emplace_back(source.is_cxx ? "-std=gnu++20" : "-D_DEFAULT_SOURCE");
    const bool is_for_simgrid = compilation_.real_mpi_flags.empty();
    append(command, is_for_simgrid ? simgrid_include_flags() : compilation_.real_mpi_flags);
    append(command, without_other_mpi(flags_for(source.is_cxx, source.flags)));
    append(command, without_other_mpi(flags_for(source.is_cxx, flags_)));
    append(command, faithful_flags);
    append(command, compilation_.tool == Tool::asan    ? asan_flags
                    : has_red_zones(compilation_.tool) ? red_zone_flags
                                                       : bare_sanitizer_flags);
    append(command, access_check_flags);
    command.emplace_back("-fsanitize-coverage=bb,no-prune,trace-pc,trace-cmp");
    // So that the linker can tell which code an entry reaches.
    append(command, {"-ffunction-sections", "-fdata-sections"});
    // So that the object is the same from any directory.
    append(command, {"-fdebug-compilation-dir=/", "-x", source.is_cxx ? "c++" : "c"});
    return command;
  }

  // A program need not compile here. One whose main the preprocessor may hide is tried.
  fs::path object_of(const SourceFile& source) {
    const std::string text = source.may_be_program ? read_text_file(source.path) : "";
    const std::optional<std::size_t> main = place_of_main(text);
    if (main && text.find("#if") > *main) return {};
    try {
      const fs::path object = cache_.object_of(command_for(source), source.path);
      return source.may_be_program && elf_symbols(object).defined.contains("main") ? fs::path() : object;
    } catch (const InputError&) {
      if (!main) throw;
      return {};
    }
  }

  const Compilation& compilation_;
  Words flags_;
  std::string clang_ = require_program("clang", "clang");
  ObjectCache cache_;
};

}  // namespace

bool has_red_zones(Tool tool) { return tool != Tool::valgrind && !address_limit(); }

CompiledProject compile_project(Project project, const Compilation& compilation) {
  Builder builder(compilation, project.cflags);
  const std::vector<SourceFile> as_listed = project.sources;
  drop_unfollowed_flags(builder.clang(), project.sources);
  std::vector<SourceFile> sources = project.sources;
  if (needs_glue(project))
    sources.push_back(builder.generated(glue_source(project), is_glue_cxx(project), glue_flags(project)));
  std::vector<fs::path> objects = builder.compile(sources, [&](const SourceFile& source, const char* words) {
    if (&source != &sources.back() || !needs_glue(project))
      return fmt::format("cannot compile {}:\n{}", source.path.lexically_proximate(fs::current_path()).string(), words);
    return fmt::format(
        "cannot compile the statements of {}:\n{}\nThey are {}, and see the collective's arguments, `state`, `params` "
        "and what `headers` declares.",
        project.file.string(), words, source.is_cxx ? "C++" : "C");
  });
  CompiledProject compiled{{}, drop_rival_objects(sources, objects)};
  std::vector<SourceFile> taken_as_listed;
  for (std::size_t index = 0; index < project.sources.size(); ++index) {
    if (objects[index].empty()) continue;
    compiled.sources.push_back(sources[index]);
    if (as_listed[index].flags != sources[index].flags) taken_as_listed.push_back(as_listed[index]);
  }
  // A program's flags raise no doubt, and only compiling has shown which sources are programs.
  append(compiled.doubts, drop_unfollowed_flags(builder.clang(), taken_as_listed));
  builder.link(objects, project.libraries, runtime_flags(compiled.sources, objects));
  return compiled;
}

std::vector<Attempt> compile_each(std::vector<SourceFile> sources, const Words& cflags,
                                  const Compilation& compilation) {
  Builder builder(compilation, cflags);
  drop_unfollowed_flags(builder.clang(), sources);
  return builder.attempt(sources, false);
}

Words names_declared_in(const SourceFile& source, const Words& cflags, const Compilation& compilation) {
  Builder builder(compilation, cflags);
  std::vector<SourceFile> sources = {source};
  drop_unfollowed_flags(builder.clang(), sources);
  std::istringstream lines(builder.list_of_names(sources.front()));
  Words names;
  for (std::string line; std::getline(lines, line);) names.push_back(line);
  return names;
}

void compile_bundled(const fs::path& colls, const Compilation& compilation) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(colls)) {
    if (entry.path().extension() == ".c") files.push_back(entry.path().lexically_relative(colls));
  }
  std::ranges::sort(files);
  std::string unit;
  for (const fs::path& file : files) unit += fmt::format("#include <{}>\n", file.string());
  Builder builder(compilation, {"-I" + fs::absolute(colls).lexically_normal().string()});
  const auto explain = [&](const SourceFile& /*unit*/, const char* words) {
    return fmt::format("cannot compile {}:\n{}", colls.string(), words);
  };
  builder.link(builder.compile({builder.generated(unit, false, {})}, explain), {});
}

}  // namespace collcheck
