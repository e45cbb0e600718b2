#include "driver/export/exported_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/model/plan.hpp"
#include "common/protocol/glue.hpp"
#include "driver/project/c_binding.hpp"
#include "driver/project/flags.hpp"
#include "driver/project/glue.hpp"
#include "driver/symbols/elf_symbols.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

// Those for which the SimGrid worker changes what a correct program sees.
constexpr std::string_view repaired_functions =
    "MPI_Bsend MPI_Ibsend MPI_Bsend_init MPI_Sendrecv MPI_Sendrecv_replace MPI_Probe MPI_Mprobe MPI_Improbe MPI_Mrecv "
    "MPI_Imrecv MPI_Pack MPI_Unpack MPI_Pack_size MPI_Reduce_local MPI_Get_elements MPI_Get_elements_x MPI_Start "
    "MPI_Startall MPI_Waitany MPI_Waitsome MPI_Testall MPI_Testany MPI_Testsome MPI_Request_get_status MPI_Cancel "
    "MPI_Request_free MPI_Win_allocate_shared MPI_Win_sync MPI_Comm_split_type MPI_Comm_idup MPI_Comm_delete_attr "
    "MPI_Type_get_contents MPI_Type_get_envelope MPI_Win_get_attr MPI_Topo_test MPI_Accumulate MPI_Wtime "
    "MPI_Type_create_indexed_block MPI_Type_create_hindexed_block MPI_Type_create_subarray MPI_Type_get_true_extent "
    "MPI_Type_get_true_extent_x";

// Both those that the code defines and those that it needs.
std::set<std::string> symbols_of(const CodeLocation& code) {
  std::vector<std::string> libraries = code.companions;
  libraries.push_back(code.library);
  std::set<std::string> names;
  for (const std::string& library : libraries) {
    ElfSymbols symbols = elf_symbols(library);
    names.merge(symbols.defined);
    names.merge(symbols.needed);
  }
  return names;
}

std::string linker_name(const std::set<std::string>& symbols, const std::string& name) {
  if (name.empty() || symbols.contains(name)) return name;
  for (const std::string& symbol : symbols) {
    const std::string readable = demangle(symbol);
    if (readable == name || readable.starts_with(name + "(")) return symbol;
  }
  throw InputError("the code defines no function {}", name);
}

std::string path_word(const std::filesystem::path& path) {
  return one_line_word(std::filesystem::absolute(path).lexically_normal().string());
}

std::string quoted_flags(const std::vector<std::string>& flags) {
  std::string text;
  for (const std::string& flag : without_other_mpi(flags)) text += " " + one_line_word(flag);
  return text;
}

// An optimiser deletes the faults of blocks that are otherwise unused.
std::string usual_flags() { return "-O0 -fno-builtin -I" + path_word(data_path("allocators/include")); }

// One command does for all sources, unless they have flags of their own.
void add_project(const Project& project, const std::string& stem, ExportedCode& code) {
  std::vector<SourceFile> sources = project.sources;
  if (!code.glue_file.empty()) sources.push_back({"./" + code.glue_file, glue_flags(project), is_glue_cxx(project)});
  std::vector<std::string>& words = code.compiler_words = {usual_flags()};
  for (SourceFile& source : sources) {
    if (source.is_cxx) source.flags.insert(source.flags.begin(), "-std=gnu++20");
    if (source.flags.empty()) {
      words.push_back(one_line_word(source.path.string()));
      continue;
    }
    words.push_back(fmt::format("{}.{}.o", stem, code.own_compilations.size()));
    code.own_compilations.push_back(fmt::format("{}{}{} -c -x {} {} -o {}", usual_flags(), quoted_flags(source.flags),
                                                quoted_flags(project.cflags), source.is_cxx ? "c++" : "c",
                                                one_line_word(source.path.string()), words.back()));
  }
  for (const std::filesystem::path& library : project.libraries) {
    words.push_back(path_word(library));
    if (!is_archive(library)) words.push_back("-Xlinker -rpath -Xlinker " + path_word(library.parent_path()));
  }
  if (std::any_of(sources.begin(), sources.end(), std::mem_fn(&SourceFile::is_cxx))) words.emplace_back("-lstdc++");
  if (!project.cflags.empty()) words.push_back(quoted_flags(project.cflags).substr(1));
  words.emplace_back("-lm");
}

std::string choices_of(const UserEntry& entry, const Case& c) {
  std::string list;
  for (const auto& [key, values] : *entry.target.parameters)
    list += fmt::format(
        "{}, ", c.words.contains(key) ? std::find(values.begin(), values.end(), c.words.at(key)) - values.begin() : 0);
  return list + "0";
}

