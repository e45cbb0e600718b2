#include "driver/symbols/symbolizer.hpp"

#include <fmt/format.h>

#include "common/basics/text.hpp"
#include "common/model/collective.hpp"
#include "common/protocol/glue.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/interruption.hpp"

namespace collcheck {
namespace {

constexpr const char* stripped_name = "static_function";

void erase_all(std::string& text, std::string_view part) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos;) text.erase(at, part.size());
}

// Without return type, template arguments, parameters, clone suffix or blanks.
std::string short_name(const std::string& symbol) {
  if (symbol.empty()) return stripped_name;
  std::string full = demangle(symbol.substr(0, symbol.find('.')));
  for (const char* noise : {"(anonymous namespace)::", "simgrid::smpi::", "[abi:cxx11]", "operator "})
    erase_all(full, noise);
  std::string name;
  int depth = 0;
  for (const char letter : full) {
    if (letter == '<' || letter == '(' || letter == '{') ++depth;
    if (depth == 0) name += letter;
    if (letter == '>' || letter == ')' || letter == '}') depth = std::max(0, depth - 1);
  }
  erase_all(name, " const");
  std::erase_if(name, [](char letter) { return letter == '=' || letter == ',' || letter == '#'; });
  return name.substr(name.rfind(' ') + 1);
}

