// Reads collcheck.toml.
#include <fmt/format.h>
#include <toml++/toml.h>

#include <regex>
#include <set>
#include <sstream>
#include <tuple>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/project/signature.hpp"
#include "driver/project/sources.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string> project_keys = {
    "sources", "exclude",      "cflags",     "compile_commands", "libraries", "headers", "setup",
    "cleanup", "suppressions", "allow_kept", "engine",           "restrict",  "refuses", "entry"};
const std::vector<std::string> entry_keys = {"collective",   "symbol",  "name",  "state",         "comm_setup",
                                             "comm_cleanup", "call",    "wait",  "test",          "params",
                                             "restrict",     "refuses", "types", "clobbers_input"};

int line_of(const toml::node& node) { return static_cast<int>(node.source().begin.line); }

class ProjectReader {
 public:
  explicit ProjectReader(const fs::path& file) : directory_(fs::absolute(file).parent_path()) { project_.file = file; }

  Project read(const toml::table& table) {
    require_keys(table, project_keys);
    read_sources(table);
    std::vector<std::string> flags;
    for (const Snippet& flag : strings(table, "cflags")) append(flags, flag_words(flag));
    project_.cflags = with_absolute_paths(flags, directory_);
    for (const Snippet& pattern : strings(table, "libraries")) append(project_.libraries, files(pattern));
    for (Snippet& header : project_.headers = strings(table, "headers")) {
      // Any other is looked for on the include path.
      if (fs::exists(directory_ / header.text)) header.text = (directory_ / header.text).lexically_normal();
    }
    project_.setup = string(table, "setup");
    project_.cleanup = string(table, "cleanup");
    for (Snippet& file : project_.suppressions = strings(table, "suppressions"))
      file.text = project_.file.parent_path() / file.text;
    project_.allow_kept = flag(table, "allow_kept");
    project_.limits = limits(table);
    project_.refuses = error_names(table);
    if (const Snippet engine = string(table, "engine"); table.contains("engine"))
      project_.engine = on_line(engine.line, [&] { return &engine_named(engine.text); });
    if (const toml::node* node = table.get("entry")) {
      if (!node->is_array_of_tables()) refuse(line_of(*node), "start each entry with [[entry]], in double brackets");
      for (const toml::node& entry : *node->as_array()) add_entry(*entry.as_table());
    }
    return std::move(project_);
  }

 private:
  template <class... Args>
  [[noreturn]] void refuse(int line, fmt::format_string<Args...> why, Args&&... args) const {
    throw InputError("{}{}", project_.place(line), fmt::format(why, std::forward<Args>(args)...));
  }

  template <class Step>
  std::invoke_result_t<Step> on_line(int line, Step step) const {
    try {
      return step();
    } catch (const InputError& error) {
      refuse(line, "{}", error.what());
    }
  }

  void require_keys(const toml::table& table, const std::vector<std::string>& known) const {
    for (const auto& [key, value] : table) {
      const std::string_view name = key.str();
      const auto line = static_cast<int>(key.source().begin.line);
      if (contains(known, name)) continue;
      if (contains(project_keys, name))
        refuse(line, "`{}` is the whole project's; move it above the first [[entry]]", name);
      if (contains(entry_keys, name)) refuse(line, "`{}` is one entry's; move it under an [[entry]]", name);
      refuse(line, "{}", unknown_name("key", name, known));
    }
  }

  [[nodiscard]] Snippet snippet(const toml::node& node, std::string_view key) const {
    if (!node.is_string()) refuse(line_of(node), "`{}` takes text in quotes", key);
    const std::string& text = node.as_string()->get();
    // TOML drops a line break that follows the opening quotes.
    const auto breaks = static_cast<int>(std::ranges::count(text, '\n'));
    return {text, std::max(line_of(node), static_cast<int>(node.source().end.line) - breaks)};
  }

  [[nodiscard]] Snippet string(const toml::table& table, std::string_view key) const {
    return table.contains(key) ? snippet(*table.get(key), key) : Snippet();
  }

