// Which collective a function is, and how an entry calls it.
#include <fmt/format.h>

#include <numeric>
#include <regex>

#include "common/basics/text.hpp"
#include "driver/init/init.hpp"

namespace collcheck {
namespace {

struct ArgumentMatch {
  Operation operation;
  std::vector<int> arguments;        // for each parameter, an index into c_parameters; -1 if it takes none
  std::vector<std::string> missing;  // the arguments that no parameter takes, and that nothing stands for
  std::string element;               // the type that its buffers have, as `types` names it; empty for any
  std::string op;                    // the one that its name says, if it takes none
  bool is_in_order = false;          // it takes all arguments, each in its place
  bool shares_description = false;   // one count or type serves both buffers
  bool has_unnamed_root = false;     // so the parameter may be something else, such as a radix or a peer

  [[nodiscard]] std::ptrdiff_t extras() const { return std::ranges::count(arguments, -1); }
  [[nodiscard]] std::ptrdiff_t flaws() const { return extras() + std::ssize(missing); }
};

// What a name says of a parameter. An empty string says nothing.
struct NameHint {
  std::string side;
  std::string role;

  explicit NameHint(const std::string& name) {
    static const std::vector<std::pair<const char*, std::regex>> sides = {
        {"send", std::regex("send|src|source|^in($|_|put|buf)|_in$|^s_?(buf|co?u?nt|disp|d?type)")},
        {"receive", std::regex("recv|receive|dst|dest|result|^out|_out$|^r_?(buf|co?u?nt|disp|d?type)")}};
    static const std::vector<std::pair<const char*, std::regex>> roles = {
        {"root", std::regex("root")},
        {"displacement", std::regex("disp|offs")},
        {"count", std::regex("count|cnt|len|size|^num|^n($|_?elem|_?item)")},
        {"buffer", std::regex("buf")}};
    constexpr std::size_t most_letters = 100;
    const auto first_in = [lower = lower_case(name.substr(0, most_letters))](const auto& table) {
      const auto found =
          std::ranges::find_if(table, [&](const auto& row) { return std::regex_search(lower, row.second); });
      return found == table.end() ? "" : found->first;
    };
    side = first_in(sides);
    role = first_in(roles);
  }
};

// As `types` names it; empty if it is no such type.
std::string scalar_of(std::string type) {
  if (type == "unsigned int") type = "unsigned";
  const auto found = std::ranges::find_if(c_scalars(), [&](const Scalar& each) { return each.c_type == type; });
  return found == c_scalars().end() ? "" : found->name;
}

std::string pointee_of(const DescribedParameter& parameter) {
  const std::string& type = parameter.type.plain;
  return type.ends_with('*') ? type.substr(0, type.size() - 1) : "";
}

bool has_type_for(const DescribedParameter& parameter, const CParameter& argument) {
  std::string type = parameter.type.plain;
  if (type.ends_with('&')) type.pop_back();
  const std::string pointee = pointee_of(parameter);
  const bool is_const = parameter.type.written.starts_with("const ");
  if (argument.type.ends_with("void*"))
    return (pointee == "void" || !scalar_of(pointee).empty()) && (!is_const || argument.type.starts_with("const "));
  if (argument.type == "int") return count_width(type) > 0 && (type == parameter.type.plain || is_const);
  if (argument.type == "const int*" || argument.type == "const MPI_Aint*") return count_width(pointee) > 0;
  return argument.type == type || argument.type == "const " + type;
}

// How strongly the names say that the parameter takes the argument; -1 if it cannot.
int affinity(const DescribedParameter& parameter, const CParameter& argument) {
  if (!has_type_for(parameter, argument)) return -1;
  const NameHint own(parameter.name);
  const NameHint standard(argument.name);
  const auto differ = [](const std::string& one, const std::string& other) {
    return !one.empty() && !other.empty() && one != other;
  };
  if (differ(own.side, standard.side) || differ(own.role, standard.role)) return -1;
  if ((!own.side.empty() && own.side == standard.side) || (own.role == "root" && standard.role == "root")) return 2;
  return !own.role.empty() && own.role == standard.role ? 1 : 0;
}

std::vector<int> assign(const std::vector<DescribedParameter>& parameters, const std::vector<CParameter>& standard) {
  std::vector<int> arguments(parameters.size(), -1);
  // Order counts for more than a vague name, unless there are parameters to spare.
  for (const int least : {2, parameters.size() > standard.size() ? 1 : 0, 0}) {
    for (std::size_t own = 0; own < parameters.size(); ++own) {
      for (int index = 0; index < std::ssize(standard) && arguments[own] < 0; ++index) {
        if (!contains(arguments, index) && affinity(parameters[own], standard[index]) >= least) arguments[own] = index;
      }
    }
  }
  return arguments;
}

// Whether the function has a way to know an argument that it does not take. `taken` are the names of the others.
bool does_without(const CParameter& argument, const std::vector<std::string>& taken, ArgumentMatch& match) {
  if (argument.name == "op") return !match.op.empty();
  const bool is_type = argument.type == "MPI_Datatype";
  const auto is_twin = [&](const std::string& name) { return name.ends_with(is_type ? "type" : "count"); };
  if ((is_type || argument.name.ends_with("count")) && std::ranges::any_of(taken, is_twin))
    return match.shares_description = true;
  return is_type && !match.element.empty();
}

// Which of a collective's arguments each parameter of a function takes, by their types and order, and then their names.
ArgumentMatch match_arguments(const OwnFunction& function, Operation operation) {
  const std::vector<CParameter> standard = c_parameters(operation);
  const std::vector<DescribedParameter>& parameters = function.parameters;
  ArgumentMatch match{operation, std::vector<int>(parameters.size())};
  std::iota(match.arguments.begin(), match.arguments.end(), 0);
  match.is_in_order = std::ranges::equal(
      parameters, standard, [](const auto& own, const auto& argument) { return affinity(own, argument) >= 0; });
  if (!match.is_in_order) match.arguments = assign(parameters, standard);

  std::vector<std::string> taken;
  std::vector<std::string> elements;
  for (std::size_t own = 0; own < parameters.size(); ++own) {
    if (match.arguments[own] < 0) continue;
    const CParameter& argument = standard[match.arguments[own]];
    taken.push_back(argument.name);
    if (argument.type.ends_with("void*")) elements.push_back(scalar_of(pointee_of(parameters[own])));
    if (argument.name == "root") match.has_unnamed_root = NameHint(parameters[own].name).role != "root";
  }
  if (!elements.empty() && std::ranges::count(elements, elements.front()) == std::ssize(elements))
    match.element = elements.front();
  // Beside a datatype, a pointer to characters is one to bytes of any type.
  const auto is_type = [](const std::string& each) { return each.ends_with("type") || each.ends_with("types"); };
  if (match.element.ends_with("char") && std::ranges::any_of(taken, is_type)) match.element.clear();
  static const std::regex op("(?:^|[_:])(sum|prod|max|min)(?:$|[_<])");
  const std::string name = lower_case(function.name);
  if (std::smatch found; operation->reduces() && !contains(taken, "op") && std::regex_search(name, found, op))
    match.op = found[1];
  for (const CParameter& argument : standard) {
    if (!contains(taken, argument.name) && !does_without(argument, taken, match))
      match.missing.push_back(argument.name);
  }
  return match;
}

using Matches = std::vector<ArgumentMatch>;

std::string with_replaced(std::string text, std::string_view part, std::string_view by) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += by.size())
    text.replace(at, part.size(), by);
  return text;
}

