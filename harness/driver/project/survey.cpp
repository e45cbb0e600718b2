#include "driver/project/survey.hpp"

#include <fmt/format.h>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/project/c_binding.hpp"

namespace collcheck {
namespace {

bool mentions(const std::vector<std::string>& tokens, std::string_view word) { return contains(tokens, word); }

// The type, as has_signature_of takes it, and the name.
CParameter declared_by(std::vector<std::string> tokens) {
  const auto bracket = std::ranges::find(tokens, "[");
  const bool is_array = bracket != tokens.end();
  tokens.erase(std::min(bracket, std::ranges::find(tokens, "=")), tokens.end());
  std::erase_if(tokens, [](const std::string& token) {
    return token == "const" || token.find("restrict") != std::string::npos || token.ends_with("CONST");
  });
  CParameter parameter;
  if (tokens.size() > 1 && tokens.back() != "*" && tokens.back() != "&") {
    parameter.name = tokens.back();
    tokens.pop_back();
  }
  for (const std::string& token : tokens) parameter.type += token;
  if (is_array) parameter.type += '*';
  return parameter;
}

std::vector<std::string> parameter_types(const CFunction& function) {
  std::vector<std::string> types;
  for (const std::vector<std::string>& tokens : function.parameters) types.push_back(declared_by(tokens).type);
  return types;
}

std::string letters_of(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase(letters, '_');
  if (const std::size_t at = letters.find("neighbour"); at != std::string::npos)
    letters.replace(at, std::string_view("neighbour").size(), "neighbor");
  const std::size_t spelled_out = letters.find("broadcast");
  return spelled_out == std::string::npos ? letters
                                          : letters.replace(spelled_out, std::string_view("broadcast").size(), "bcast");
}

// The longest names first. Of "bcast_scatter_allgather", the first.
std::vector<const Collective*> collectives_named_in(const std::string& name) {
  const std::string letters = letters_of(name);
  std::vector<const Collective*> named;
  for (const Collective& collective : collectives) {
    if (letters.find(letters_of(collective.name)) != std::string::npos) named.push_back(&collective);
  }
  const auto place = [&](const Collective* collective) {
    return std::pair(letters.find(letters_of(collective->name)), -std::ssize(collective->name));
  };
  std::ranges::sort(named, [&](const Collective* a, const Collective* b) { return place(a) < place(b); });
  return named;
}

}  // namespace

std::optional<Candidate> as_collective(const CFunction& function) {
  const std::vector<std::string> types = parameter_types(function);
  const std::vector<const Collective*> named = collectives_named_in(function.name);
  const std::string result =
      mentions(function.head, "int") && !mentions(function.head, "*") && !mentions(function.head, "template") ? "int"
                                                                                                              : "";
  const auto with_signature = [&](const Collective* collective) -> std::optional<Operation> {
    for (const Form form : {Form::blocking, Form::nonblocking}) {
      if (has_signature_of({collective, form}, result, types)) return Operation{collective, form};
    }
    return std::nullopt;
  };
  for (const Collective* collective : named) {
    if (const std::optional<Operation> operation = with_signature(collective)) return Candidate{*operation, true};
  }
  const auto is_pointer = [](const std::string& type) { return type.ends_with('*') || type.ends_with('&'); };
  const bool has_data = std::ranges::any_of(types, is_pointer) && types.size() > 2;
  const std::string letters = letters_of(function.name);
  if (!named.empty() && (has_data || (!named.front()->moves_data() && !types.empty()))) {
    const std::size_t at = lower_case(function.name).find("_i" + std::string(named.front()->name));
    const bool is_nonblocking = mentions(types, "MPI_Request*") || at != std::string::npos ||
                                letters.starts_with("i" + letters_of(named.front()->name));
    return Candidate{{named.front(), is_nonblocking ? Form::nonblocking : Form::blocking}};
  }
  // Any function may take just a communicator.
  for (const Collective& collective : collectives) {
    if (const std::optional<Operation> operation = with_signature(&collective); operation && collective.moves_data())
      return Candidate{*operation};
  }
  if (!has_data || !mentions(types, "MPI_Datatype") || !mentions(types, "MPI_Op")) return std::nullopt;
  const auto is_root = [](const std::vector<std::string>& tokens) { return declared_by(tokens).name == "root"; };
  return Candidate{Operation::named(std::ranges::any_of(function.parameters, is_root) ? "reduce" : "allreduce")};
}

std::string guessed_call(const CFunction& function, Operation operation) {
  std::vector<CParameter> unused = c_parameters(operation);
  std::vector<std::string> arguments;
  for (const std::vector<std::string>& tokens : function.parameters) {
    const CParameter own = declared_by(tokens);
    const auto fits = [&](const CParameter& standard) {
      return standard.type == own.type || standard.type == "const " + own.type;
    };
    const auto match = std::ranges::find_if(unused, fits);
    arguments.push_back(match != unused.end() ? match->name : own.name.empty() ? "..." : own.name);
    if (match != unused.end()) unused.erase(match);
  }
  return fmt::format("{}{}({});", mentions(function.head, "int") ? "return " : "", function.name,
                     fmt::join(arguments, ", "));
}

}  // namespace collcheck