  // One string does for a list of one.
  [[nodiscard]] std::vector<Snippet> strings(const toml::table& table, std::string_view key) const {
    const toml::node* node = table.get(key);
    if (node == nullptr) return {};
    if (!node->is_array()) return {snippet(*node, key)};
    return transformed(*node->as_array(), [&](const toml::node& item) { return snippet(item, key); });
  }

  [[nodiscard]] bool flag(const toml::table& table, std::string_view key) const {
    const toml::node* node = table.get(key);
    if (node != nullptr && !node->is_boolean()) refuse(line_of(*node), "`{}` takes true or false", key);
    return node != nullptr && node->value_or(false);
  }

  [[nodiscard]] std::vector<Limit> limits(const toml::table& table) const {
    const auto parse = [&](const Snippet& item) { return on_line(item.line, [&] { return Limit::parse(item); }); };
    return transformed(strings(table, "restrict"), parse);
  }

  // The compiler says whether there is such a name.
  [[nodiscard]] std::vector<Snippet> error_names(const toml::table& table) const {
    std::vector<Snippet> names = strings(table, "refuses");
    for (const Snippet& name : names) {
      const bool is_number = std::regex_match(name.text, std::regex("[1-9][0-9]{0,9}|-[1-9][0-9]{0,8}"));
      if ((!is_function_name(name.text) && !is_number) || name.text == "MPI_SUCCESS")
        refuse(name.line, R"(`refuses` takes an error's name or number, such as "MPI_ERR_SIZE", not '{:.100}')",
               name.text);
    }
    return names;
  }

  // An item is one flag, blanks and all, unless another flag starts in it.
  [[nodiscard]] std::vector<std::string> flag_words(const Snippet& item) const {
    const bool has_several = item.text.find(" -") != std::string::npos ||
                             item.text.substr(0, item.text.find(' ')).size() <= 2 ||
                             item.text.starts_with("-include ") || item.text.starts_with("-isystem ");
    return has_several ? on_line(item.line, [&] { return split_flags(item.text, "`cflags`"); })
                       : std::vector{item.text};
  }

  [[nodiscard]] std::vector<fs::path> files(const Snippet& pattern) const {
    std::vector<fs::path> found = files_matching(directory_, pattern.text);
    if (found.empty())
      refuse(pattern.line, "no file matches '{}'; paths start at {}", pattern.text, directory_.string());
    return found;
  }

  void read_sources(const toml::table& table) {
    std::vector<SourceFile> commanded;
    std::vector<std::string> other_languages;
    const Snippet commands = string(table, "compile_commands");
    if (!commands.empty())
      commanded =
          on_line(commands.line, [&] { return read_compile_commands(directory_ / commands.text, other_languages); });
    std::set<fs::path> excluded;
    for (const Snippet& pattern : strings(table, "exclude")) {
      for (const fs::path& file : files(pattern)) excluded.insert(fs::weakly_canonical(file));
    }
    std::set<SourceFile> seen;
    const auto add = [&](const SourceFile& source) {
      const fs::path path = fs::weakly_canonical(source.path);
      if (!excluded.contains(path) && seen.insert({path, source.flags, source.is_cxx}).second)
        project_.sources.push_back(source);
    };
    for (const Snippet& pattern : strings(table, "sources")) {
      for (const fs::path& file : files(pattern)) {
        for (const SourceFile& source : named_sources(file, commanded, pattern.line)) add(source);
      }
    }
    if (table.contains("sources")) return;
    std::ranges::for_each(commanded, add);
    for (const SourceFile& source : project_.sources) {
      if (!fs::exists(source.path))
        refuse(commands.line, "it lists {}, which is not there; build the project first, or list `sources`",
               source.path.string());
    }
    if (!other_languages.empty()) {
      project_.remarks.push_back(fmt::format("{} of {} left out, being neither C nor C++, such as {}",
                                             plural(std::ssize(other_languages), "file"), commands.text,
                                             other_languages.front()));
    }
  }