std::string letters_of(std::string_view name) {
  return with_replaced(with_replaced(with_replaced(lower_case(name), "_", ""), "neighbour", "neighbor"), "broadcast",
                       "bcast");
}

// From left to right, the longest name at each place: "allreduce" does not also name reduce.
std::vector<const Collective*> collectives_named_in(const std::string& name) {
  const std::string letters = letters_of(name);
  std::vector<const Collective*> named;
  for (std::size_t at = 0; at < letters.size();) {
    const Collective* longest = nullptr;
    for (const Collective& collective : collectives) {
      if (letters.substr(at).starts_with(letters_of(collective.name)) &&
          (longest == nullptr || collective.name.size() > longest->name.size()))
        longest = &collective;
    }
    if (longest != nullptr) named.push_back(longest);
    at += longest == nullptr ? 1 : letters_of(longest->name).size();
  }
  return named;
}

// People call an alltoallv an alltoall, but no gather an allgather.
bool is_variant_of(const Collective& one, const Collective& other) {
  const std::string name = letters_of(one.name);
  const std::string other_name = letters_of(other.name);
  return one.has_root() == other.has_root() &&
         (name.find(other_name) != std::string::npos || other_name.find(name) != std::string::npos) &&
         one.reduces() == other.reduces();
}

bool takes_type(const DescribedFunction& function, std::string_view type) {
  return std::ranges::any_of(function.parameters,
                             [&](const DescribedParameter& each) { return each.type.plain.starts_with(type); });
}

