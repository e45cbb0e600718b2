#include "driver/init/handles.hpp"

#include <fmt/format.h>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/init/recognition.hpp"

namespace collcheck {
namespace {

// Empty unless the function takes or returns the handle, and takes nothing else but, for a maker, the communicator.
std::string call_on(const DescribedParameter& handle, const DescribedFunction& function, bool makes) {
  std::vector<std::string> arguments;
  for (const DescribedParameter& parameter : function.parameters) {
    const std::string& type = parameter.type.plain;
    arguments.push_back(type == "MPI_Comm"                    ? "comm"
                        : type == handle.type.plain + "*"     ? "&" + handle.name
                        : type == handle.type.plain && !makes ? handle.name
                                                              : "");
  }
  const bool returns_it = makes && function.result.plain == handle.type.plain;
  if (contains(arguments, "") || std::ranges::count(arguments, "comm") != (makes ? 1 : 0) ||
      arguments.size() != (makes && !returns_it ? 2U : 1U))
    return "";
  return fmt::format("{}{}({});",
                     returns_it                       ? handle.name + " = "
                     : function.result.plain == "int" ? "return "
                                                      : "",
                     callable_name(function), fmt::join(arguments, ", "));
}

std::vector<Statement> calls_on(const DescribedParameter& handle, const Survey& survey, bool makes) {
  std::vector<Statement> calls;
  for (const Unit& unit : survey.units) {
    for (const DescribedFunction& function : unit.functions) {
      const std::string text = unit.symbols.strong.contains(function.symbol) ? call_on(handle, function, makes) : "";
      if (!text.empty()) calls.push_back({&unit, &function, text});
    }
  }
  return calls;
}

}  // namespace

std::optional<HandleLife> life_of(const DescribedParameter& handle, const Survey& survey) {
  const std::vector<Statement> makers = calls_on(handle, survey, true);
  if (makers.size() != 1) return std::nullopt;
  const std::string maker = lower_case(callable_name(*makers.front().function));
  const std::string stem = maker.substr(0, maker.find_last_of("_:") + 1);
  for (const Statement& other : calls_on(handle, survey, false)) {
    for (const char* verb : {"free", "destroy", "delete", "release", "finalize"}) {
      if (lower_case(callable_name(*other.function)) == stem + verb) return HandleLife{makers.front(), other};
    }
  }
  return std::nullopt;
}

}  // namespace collcheck
