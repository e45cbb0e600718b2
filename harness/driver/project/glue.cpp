// The source that a project file's statements become.
#include <fmt/format.h>

#include <set>

#include "common/basics/ranges.hpp"
#include "common/protocol/glue.hpp"
#include "driver/project/signature.hpp"
#include "driver/project/sources.hpp"

namespace collcheck {
namespace {

// The handle that says, on this rank, what the elements are. MPI ignores the other side's on some ranks.
// SimGrid's MPI_ROOT is 0, and so does not tell the root of two groups.
std::string significant_type(const Collective& collective) {
  if (collective.takes(Parameter::datatype)) return "datatype";
  const bool sends_from_root = collective.send.who == Who::root;
  return fmt::format(fmt::runtime(sends_from_root ? "(recvbuf == MPI_IN_PLACE{} ? sendtype : recvtype)"
                                                  : "(sendbuf == MPI_IN_PLACE{} ? recvtype : sendtype)"),
                     collective.has_root() ? " || (root < 0 && root == MPI_ROOT)" : "");
}

std::string element_type(const Scalar& scalar, bool is_cxx) {
  if (scalar.group == TypeGroup::complex)
    return fmt::format(fmt::runtime(is_cxx ? "std::complex<{}>" : "{} _Complex"), scalar.c_type);
  if (scalar.group == TypeGroup::pair)
    return fmt::format("struct {{ {} value; {} index; }}", scalar.c_type, scalar.is_fortran ? scalar.c_type : "int");
  if (scalar.group == TypeGroup::logical && !scalar.is_fortran) return is_cxx ? "bool" : "_Bool";
  return std::string(scalar.c_type);
}

std::vector<UserEntry> entries_and_patterns(const Project& project) {
  std::vector<UserEntry> all = project.entries;
  append(all, project.patterns);
  return all;
}

class GlueWriter {
 public:
  explicit GlueWriter(const Project& project)
      : project_(project), is_cxx_(is_glue_cxx(project)), exported_(is_cxx_ ? R"(extern "C" )" : "") {
    for (const char letter : std::filesystem::absolute(project.file).lexically_normal().string())
      file_ += letter == '"' || letter == '\\' || letter == '\n' || letter == '?' ? fmt::format("\\{:03o}", int{letter})
                                                                                  : std::string(1, letter);
  }

  std::string source() {
    text_ = fmt::format("#include <mpi.h>\n#include <stddef.h>\n{}", is_cxx_ ? "#include <new>\n" : "");
    for (const UserEntry& entry : project_.entries) {
      if (!entry.types.empty()) text_ += "#include <stdint.h>\n";
      if (is_cxx_ && contains(entry.types, TypeGroup::complex, &Scalar::group)) text_ += "#include <complex>\n";
    }
    for (const Snippet& header : project_.headers) {
      const bool has_quote = header.text.find('"') != std::string::npos;
      const char* form = header.text.starts_with('<') ? "#include {}"
                         : has_quote                  ? "#include <{}>"
                                                      : R"(#include "{}")";
      put({fmt::format(fmt::runtime(form), header.text), header.line});
    }
    put_block(fmt::format("{}int {}(void)", exported_, glue::setup), project_.setup);
    put_block(fmt::format("{}int {}(void)", exported_, glue::cleanup), project_.cleanup);
    for (const UserEntry& entry : project_.entries) {
      if (entry.has_statements()) put_entry(entry);
    }
    for (std::set<std::string> written = {""}; const UserEntry& entry : entries_and_patterns(project_)) {
      if (written.insert(refusals_function(project_, entry)).second) put_refusals(entry);
    }
    if (has_static_state_) {
      text_ += fmt::format(
          "extern char __start_{0}_of_entries[], __stop_{0}_of_entries[];\n"
          "void {0}(char** begin, char** end) {{ *begin = __start_{0}_of_entries; *end = __stop_{0}_of_entries; }}\n",
          glue::state);
    }
    return text_;
  }

