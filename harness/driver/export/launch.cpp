// How an exported program is built and run, and the files that those commands need beside it.
#include <fmt/format.h>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/model/plan.hpp"
#include "common/protocol/glue.hpp"
#include "driver/export/reproducer.hpp"
#include "driver/project/signature.hpp"
#include "driver/project/sources.hpp"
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
std::string usual_flags() { return " -O0 -fno-builtin -I" + path_word(data_path("allocators/include")); }

// One command does for all sources, unless they have flags of their own.
void add_project(const Project& project, const std::string& stem, ExportedCode& code) {
  std::vector<SourceFile> sources = project.sources;
  if (!code.glue_file.empty()) sources.push_back({"./" + code.glue_file, glue_flags(project), is_glue_cxx(project)});
  std::string& words = code.compiler_words = usual_flags();
  for (SourceFile& source : sources) {
    if (source.is_cxx) source.flags.insert(source.flags.begin(), "-std=gnu++20");
    const std::string file = one_line_word(source.path.string());
    const std::string object = fmt::format("{}.{}.o", stem, code.own_compilations.size());
    words += " " + (source.flags.empty() ? file : object);
    if (source.flags.empty()) continue;
    code.own_compilations.push_back(fmt::format("{}{}{} -c -x {} {} -o {}", usual_flags(), quoted_flags(source.flags),
                                                quoted_flags(project.cflags), source.is_cxx ? "c++" : "c", file,
                                                object));
  }
  for (const std::filesystem::path& library : project.libraries) {
    words += " " + path_word(library);
    if (!is_archive(library)) words += " -Xlinker -rpath -Xlinker " + path_word(library.parent_path());
  }
  if (contains(sources, true, &SourceFile::is_cxx)) words += " -lstdc++";
  words += quoted_flags(project.cflags) + " -lm";
}

std::string step_functions(const UserEntry& entry, const Case& c, bool has_static_state) {
  const Operation operation = entry.target.operation;
  std::string choices;
  for (const auto& [key, values] : *entry.target.parameters)
    choices +=
        fmt::format("{}, ", c.words.contains(key) ? std::ranges::find(values, c.words.at(key)) - values.begin() : 0);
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
      "static const int choices[] = {{{}0}};\nstatic int flag;\n{}"
      "int exported_comm_setup(MPI_Comm comm) {{\n{}{}  return {};\n}}\n"
      "int exported_comm_cleanup(MPI_Comm comm) {{\n  int code = {};\n{}{}  return code;\n}}\n"
      "int exported_call({}) {{\n  flag = 0;\n  int code = {};\n{}  return code;\n}}\n",
      choices, only_in_c("static void* first_state;\n"), bounds,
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
    code.has_steps = true;
  }
  code.glue_text +=
      fmt::format("#line 1 \"{}\"\n{}", code.glue_file, is_cxx ? "extern \"C\" {\n" + functions + "}\n" : functions);
}

// ASan starts far sooner, but it sees no unset value and none of the library's own loops, and under it the ranks would
// share the globals of the checked code.
std::string memory_checker_options(const Reproducer& reproducer) {
  const bool misuses_blocks = reproducer.shows(KindFact::is_of_blocks);
  if (reproducer.shows(KindFact::is_access) || (misuses_blocks && reproducer.c.target.family->is_loaded()))
    return " -wrapper 'valgrind -q --error-exitcode=9 --leak-check=full --keep-debuginfo=yes --redzone-size=1024'";
  if (!misuses_blocks) return "";
  return " -no-privatize --cfg=contexts/factory:thread -wrapper \"env LD_PRELOAD=$(gcc -print-file-name=libasan.so)\"";
}

std::string simulator_options(const Reproducer& reproducer) {
  const Case& c = reproducer.c;
  std::string options = " --cfg=network/model:Constant --log=root.thres:warning";
  if (reproducer.shows(KindFact::leaves_handle)) options += " --cfg=smpi/list-leaks:10 --log=smpi_utils.thres:info";
  if (c.send == SendMode::sync) options += " --cfg=smpi/send-is-detached-thresh:0";
  if (!c.selector().empty()) options += " --cfg=smpi/coll-selector:" + one_line_word(c.selector());
  for (const InnerChoice& choice : reproducer.algorithms)
    options += fmt::format(" --cfg=smpi/{}:{}", choice.collective->name, one_line_word(choice.algorithm));
  return options;
}

// A collective that has lost a message to the application may poll for it for ever.
bool may_never_end(const Reproducer& reproducer) {
  return reproducer.shows(Kind::hang) ||
         (reproducer.shows(Kind::stray_message) && reproducer.c.traffic != Traffic::none);
}

std::string program_word(const std::filesystem::path& path) {
  return one_line_word((path.parent_path() == "/usr/bin" ? path.filename() : path).string());
}

std::vector<std::string> environment_for(const Reproducer& reproducer) {
  const MpiLibrary& library = *reproducer.real_library;
  std::vector<std::string> settings;
  for (const Control& control : library.controls_of(reproducer.c)) {
    if (settings.empty() && control.variable.starts_with("coll_tuned"))
      settings.emplace_back("OMPI_MCA_coll_tuned_use_dynamic_rules=1");
    settings.push_back(fmt::format("{}{}={}", library.control_prefix, control.variable, control.word));
  }
  // The C library fills fresh blocks with the complement of the low byte, but not those from its cache.
  if (reproducer.shows(Kind::uninitialized)) {
    settings.push_back(fmt::format("GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb={}",
                                   std::max(1, 0xFF - reproducer.c.poison)));
  } else if (reproducer.c.free_early) {
    // And freed ones with the byte itself, as collcheck does.
    settings.emplace_back("GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb=235");
  }
  return settings;
}