  [[nodiscard]] std::vector<SourceFile> named_sources(const fs::path& file, const std::vector<SourceFile>& commanded,
                                                      int line) const {
    std::vector<SourceFile> listed;
    for (std::error_code absent; const SourceFile& source : commanded) {
      if (source.path.filename() == file.filename() && fs::equivalent(source.path, file, absent))
        listed.push_back({file, source.flags, source.is_cxx});
    }
    if (!listed.empty()) return listed;
    const std::optional<bool> is_cxx = is_cxx_file(file);
    if (!is_cxx)
      refuse(line, "{} is no C or C++ source; a header goes in `headers`, a library in `libraries`",
             file.filename().string());
    return {{file, {}, *is_cxx}};
  }

  [[nodiscard]] EntryParameter parameter(const std::string& name, const toml::node& node, Operation operation) const {
    if (!is_function_name(name) || name.find(':') != std::string::npos ||
        contains(c_parameters(operation), name, &CParameter::name))
      refuse(line_of(node), "'{}' cannot name a parameter: it must be a name in C that no argument has", name);
    const toml::array* values = node.as_array();
    if (values == nullptr || !values->is_homogeneous())
      refuse(line_of(node), "give {} a list of values of one type, such as [2, 3, 4]", name);
    EntryParameter parameter{name, "int", {}};
    for (const toml::node& value : *values) {
      std::string& text = parameter.values.emplace_back();
      if (const auto* integer = value.as_integer()) {
        text = std::to_string(integer->get());
        if (!std::in_range<int>(integer->get())) parameter.c_type = "long long";
      } else if (const auto* real = value.as_floating_point()) {
        std::tie(text, parameter.c_type) = std::pair(fmt::to_string(real->get()), "double");
      } else if (const auto* flag = value.as_boolean()) {
        std::tie(text, parameter.c_type) = std::pair(flag->get() ? "true" : "false", "bool");
      } else {
        std::tie(text, parameter.c_type) = std::pair(value.value_or(std::string()), "const char*");
      }
      if (!is_parameter_word(text))
        refuse(line_of(value), "a parameter's value is a number, true, false, or a word without blanks");
    }
    return parameter;
  }

  void read_parameters(const toml::node& node, UserEntry& entry) const {
    if (!node.is_table()) refuse(line_of(node), "`params` takes a table, such as {{ radix = [2, 3, 4] }}");
    auto by_key = std::make_shared<Parameters>();
    for (const auto& [name, values] : *node.as_table()) {
      const EntryParameter& added =
          entry.parameters.emplace_back(parameter(std::string(name.str()), values, entry.target.operation));
      by_key->emplace(std::string(parameter_prefix) + added.name, added.values);
    }
    entry.target.parameters = by_key;
  }

  void read_contract(const toml::table& table, UserEntry& entry) const {
    const Operation operation = entry.target.operation;
    entry.limits = limits(table);
    entry.refuses = error_names(table);
    entry.clobbers_input = flag(table, "clobbers_input");
    if (entry.clobbers_input && !operation->takes(Parameter::sendbuf))
      refuse(line_of(*table.get("clobbers_input")), "`clobbers_input` is for a send buffer, and {} has none",
             operation.name());
    if (!table.contains("types")) return;
    for (const Snippet& type : strings(table, "types"))
      entry.types.push_back(on_line(type.line, [&] { return &scalar_named(type.text); }));
    const int line = line_of(*table.get("types"));
    if (entry.types.empty()) refuse(line, R"(give `types` at least one, such as ["int", "double"])");
    if (!operation->moves_data() || operation->has_type_lists())
      refuse(line, "`types` is for a collective with one element type, which {} has not", operation.name());
  }