bool is_plumbing_name(std::string_view name) {
  const auto prefixes = {"std::",      "__gnu_cxx::", "smpi_get_tmp_",         "smpi_free_tmp_buffer",
                         "xbt_malloc", "xbt_realloc", "__clang_call_terminate"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

// An entry's function has its operation's name after the prefix, which may have an "i" in front.
bool is_generated_name(const std::string& name) {
  const auto is_its_entry = [&](const Collective& collective) {
    return name.starts_with(fmt::format("{}{}_", glue::entry_prefix, collective.name)) ||
           name.starts_with(fmt::format("{}i{}_", glue::entry_prefix, collective.name));
  };
  return name == glue::setup || name == glue::cleanup || std::ranges::any_of(collectives, is_its_entry);
}

// The parts that an optimiser splits off a function are that function. Static functions may share a name.
std::string identity_in(const CodeFile& code, const CodeFile::Function& function) {
  const auto is_namesake = [&](const auto& other) {
    return other.first != function.start && other.second.symbol == function.symbol;
  };
  if (function.symbol.empty() || std::ranges::any_of(code.functions(), is_namesake))
    return fmt::format("+{:#x}", function.start);
  return ":" + function.symbol.substr(0, function.symbol.find('.'));
}

// dpkg answers "package:architecture: path".
std::optional<std::string> package_of(const std::filesystem::path& file) {
  if (is_interrupted() || !is_program("dpkg-query")) return std::nullopt;
  const CommandResult owner = capture_output_of({"dpkg-query", "--search", file});
  return owner.succeeded ? std::optional(owner.output.substr(0, owner.output.find_first_of(":,"))) : std::nullopt;
}

}  // namespace

std::string shown_path(const std::string& file) {
  const std::filesystem::path path = std::filesystem::path(file).lexically_normal();
  const std::filesystem::path relative = path.lexically_relative(std::filesystem::current_path());
  return relative.empty() || *relative.begin() == ".." ? path : relative;
}

std::string Frame::location() const {
  return file.empty() ? fmt::format("{}+{:#x}", name.empty() ? library : name, offset)
                      : fmt::format("{}:{}", file, line);
}

std::string Frame::phrase() const {
  return file.empty() ? "in " + location() : fmt::format("in {} at {}", name.empty() ? library : name, location());
}

std::string callee_label(const CodeFile& file, const CodeFile::CallSite& call) {
  if (call.symbol.empty()) {
    // SimGrid hides its tmp-buffer functions, but each ends in a jump to an operator.
    for (const CodeFile::CallSite& jump : file.calls_in(file.functions().at(call.target), true)) {
      if (jump.symbol == "_Znam") return "tmp_buffer";
      if (jump.symbol == "_ZdaPv") return "free_tmp_buffer";
    }
  }
  std::string name = short_name(call.symbol);
  const std::initializer_list<std::pair<const char*, const char*>> labels = {
      {"smpi_get_tmp_", "tmp_buffer"},  {"smpi_free_tmp_buffer", "free_tmp_buffer"},
      {"collcheck_load", "load"},       {"collcheck_store", "store"},
      {"__cxa_throw", "throw"},         {"collcheck_memcpy", "memcpy"},
      {"collcheck_memmove", "memmove"}, {"collcheck_memset", "memset"},
      {"__memcpy_chk", "memcpy"}};
  for (const auto& [prefix, label] : labels) {
    if (name.starts_with(prefix)) return label;
  }
  return name;
}

const CodeFile& Symbolizer::file(const std::string& path) {
  const std::lock_guard lock(mutex_);
  return files_.try_emplace(path, path).first->second;
}

bool Symbolizer::can_read(const Stack& stack) {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(stack, [&](const CodeAddress& address) {
    std::error_code unreadable;
    return files_.contains(address.module) || std::filesystem::is_regular_file(address.module, unreadable);
  });
}

std::string Symbolizer::advice_on_lines(const std::vector<Stack>& stacks) {
  const std::lock_guard lock(mutex_);
  std::set<std::filesystem::path> bare;
  for (const Stack& stack : stacks) {
    for (const CodeAddress& address : can_read(stack) ? stack : Stack()) {
      if (!file(address.module).has_lines()) bare.insert(std::filesystem::canonical(address.module));
    }
  }
  std::set<std::string> packaged;
  std::set<std::string> packages;
  std::set<std::string> others;
  for (const std::filesystem::path& library : bare) {
    const std::optional<std::string> package = package_of(library);
    (package ? packaged : others).insert(library.filename());
    if (package) packages.insert(*package + "-dbgsym");
  }
  std::vector<std::string> advice;
  if (!packaged.empty())
    advice.push_back(fmt::format("for line numbers in {}, install {} or set DEBUGINFOD_URLS", fmt::join(packaged, ", "),
                                 fmt::join(packages, ", ")));
  if (!others.empty())
    advice.push_back(
        fmt::format("for line numbers in {}, build with -g or set DEBUGINFOD_URLS", fmt::join(others, ", ")));
  return fmt::to_string(fmt::join(advice, "; "));
}

const Frame& Symbolizer::frame(const CodeAddress& address) {
  const std::lock_guard lock(mutex_);
  if (const auto known = frames_.find(address); known != frames_.end()) return known->second;
  const CodeFile& code = file(address.module);
  const std::uint64_t inside_call = address.offset - 1;
  const CodeFile::Function* function = code.function_at(inside_call);
  Frame& frame = frames_[address];
  frame.function = short_name(function == nullptr ? "" : function->symbol);
  frame.library = std::filesystem::path(address.module).filename();
  frame.identity =
      frame.library + (function == nullptr ? fmt::format("+{:#x}", address.offset) : identity_in(code, *function));
  const std::string symbol = function == nullptr ? "" : code.true_symbol_of(*function);
  frame.name = symbol.empty() ? "" : short_name(symbol);
  frame.offset = address.offset - (symbol.empty() ? 0 : function->start);
  frame.is_plumbing = is_plumbing_name(frame.function);
  frame.is_generated = is_generated_name(frame.function);
  if (const std::optional<SourceLine> line = code.line_at(inside_call)) {
    frame.file = shown_path(line->file);
    frame.line = line->line;
  }
  if (function == nullptr) return frame;
  const std::vector<CodeFile::CallSite>& calls = code.calls_in(*function);
  if (const auto* call = find_by(calls, address.offset, &CodeFile::CallSite::return_address)) {
    frame.callee = callee_label(code, *call);
    const auto is_alike = [&](const auto& other) { return callee_label(code, other) == frame.callee; };
    frame.ordinal = static_cast<int>(std::count_if(calls.data(), call + 1, is_alike));
  }
  return frame;
}

std::vector<Frame> Symbolizer::frames(const Stack& stack) {
  std::vector<Frame> kept = transformed(stack, [&](const CodeAddress& address) { return frame(address); });
  std::erase_if(kept, std::mem_fn(&Frame::is_plumbing));
  if (kept.empty() && !stack.empty()) kept.push_back(frame(stack.back()));
  return kept;
}

Stack Symbolizer::shown(const Stack& stack) {
  Stack kept = stack;
  std::erase_if(kept, [&](const CodeAddress& address) { return frame(address).is_plumbing; });
  while (kept.size() > 1 && frame(kept.back()).is_generated) kept.pop_back();
  if (kept.empty() && !stack.empty()) kept.push_back(stack.back());
  return kept;
}

std::optional<Frame> Symbolizer::start_of(const std::string& path, const std::string& symbol) {
  for (const auto& [start, function] : file(path).functions()) {
    if (function.symbol == symbol) return frame({path, start + 1});
  }
  return std::nullopt;
}

}  // namespace collcheck