 private:
  void put(const Snippet& snippet) {
    if (!snippet.empty()) text_ += fmt::format("#line {} \"{}\"\n{}\n", snippet.line, file_, snippet.text);
  }

  // What follows keeps the last line's number, since an unclosed bracket is reported there.
  void put_block(const std::string& opening, const Snippet& statements, const std::string& first = "") {
    if (statements.empty()) return;
    put({opening + " {" + first, statements.line});
    put(statements);
    put({"; return MPI_SUCCESS; }", statements.line + static_cast<int>(std::ranges::count(statements.text, '\n'))});
  }

  void put_refusals(const UserEntry& entry) {
    std::vector<Snippet> names = project_.refuses;
    append(names, entry.refuses);
    put({fmt::format("{}const char* {}(int collcheck_code) {{", exported_, refusals_function(project_, entry)),
         names.front().line});
    for (const Snippet& name : names)
      put({fmt::format(R"(if (collcheck_code == (int){0}) return "{0}";)", name.text), name.line});
    put({"return 0; }", names.back().line});
  }

  // The statements stand once for each of the entry's types. The last takes the ranks that have no type to go by.
  void put_typed_blocks(const std::string& condition, const Snippet& statements, const UserEntry& entry) {
    for (std::size_t left = entry.types.size(); const Scalar* type : entry.types) {
      const std::string is_it =
          fmt::format(" && {} == {}", significant_type(*entry.target.operation.collective), type->mpi_name);
      put_block(fmt::format("if ({}{})", condition, --left > 0 ? is_it : ""), statements,
                fmt::format(" typedef {} T;", element_type(*type, is_cxx_)));
    }
  }

  // C has no other way to share variables of unknown names, at fixed addresses, among several calls.
  void put_as_statics(const Snippet& state) {
    const std::string code = only_code(state.text);
    std::string text;
    std::size_t start = 0;
    for (const std::size_t end : top_level_ends(code, ';')) {
      const bool declares = !tokens_of(code.substr(start, end - start)).empty();
      if (declares) text += fmt::format(R"(static __attribute__((used, section("{}_of_entries"))) )", glue::state);
      has_static_state_ |= declares;
      text += state.text.substr(start, end + 1 - start);
      start = std::min(end + 1, code.size());
    }
    put({text, state.line});
    text_ += ";\n";
  }

  static std::string locals(const UserEntry& entry) {
    const std::vector<std::string> state = tokens_of(only_code(entry.state.text));
    std::string text;
    const auto declare = [&](const char* type, const char* name) {
      if (!contains(state, name)) text += fmt::format("{0} {1} = collcheck_{1}; ", type, name);
    };
    if (entry.target.operation.form != Form::blocking) declare("MPI_Request*", "request");
    if (!entry.test.empty()) declare("int*", "flag");
    for (std::size_t index = 0; const EntryParameter& parameter : entry.parameters) {
      std::vector<std::string> values = parameter.values;
      for (std::string& value : values) {
        if (parameter.c_type == "bool") value = value == "true" ? "1" : "0";
        if (parameter.c_type.ends_with('*')) value = fmt::format(R"("{}")", value);
      }
      text += fmt::format(
          "static {0} const collcheck_values{1}[] = {{{2}}}; {0} {3} = collcheck_values{1}[collcheck_choices[{1}]]; ",
          parameter.c_type == "bool" ? "int" : parameter.c_type, index++, fmt::join(values, ", "), parameter.name);
    }
    return text;
  }

  void put_steps(const UserEntry& entry) {
    const Operation operation = entry.target.operation;
    const Snippet of_symbol{fmt::format("return {}({});", entry.symbol, c_argument_list(c_parameters(operation))),
                            entry.line};
    put({locals(entry), entry.line});
    for (int step = 0; const Snippet& statements : {entry.comm_setup, entry.call.empty() ? of_symbol : entry.call,
                                                    entry.wait, entry.test, entry.comm_cleanup}) {
      const auto which = static_cast<glue::Step>(step);
      const std::string condition = fmt::format("collcheck_step == {}", step++);
      if (entry.types.empty() || which == glue::Step::comm_setup || which == glue::Step::comm_cleanup) {
        put_block("if (" + condition + ")", statements);
      } else {
        put_typed_blocks(condition, statements, entry);
      }
    }
    put({"return MPI_SUCCESS; }", entry.line});
  }