  void add_entry(const toml::table& table) {
    require_keys(table, entry_keys);
    const int line = line_of(table);
    const Snippet collective = string(table, "collective");
    const Snippet symbol = string(table, "symbol");
    const Snippet name = table.contains("name") ? string(table, "name") : symbol;
    if (collective.empty()) refuse(line, R"(the entry needs a collective, such as collective = "allreduce")");
    if (table.contains("symbol") == table.contains("call"))
      refuse(line, "give the entry either `symbol`, for a function with MPI's signature, or `call`");
    if (name.empty()) refuse(line, "an entry with `call` needs a `name`");
    std::string example = symbol.text;
    for (const char wildcard : {'*', '?'}) std::ranges::replace(example, wildcard, 'x');
    const bool is_pattern = example != symbol.text;
    if (table.contains("symbol") && !is_function_name(example))
      refuse(symbol.line,
             "`symbol` takes a function's name, in which * and ? may stand for letters; for a template or another "
             "signature, write a `call`");
    if (is_pattern && table.contains("name"))
      refuse(name.line, "with a pattern in `symbol`, each target has its function's name; leave `name` out");
    if (!is_pattern && !is_parameter_word(name.text)) refuse(name.line, "a name takes letters, digits and _ . + - :");
    UserEntry entry{on_line(collective.line, [&] { return user_target(collective.text, name.text); }),
                    symbol.text,
                    line,
                    string(table, "state"),
                    string(table, "comm_setup"),
                    string(table, "comm_cleanup"),
                    string(table, "call"),
                    string(table, "wait"),
                    string(table, "test")};
    if (table.contains("call") && trim(entry.call.text).empty())
      refuse(entry.call.line, "`call` is empty; call your function in it");
    if (!entry.wait.empty() && entry.target.operation.form == Form::blocking)
      refuse(entry.wait.line, R"(`wait` is for a nonblocking collective: collective = "i{}")",
             entry.target.operation.name());
    if (!entry.test.empty() && entry.wait.empty()) refuse(entry.test.line, "`test` needs `wait` too");
    if (const toml::node* parameters = table.get("params")) read_parameters(*parameters, entry);
    read_contract(table, entry);
    entry.number = static_cast<int>(project_.entries.size() + project_.patterns.size()) + 1;
    if (is_pattern) entry.pattern = symbol.text;
    std::vector<UserEntry>& list = is_pattern ? project_.patterns : project_.entries;
    if (const UserEntry* other = find_by(list, entry.target, &UserEntry::target))
      refuse(line, "line {} makes {} too; give one another `name`", other->line, entry.target.text());
    list.push_back(std::move(entry));
  }

  fs::path directory_;
  Project project_;
};

// The parser limits the nesting of values, but each dot in a key nests a table too, and takes stack.
std::size_t dots_outside_strings(std::string_view text) {
  std::size_t dots = 0;
  for (std::string_view closing; !text.empty();) {
    std::size_t step = 1;
    if (closing.empty()) {
      for (const std::string_view opening : {"#", "'", "\"", "'''", R"(""")"}) {
        if (text.starts_with(opening))
          std::tie(closing, step) = std::pair(opening == "#" ? "\n" : opening, opening.size());
      }
      dots += static_cast<std::size_t>(text.front() == '.');
    } else if (text.starts_with(closing) && (closing.size() == 1 || !text.substr(1).starts_with(closing))) {
      step = std::exchange(closing, "").size();
    } else if (text.front() == '\\' && closing.front() == '"') {
      step = std::min<std::size_t>(2, text.size());
    }
    text.remove_prefix(step);
  }
  return dots;
}

}  // namespace

bool is_function_name(std::string_view text) {
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_' || letter == ':'; };
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) == 0 &&
         std::ranges::all_of(text, fits);
}

TargetName user_target(std::string_view operation, const std::string& name) {
  TargetName target{&family_named("user"), Operation::named(operation), name, std::make_shared<Parameters>()};
  if (target.operation.form == Form::persistent)
    throw InputError("an entry is a blocking or a nonblocking collective, not {}", target.operation.name());
  return target;
}

std::string toml_string(const std::string& text) {
  std::ostringstream stream;
  stream << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return stream.str();
}

Project parse_project(const std::string& content, const fs::path& file) {
  if (content.find('\0') != std::string::npos)
    throw InputError("{}:1: the file is UTF-16 or binary; save it as UTF-8", file.string());
  if (constexpr std::size_t most_dots = 4000; dots_outside_strings(content) > most_dots)
    throw InputError("{} is past the limit of {} dots in its keys and numbers", file.string(), most_dots);
  try {
    return ProjectReader(file).read(toml::parse(content));
  } catch (const toml::parse_error& error) {
    throw InputError("{}:{}: {}", file.string(), error.source().begin.line, error.description());
  }
}

}  // namespace collcheck