// The collectives whose arguments are all that the function needs. If there is just one, it is certain only with
// `is_sure`.
Matches whole_matches(const Matches& all, const std::vector<const Collective*>& named, bool& is_sure) {
  const Matches whole = filtered(all, [&](const ArgumentMatch& match) {
    const bool is_first_named = !named.empty() && named.front() == match.operation.collective;
    return match.flaws() == 0 && (!match.has_unnamed_root || (match.is_in_order && is_first_named));
  });
  is_sure = true;
  for (const Collective* collective : named) {
    Matches same =
        filtered(whole, [&](const ArgumentMatch& match) { return match.operation.collective == collective; });
    if (!same.empty()) return same;
  }
  Matches variants = filtered(whole, [&](const ArgumentMatch& match) {
    return !named.empty() && is_variant_of(*match.operation.collective, *named.front());
  });
  if (!variants.empty()) return variants;
  is_sure = named.empty();
  // Any function may take just a communicator.
  return filtered(whole, [](const ArgumentMatch& match) { return match.is_in_order && match.operation->moves_data(); });
}

// The nearest of the collectives that it is named after. Without such a name, only a reduction gives itself away.
std::optional<ArgumentMatch> nearest_match(const DescribedFunction& function, const Matches& all,
                                           const std::vector<const Collective*>& named) {
  const bool reduces = takes_type(function, "MPI_Op") && takes_type(function, "MPI_Datatype");
  const Matches near = filtered(all, [&](const ArgumentMatch& match) {
    const Collective& collective = *match.operation.collective;
    const auto lacks = [&](const char* argument) { return contains(match.missing, argument); };
    if (named.empty())
      return reduces && collective.reduces() && !lacks("sendbuf") && !lacks("recvbuf") && !match.has_unnamed_root;
    const bool has_data = std::ssize(match.arguments) - match.extras() > 1 || !collective.moves_data();
    return is_variant_of(collective, *named.front()) && (has_data || !lacks("comm"));
  });
  const auto distance = [&](const ArgumentMatch& match) {
    return std::pair(match.flaws(), !contains(named, match.operation.collective));
  };
  return near.empty() ? std::nullopt : std::optional(*std::ranges::min_element(near, {}, distance));
}

// With a variable or a parameter of the entry for whatever MPI has no argument for.
void write_call(const OwnFunction& function, const ArgumentMatch& match, bool is_template, Recognition& entry) {
  const std::vector<CParameter> standard = c_parameters(match.operation);
  std::vector<std::string> arguments;
  for (std::size_t index = 0; const DescribedParameter& parameter : function.parameters) {
    const int taken = match.arguments[index++];
    if (taken >= 0) {
      const CParameter& argument = standard[taken];
      std::string type = (parameter.type.written.starts_with("const ") ? "const " : "") + parameter.type.plain;
      if (is_template) type = with_replaced(type, "double", "T");
      const bool needs_cast = type.ends_with('*') && type != argument.type && type != "const " + argument.type;
      arguments.push_back((needs_cast ? "(" + type + ")" : "") + argument.name);
      if (argument.type == "const int*" &&
          count_width(with_replaced(parameter.type.plain, "*", "")) > count_width("int") && entry.doubt.empty())
        entry.doubt = "takes arrays of a wider type, which `call` must make";
      continue;
    }
    const bool is_free =
        !parameter.name.empty() && parameter.name != "this" && !contains(standard, parameter.name, &CParameter::name);
    const std::string& name = arguments.emplace_back(
        is_free ? parameter.name
                : fmt::format("own_{}", parameter.name.empty() ? std::to_string(index) : parameter.name));
    if (count_width(parameter.type.plain) > 0) {
      entry.parameters.push_back(name);
    } else {
      entry.state +=
          fmt::format("{}{} {};", entry.state.empty() ? "" : " ", with_replaced(parameter.type.written, "&", ""), name);
      entry.handle = {parameter.type, name};
    }
  }
  entry.call = fmt::format("{}{}{}({});", count_width(function.result.plain) == count_width("int") ? "return " : "",
                           function.name, is_template ? "<T>" : "", fmt::join(arguments, ", "));
}

