#include "driver/symbols/site.hpp"

#include <fmt/core.h>

namespace collcheck {
namespace {

Site::Call call_in(const Frame& frame, bool with_callee) {
  if (frame.ordinal == 0) return {frame.function, frame.function};
  return {fmt::format("{}{}#{}", frame.function, with_callee ? ":" + frame.callee : "", frame.ordinal), frame.function};
}

// A function's name may have "::" in it, but no colon by itself.
Site::Call parse_call(std::string_view text) {
  std::size_t end = 0;
  while (end < text.size() && text[end] != '#' && (text[end] != ':' || text.substr(end).starts_with("::")))
    end += text[end] == ':' ? 2 : 1;
  return {std::string(text), std::string(text.substr(0, end))};
}

}  // namespace

Site Site::at(const std::vector<Frame>& frames, bool with_caller, bool is_stock) {
  Site site{call_in(frames.front(), true)};
  // A stock stack ends at the nearest exported function, which is the only name that every build has.
  if (frames.size() > 1 && (with_caller || is_stock))
    site.caller = call_in(is_stock ? frames.back() : frames[1], !is_stock);
  return site;
}

Site Site::parse(std::string_view text) {
  Site site;
  for (const KindRow& row : kind_rows) {
    if (text.starts_with(name_of(row.kind) + "~")) site.effect = row.kind;
  }
  if (site.effect) text.remove_prefix(name_of(*site.effect).size() + 1);
  const std::size_t sign = text.find('<');
  site.call = parse_call(text.substr(0, sign));
  if (sign == std::string_view::npos) return site;
  site.has_any_caller = text.substr(sign) == "<*";
  if (!site.has_any_caller) site.caller = parse_call(text.substr(sign + 1));
  return site;
}

std::string Site::text() const {
  return (effect ? name_of(*effect) + "~" : "") + call.name +
         (has_any_caller ? "<*"
          : caller       ? "<" + caller->name
                         : "");
}

}  // namespace collcheck