std::string build_command(const Reproducer& reproducer, const std::string& compiler) {
  std::string command;
  for (const auto& [name, text] : reproducer.unwritten_files)
    command += fmt::format("{} >{} && ", printf_command(text), name);
  for (const std::string& words : reproducer.code.own_compilations) command += compiler + words + " && ";
  return fmt::format("{}{} -o {} {}{}", command, compiler, reproducer.stem, one_line_word("./" + reproducer.file_name),
                     reproducer.code.compiler_words);
}

std::vector<std::string> real_launch_commands(const Reproducer& reproducer) {
  const MpiLibrary& library = *reproducer.real_library;
  std::string compiler = program_word(library.mpicc) + " -g";
  // Not every wrapper records where the library is, and the system may have one of the same name.
  if (const std::string folder = std::filesystem::path(library.greeting.library).parent_path();
      !folder.starts_with("/usr/lib"))
    compiler += " -Xlinker " + one_line_word("-rpath=" + folder);
  std::vector<std::string> run = environment_for(reproducer);
  if (reproducer.shows(KindFact::may_stall)) run.insert(run.end(), {"timeout", "20"});
  run.push_back(program_word(library.mpiexec));
  if (geteuid() == 0) append(run, library.as_root);
  if (const NodeSizes sizes = sizes_in_order(reproducer.c.nodes); sizes.size() > 1) {
    for (const std::string& word : imitation_options(library, sizes, "./" + reproducer.stem + ".agent"))
      run.push_back(one_line_word(word));
  } else {
    append(run, library.oversubscribing);
  }
  run.push_back(fmt::format("-n {}", reproducer.c.world_size()));
  if (reproducer.shows(KindFact::needs_memcheck))
    run.emplace_back("valgrind -q --error-exitcode=9 --undef-value-errors=no --redzone-size=1024");
  run.push_back("./" + reproducer.stem);
  return {build_command(reproducer, compiler), fmt::to_string(fmt::join(run, " "))};
}

// The same world as worker/simgrid/platform.cpp makes.
std::string platform_file(const Case& c) {
  std::string hosts;
  for (const int node : std::set<int>(c.nodes.begin(), c.nodes.end()))
    hosts += fmt::format("    <host id=\"node{}\" speed=\"1Gf\" core=\"{}\"/>\n", node, c.world_size());
  return fmt::format(R"(<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <!-- For network/model:Constant. Times are powers of two, since a rounding error stalls that model. -->
  <config>
    <prop id="network/latency-factor" value="0.00000095367431640625"/>
    <prop id="smpi/test" value="0.00006103515625"/>
    <prop id="smpi/iprobe" value="0.00006103515625"/>
    <prop id="smpi/wtime" value="0"/>
    <prop id="smpi/grow-injected-times" value="no"/>
    <prop id="smpi/simulate-computation" value="no"/>
    <prop id="smpi/host-speed" value="1Gf"/>
  </config>
  <zone id="all" routing="None">
{}  </zone>
</platform>
)",
                     hosts);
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
    code.compiler_words = fmt::format("{0} -I{1} {1}/*/*.c", usual_flags(), path_word(catalog.colls()));
  } else {
    if (needs_glue(catalog.project())) add_statements(catalog.project(), c, stem, code);
    add_project(catalog.project(), stem, code);
  }
  for (const std::string_view function : split(repaired_functions, ' ')) {
    if (symbols.contains(std::string(function))) code.repaired_calls.emplace_back(function);
  }
  return code;
}

bool scans_output(const Reproducer& reproducer) {
  return !reproducer.is_real() && reproducer.shows(KindFact::leaves_handle) && !may_never_end(reproducer);
}

std::vector<std::string> launch_commands(const Reproducer& reproducer) {
  if (reproducer.is_real()) return real_launch_commands(reproducer);
  const std::string build = build_command(reproducer, "smpicc -g -DSMPI_NO_OVERRIDE_MALLOC");
  std::string run =
      fmt::format("smpirun -np {0} -platform {1}.xml -hostfile {1}.hosts{2}{3} ./{1}", reproducer.c.world_size(),
                  reproducer.stem, memory_checker_options(reproducer), simulator_options(reproducer));
  if (may_never_end(reproducer)) return {build, "timeout 30 " + run};
  if (scans_output(reproducer))
    run += " 2>&1 | awk '1; /unfreed MPI handles|Deadlock|Execution failed/ {bad=1} END {exit bad}'";
  return {build, run};
}

std::map<std::string, std::string> files_beside(const Reproducer& reproducer) {
  std::map<std::string, std::string> files;
  if (!reproducer.is_real()) {
    files[reproducer.stem + ".xml"] = platform_file(reproducer.c);
    for (const int node : reproducer.c.nodes) files[reproducer.stem + ".hosts"] += fmt::format("node{}\n", node);
  } else if (!reproducer.real_library->agent_variable.empty() && sizes_in_order(reproducer.c.nodes).size() > 1) {
    // Open MPI imitates nodes with a script.
    files[reproducer.stem + ".agent"] = open_mpi_agent;
  }
  if (!reproducer.code.glue_file.empty()) files[reproducer.code.glue_file] = reproducer.code.glue_text;
  return files;
}

bool is_exported(const std::filesystem::path& file) {
  const std::string text = read_text_file(file);
  if (file.extension() == ".hosts") return text.find_first_not_of("node0123456789\n") == std::string::npos;
  const std::string mark = file.extension() == ".xml"     ? "<!-- For network/model:Constant. "
                           : file.extension() == ".agent" ? "# Stands in for ssh: "
                                                          : "\n#line 1 \"" + file.stem().string() + ".";
  return text.empty() || text.find(mark) != std::string::npos;
}

}  // namespace collcheck
