#include "driver/init/recognition.hpp"

#include <fmt/format.h>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/project/signature.hpp"

namespace collcheck {
namespace {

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

template <class Predicate>
Matches matches_where(Matches matches, Predicate holds) {
  std::erase_if(matches, std::not_fn(holds));
  return matches;
}

bool takes_type(const DescribedFunction& function, std::string_view type) {
  return std::ranges::any_of(function.parameters,
                             [&](const DescribedParameter& each) { return each.type.plain.starts_with(type); });
}

// The collectives whose arguments are all that the function needs. If there is just one, it is certain only with
// `is_sure`.
Matches whole_matches(const Matches& all, const std::vector<const Collective*>& named, bool& is_sure) {
  const Matches whole = matches_where(all, [&](const ArgumentMatch& match) {
    const bool is_first_named = !named.empty() && named.front() == match.operation.collective;
    return match.flaws() == 0 && (!match.has_unnamed_root || (match.is_in_order && is_first_named));
  });
  is_sure = true;
  for (const Collective* collective : named) {
    Matches same =
        matches_where(whole, [&](const ArgumentMatch& match) { return match.operation.collective == collective; });
    if (!same.empty()) return same;
  }
  Matches variants = matches_where(whole, [&](const ArgumentMatch& match) {
    return !named.empty() && is_variant_of(*match.operation.collective, *named.front());
  });
  if (!variants.empty()) return variants;
  is_sure = named.empty();
  // Any function may take just a communicator.
  return matches_where(whole,
                       [](const ArgumentMatch& match) { return match.is_in_order && match.operation->moves_data(); });
}

// The nearest of the collectives that it is named after. Without such a name, only a reduction gives itself away.
std::optional<ArgumentMatch> nearest_match(const DescribedFunction& function, const Matches& all,
                                           const std::vector<const Collective*>& named) {
  const bool reduces = takes_type(function, "MPI_Op") && takes_type(function, "MPI_Datatype");
  const Matches near = matches_where(all, [&](const ArgumentMatch& match) {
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
void write_call(const DescribedFunction& function, const ArgumentMatch& match, bool is_template, Recognition& entry) {
  const std::vector<CParameter> standard = c_parameters(match.operation);
  std::vector<std::string> arguments;
  for (std::size_t index = 0; const DescribedParameter& parameter : function.parameters) {
    const int taken = match.arguments[index++];
    if (taken >= 0) {
      const CParameter& argument = standard[static_cast<std::size_t>(taken)];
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
                           callable_name(function), is_template ? "<T>" : "", fmt::join(arguments, ", "));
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

Recognition entry_of(const DescribedFunction& function, const ArgumentMatch& match, bool has_symbol,
                     const std::string& doubt) {
  const bool is_template = function_name_of(function.symbol).ends_with("<double>");
  Recognition entry{match.operation, doubt};
  if (!has_symbol || !match.is_in_order || !conversion_to(function, match.operation))
    write_call(function, match, is_template, entry);
  const bool lacks_only_handle = match.extras() == 1 && !match.has_unnamed_root && entry.doubt == doubt &&
                                 (match.missing.empty() || match.missing == std::vector<std::string>{"comm"});
  if (!lacks_only_handle || !contains(collectives_named_in(callable_name(function)), match.operation.collective))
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

std::string callable_name(const DescribedFunction& function) {
  const std::string name = function_name_of(function.symbol);
  return name.substr(0, name.find('<'));
}

std::optional<Recognition> recognise(const DescribedFunction& function, bool has_symbol) {
  const std::string name = callable_name(function);
  // An entry cannot be a persistent collective.
  if (name.find("_init") != std::string::npos && std::ranges::any_of(function.parameters, [](const auto& each) {
        return each.type.written.find("Info") != std::string::npos;
      }))
    return std::nullopt;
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
    return near ? std::optional(entry_of(function, *near, has_symbol, doubt_about(function, *near))) : std::nullopt;
  }
  std::vector<std::string> choices;
  choices.reserve(whole.size());
  for (const ArgumentMatch& match : whole) choices.push_back(match.operation.name());
  return entry_of(function, whole.front(), has_symbol,
                  is_sure && whole.size() == 1 ? "" : fmt::format("may be {}", fmt::join(choices, " or ")));
}

}  // namespace collcheck
