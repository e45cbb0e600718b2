#include "driver/init/argument_match.hpp"

#include <numeric>
#include <regex>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "common/model/scalar.hpp"
#include "driver/project/signature.hpp"

namespace collcheck {
namespace {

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
        if (!contains(arguments, index) &&
            affinity(parameters[own], standard[static_cast<std::size_t>(index)]) >= least)
          arguments[own] = index;
      }
    }
  }
  return arguments;
}

std::string op_named_in(const std::string& function) {
  static const std::regex op("(?:^|[_:])(sum|prod|max|min)(?:$|[_<])");
  const std::string lower = lower_case(function);
  std::smatch found;
  return std::regex_search(lower, found, op) ? found.str(1) : "";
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

}  // namespace

ArgumentMatch match_arguments(const DescribedFunction& function, Operation operation) {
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
    const CParameter& argument = standard[static_cast<std::size_t>(match.arguments[own])];
    taken.push_back(argument.name);
    if (argument.type.ends_with("void*")) elements.push_back(scalar_of(pointee_of(parameters[own])));
    if (argument.name == "root") match.has_unnamed_root = NameHint(parameters[own].name).role != "root";
  }
  if (!elements.empty() && std::ranges::count(elements, elements.front()) == std::ssize(elements))
    match.element = elements.front();
  // Beside a datatype, a pointer to characters is one to bytes of any type.
  const auto is_type = [](const std::string& name) { return name.ends_with("type") || name.ends_with("types"); };
  if (match.element.ends_with("char") && std::ranges::any_of(taken, is_type)) match.element.clear();
  if (operation->reduces() && !contains(taken, "op")) match.op = op_named_in(function_name_of(function.symbol));
  for (const CParameter& argument : standard) {
    if (!contains(taken, argument.name) && !does_without(argument, taken, match))
      match.missing.push_back(argument.name);
  }
  return match;
}

}  // namespace collcheck