  void put_entry(const UserEntry& entry) {
    std::vector<CParameter> parameters = c_parameters({entry.target.operation.collective});
    append(parameters, {{"MPI_Request*", "collcheck_request"},
                        {"int*", "collcheck_flag"},
                        {"int", "collcheck_step"},
                        {"const int*", "collcheck_choices"}});
    const std::string name = glue_function(entry);
    const std::string list = c_parameter_list(parameters);
    if (!is_cxx_) {
      put({fmt::format("int {}({}) {{", name, list), entry.line});
      put_as_statics(entry.state);
      return put_steps(entry);
    }
    put({fmt::format("struct {}_state {{", name), entry.line});
    put(entry.state);
    put({fmt::format("; int run({}) {{", list), entry.line});
    put_steps(entry);
    put({fmt::format(R"(}}; extern "C" int {0}({1}) {{ typedef {0}_state State; )"
                     "static char memory[sizeof(State)] __attribute__((aligned(__alignof__(State)))); State* state = "
                     "(State*)memory; "
                     "if (collcheck_step == {3}) new (memory) State(); const int result = state->run({2}); "
                     "if (collcheck_step == {4} || (collcheck_step == {3} && result != MPI_SUCCESS)) state->~State(); "
                     "return result; }}",
                     name, list, c_argument_list(parameters), static_cast<int>(glue::Step::comm_setup),
                     static_cast<int>(glue::Step::comm_cleanup)),
         entry.line});
  }

  const Project& project_;
  bool is_cxx_;
  const char* exported_;
  std::string file_;  // as a string literal holds it
  std::string text_;
  bool has_static_state_ = false;
};

}  // namespace

bool needs_glue(const Project& project) {
  const auto needs_it = [](const UserEntry& entry) { return entry.has_statements() || !entry.refuses.empty(); };
  return !project.refuses.empty() || !project.headers.empty() || !project.setup.empty() || !project.cleanup.empty() ||
         std::ranges::any_of(entries_and_patterns(project), needs_it);
}

bool is_glue_cxx(const Project& project) {
  static const std::set<std::filesystem::path> extensions = {".hpp", ".hh", ".hxx", ".H", ""};
  const auto is_cxx = [](const Snippet& name) {
    return extensions.contains(std::filesystem::path(name.text).extension());
  };
  return std::ranges::any_of(project.sources, &SourceFile::is_cxx) || std::ranges::any_of(project.headers, is_cxx);
}

std::string glue_function(const UserEntry& entry) {
  std::string name;
  for (const char letter : entry.target.algorithm)
    name += std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' ? std::string(1, letter)
                                                                                   : fmt::format("_{:x}", int{letter});
  return fmt::format("{}{}_{}", glue::entry_prefix, entry.target.operation.name(), name);
}

std::string refusals_function(const Project& project, const UserEntry& entry) {
  if (project.refuses.empty() && entry.refuses.empty()) return "";
  return fmt::format("{}{}", glue::refusals_prefix, entry.refuses.empty() ? 0 : entry.number);
}

std::string glue_source(const Project& project) { return GlueWriter(project).source(); }

std::vector<std::string> glue_flags(const Project& project) {
  const bool is_cxx = is_glue_cxx(project);
  const auto model = std::ranges::find(project.sources, is_cxx, &SourceFile::is_cxx);
  std::vector<std::string> flags = model == project.sources.end() ? std::vector<std::string>() : model->flags;
  std::set<std::filesystem::path> seen;
  for (const SourceFile& source : project.sources) {
    for (const std::filesystem::path& directory : header_directories(source.flags)) {
      if (seen.insert(directory).second) flags.push_back("-idirafter" + directory.string());
    }
  }
  return flags;
}

}  // namespace collcheck