std::string step_functions(const UserEntry& entry, const Case& c, bool has_static_state) {
  const Operation operation = entry.target.operation;
  const auto step = [&](glue::Step which, bool has_arguments) {
    std::string arguments;
    for (const CParameter& parameter : c_parameters({operation.collective}))
      arguments += has_arguments || parameter.name == "comm" ? parameter.name + ", " : "0, ";
    return fmt::format("{}({}{}, &flag, {}, choices)", glue_function(entry), arguments,
                       has_arguments && operation.form != Form::blocking ? "request" : "0", static_cast<int>(which));
  };
  std::string completion;
  if (!entry.wait.empty()) {
    const bool polls = !entry.test.empty() && is_polling(c.complete);
    completion = fmt::format("  {} (code == MPI_SUCCESS && !flag) code = {};\n  *request = MPI_REQUEST_NULL;\n",
                             polls ? "while" : "if", step(polls ? glue::Step::test : glue::Step::wait, true));
  }
  const auto only_in_c = [&](const std::string& text) { return has_static_state ? text : ""; };
  const std::string bounds = only_in_c(fmt::format("  char *begin, *end;\n  {}(&begin, &end);\n", glue::state));
  return fmt::format(
      "static const int choices[] = {{{}}};\nstatic int flag;\n{}"
      "int exported_comm_setup(MPI_Comm comm) {{\n{}{}  return {};\n}}\n"
      "int exported_comm_cleanup(MPI_Comm comm) {{\n  int code = {};\n{}{}  return code;\n}}\n"
      "int exported_call({}) {{\n  flag = 0;\n  int code = {};\n{}  return code;\n}}\n",
      choices_of(entry, c), only_in_c("static void* first_state;\n"), bounds,
      only_in_c("  first_state = __builtin_memcpy(__builtin_malloc(end - begin), begin, end - begin);\n"),
      step(glue::Step::comm_setup, false), step(glue::Step::comm_cleanup, false), bounds,
      only_in_c("  __builtin_memcpy(begin, first_state, end - begin);\n  __builtin_free(first_state);\n"),
      c_parameter_list(c_parameters(operation)), step(glue::Step::call, true), completion);
}

// Gives the code a file with the project's statements, behind functions that an exported program can call.
void add_statements(const Project& project, const Case& c, const std::string& stem, ExportedCode& code) {
  const UserEntry& entry = project.entry_for(c.target);
  const bool is_cxx = is_glue_cxx(project);
  code.glue_file = stem + (is_cxx ? ".statements.cpp" : ".statements.c");
  code.glue_text = glue_source(project);
  std::string functions;
  if (!project.setup.empty()) code.setup = glue::setup;
  if (!project.cleanup.empty()) {
    if (!code.cleanup.empty()) functions += fmt::format("void other_cleanup(void) __asm__(\"{}\");\n", code.cleanup);
    functions += fmt::format("void exported_cleanup(void) {{ {}{}(); }}\n",
                             code.cleanup.empty() ? "" : "other_cleanup(); ", glue::cleanup);
    code.cleanup = "exported_cleanup";
  }
  if (entry.has_statements()) {
    functions += step_functions(entry, c, !is_cxx && !entry.state.empty());
    code.symbol = "exported_call";
    code.comm_setup = "exported_comm_setup";
    code.comm_cleanup = "exported_comm_cleanup";
  }
  code.glue_text +=
      fmt::format("#line 1 \"{}\"\n{}", code.glue_file, is_cxx ? "extern \"C\" {\n" + functions + "}\n" : functions);
}

}  // namespace

ExportedCode exported_code(const Target& target, const Case& c, const Catalog& catalog, const std::string& stem) {
  const std::set<std::string> symbols = symbols_of(target.code);
  // Another directory of bundled algorithms need not have the clean-up function.
  const bool has_cleanup = target.name.family->is_users || symbols.contains(target.code.cleanup);
  ExportedCode code{.symbol = linker_name(symbols, target.code.symbol),
                    .cleanup = has_cleanup ? linker_name(symbols, target.code.cleanup) : "",
                    .is_prebuilt = target.has_prebuilt_code,
                    .checked = target.code};
  if (!target.name.family->is_users) {
    code.compiler_words = {usual_flags(), "-I" + path_word(catalog.colls()), path_word(catalog.colls()) + "/*/*.c"};
  } else {
    if (needs_glue(catalog.project())) add_statements(catalog.project(), c, stem, code);
    add_project(catalog.project(), stem, code);
  }
  for (const std::string_view function : split(repaired_functions, ' ')) {
    if (symbols.contains(std::string(function))) code.repaired_calls.emplace_back(function);
  }
  return code;
}

}  // namespace collcheck
