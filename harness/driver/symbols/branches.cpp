// The branches of code that collcheck has compiled. Each starts with a call of the worker, and runs up to the next.
#include <regex>

#include "common/basics/text.hpp"
#include "driver/symbols/symbolizer.hpp"

namespace collcheck {
namespace {

bool ends_program(const std::string& callee) {
  static const std::set<std::string> callees = {"abort",         "exit",      "_exit",     "_Exit",
                                                "__assert_fail", "MPI_Abort", "PMPI_Abort"};
  return callees.contains(callee);
}

std::string text_of(const SourceLine& line) {
  const std::string text = read_bytes(line.file).value_or("");
  const std::vector<std::string_view> lines = split(text, '\n');
  return line.line <= std::ssize(lines) ? std::string(trim(lines[line.line - 1])) : "";
}

}  // namespace

std::vector<Branch> branches_of(const CodeAddress& address, Symbolizer& symbolizer) {
  const std::unique_lock lock = symbolizer.lock();
  const CodeFile& file = symbolizer.file(address.module);
  const CodeFile::Function* function = file.function_at(address.offset - 1);
  const std::vector<std::uint64_t> starts =
      function == nullptr ? std::vector<std::uint64_t>() : file.line_starts(*function);
  if (starts.empty()) return {};
  std::vector<Branch> branches;
  const auto ordinary = calls_in_plain_flow(file.code_of(*function), function->start);
  for (const CodeFile::CallSite& call : file.calls_in(*function)) {
    if (!branches.empty()) branches.back().is_fatal |= ends_program(call.symbol);
    if (call.symbol != "__sanitizer_cov_trace_pc") continue;
    constexpr std::uint64_t call_bytes = 5;
    if (!branches.empty()) branches.back().end = call.return_address - call_bytes;
    branches.push_back({call.return_address, function->end, !ordinary || ordinary->contains(call.return_address)});
  }
  for (const std::uint64_t start : starts) {
    const auto branch = std::ranges::upper_bound(branches, start, {}, &Branch::end);
    const std::optional<SourceLine> line = file.line_at(start);
    if (branch != branches.end() && line) branch->lines.push_back({start, {shown_path(line->file), line->line}});
  }
  // A branch may begin in the middle of a line.
  for (Branch& branch : branches) {
    const std::optional<SourceLine> line = branch.lines.empty() ? file.line_at(branch.site) : std::nullopt;
    if (line && line->line > 0 && !is_system_header(line->file))
      branch.lines.push_back({branch.site, {shown_path(line->file), line->line}});
  }
  return branches;
}

std::vector<const CodeFile::Function*> functions_reached_from(const std::string& library, const std::string& name,
                                                              Symbolizer& symbolizer) {
  const CodeFile& file = symbolizer.file(library);
  std::vector<std::string> symbols;
  for (const auto& [start, function] : file.functions()) {
    const bool may_be_it = function.symbol.starts_with("_Z") &&
                           function.symbol.find(name.substr(name.rfind(':') + 1)) != std::string::npos;
    const std::string plain = may_be_it ? symbolizer.frame({library, start + 1}).function : function.symbol;
    if (!name.empty() && (function.symbol == name || plain == name || plain.ends_with("::" + name)))
      symbols.push_back(function.symbol);
  }
  return file.reachable_from(symbols);
}

std::optional<CodeAddress> origin_of_constant(const Stack& trail, std::int32_t number, Symbolizer& symbolizer) {
  for (const CodeAddress& site : trail) {
    const std::vector<Branch> branches = branches_of(site, symbolizer);
    const Branch* branch = find_by(branches, site.offset, &Branch::site);
    if (branch == nullptr || branch->lines.empty()) continue;
    const std::string_view code =
        symbolizer.file(site.module).code_at(site.offset).substr(0, branch->end - site.offset);
    if (const std::optional<std::size_t> end = end_of_last_result(code, number))
      return CodeAddress{site.module, site.offset + *end};
  }
  return std::nullopt;
}

// Without optimisation all ways out meet at the closing brace, which also has the calls of destructors.
std::optional<CodeAddress> way_out_of(const Stack& trail, const CodeAddress& inside, Symbolizer& symbolizer) {
  static const std::regex leaves(R"(\b(return|throw)\b|^[A-Z][A-Z0-9_]{3,} *\()");
  const std::vector<Branch> branches = branches_of(inside, symbolizer);
  bool has_met_at_brace = false;
  for (const CodeAddress& site : trail) {
    const Branch* branch = find_by(branches, site.offset, &Branch::site);
    for (std::size_t left = branch == nullptr ? 0 : branch->lines.size(); left-- > 0;) {
      const auto& [start, line] = branch->lines[left];
      const std::string text = text_of(line);
      if (!text.starts_with('}') || std::regex_search(text, leaves))
        return has_met_at_brace && std::regex_search(text, leaves) ? std::optional(CodeAddress{site.module, start + 1})
                                                                   : std::nullopt;
      has_met_at_brace = true;
    }
  }
  return std::nullopt;
}

}  // namespace collcheck