std::string doubt_about(const DescribedFunction& function, const ArgumentMatch& match) {
  std::vector<std::string> extras;
  for (std::size_t index = 0; index < match.arguments.size(); ++index) {
    const DescribedParameter& parameter = function.parameters[index];
    if (match.arguments[index] < 0) extras.push_back(parameter.name.empty() ? parameter.type.written : parameter.name);
  }
  std::vector<std::string> doubts;
  if (!extras.empty()) doubts.push_back(fmt::format("needs a value for {}", fmt::join(extras, ", ")));
  if (!match.missing.empty()) doubts.push_back(fmt::format("takes no {}", fmt::join(match.missing, ", ")));
  if (match.has_unnamed_root) doubts.emplace_back("has no parameter that is named like a root");
  return doubts.empty() ? "may be another collective" : fmt::to_string(fmt::join(doubts, ", and "));
}

Recognition entry_of(const OwnFunction& function, const ArgumentMatch& match, const std::string& doubt) {
  const bool is_template = function_name_of(function.symbol).ends_with("<double>");
  Recognition entry{&function, match.operation, doubt};
  // What lies in a header has no symbol to be called by.
  if (function.unit->is_header || !match.is_in_order || !conversion_to(function, match.operation))
    write_call(function, match, is_template, entry);
  const bool lacks_only_handle = match.extras() == 1 && !match.has_unnamed_root && entry.doubt == doubt &&
                                 (match.missing.empty() || match.missing == std::vector<std::string>{"comm"});
  if (!lacks_only_handle || !contains(collectives_named_in(function.name), match.operation.collective))
    entry.handle.reset();
  if (!match.element.empty()) entry.types = {match.element};
  if (is_template) entry.types = {"int", "double"};
  if (!match.op.empty()) entry.restrictions.push_back("op=" + match.op);
  if (match.shares_description && entry.types.empty()) entry.restrictions.emplace_back("mixed_types=no");
  if (match.shares_description) entry.restrictions.emplace_back("null_arguments=no");
  return entry;
}

}  // namespace

bool names_a_collective(std::string_view text) {
  const std::string letters = letters_of(text);
  return std::ranges::any_of(
      collectives, [&](const Collective& each) { return letters.find(letters_of(each.name)) != std::string::npos; });
}

std::optional<Recognition> recognise(const OwnFunction& function) {
  const std::string& name = function.name;
  // An entry cannot be a persistent collective.
  const auto is_info = [](const auto& each) { return each.type.written.find("Info") != std::string::npos; };
  if (name.find("_init") != std::string::npos && std::ranges::any_of(function.parameters, is_info)) return std::nullopt;
  // A namespace may say what its functions are, but their own names come first.
  std::vector<const Collective*> named = collectives_named_in(name.substr(name.rfind(':') + 1));
  if (named.empty()) named = collectives_named_in(name);
  const bool is_neighbourhood = letters_of(name).find("neighbor") != std::string::npos;
  const Form form = takes_type(function, "MPI_Request*") ? Form::nonblocking : Form::blocking;
  Matches all;
  for (const Collective& collective : collectives) {
    if (collective.is_neighbourhood() == is_neighbourhood)
      all.push_back(match_arguments(function, {&collective, form}));
  }

  bool is_sure = false;
  const Matches whole = whole_matches(all, named, is_sure);
  if (whole.empty()) {
    const std::optional<ArgumentMatch> near = nearest_match(function, all, named);
    return near ? std::optional(entry_of(function, *near, doubt_about(function, *near))) : std::nullopt;
  }
  const auto choices = transformed(whole, [](const ArgumentMatch& match) { return match.operation.name(); });
  return entry_of(function, whole.front(),
                  is_sure && whole.size() == 1 ? "" : fmt::format("may be {}", fmt::join(choices, " or ")));
}

}  // namespace collcheck
