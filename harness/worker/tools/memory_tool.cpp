#include "worker/tools/memory_tool.hpp"

#include <unistd.h>

#include <charconv>
#include <cstdlib>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"

namespace collcheck {
namespace {

using Text = std::string_view;

bool has(Text text, Text part) { return text.find(part) != Text::npos; }

// Both give the whole text if the mark is not in it.
Text before(Text text, Text mark) { return text.substr(0, text.find(mark)); }
Text after(Text text, Text mark) { return has(text, mark) ? text.substr(text.find(mark) + mark.size()) : text; }

// Both tools print an address inside the instruction: for a call, the return address less one.
std::optional<const void*> frame_in(Text line) {
  if (!line.starts_with('#') && !line.starts_with("at 0x") && !line.starts_with("by 0x")) return std::nullopt;
  const Text digits = after(line, "0x");
  std::uintptr_t address = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), address, 16);
  return reinterpret_cast<const void*>(address + 1);
}

// Nothing for a line that starts no error. An overflow or an invalid free may still turn out to be of a freed block.
std::optional<Kind> kind_of_headline(Text line) {
  static constexpr std::pair<Text, Kind> signs[] = {
      {"irect leak of ", Kind::leak},
      {" lost in loss record ", Kind::leak},
      {"AddressSanitizer: attempting double-free", Kind::double_free},
      {"AddressSanitizer: attempting free on", Kind::invalid_free},
      {"AddressSanitizer: alloc-dealloc-mismatch", Kind::mismatched_free},
      {"AddressSanitizer: heap-use-after-free", Kind::use_after_free},
      {"AddressSanitizer: stack-use-after", Kind::use_after_free},
      {"flow on address", Kind::overflow},
      {"AddressSanitizer: unknown-crash", Kind::overflow},
      {"AddressSanitizer: negative-size-param", Kind::overflow},
      {"ERROR: AddressSanitizer: ", Kind::crash},
      {"Invalid free()", Kind::invalid_free},
      {"Mismatched free()", Kind::mismatched_free},
      {"Invalid read of", Kind::overflow},
      {"Invalid write of", Kind::overflow},
      {"naddressable byte(s)", Kind::overflow},
      {"uninitialised value", Kind::uninitialized},
      {"uninitialised byte(s)", Kind::uninitialized},
      {"Source and destination overlap", Kind::crash},
      {"has a fishy", Kind::crash},
  };
  if (line.starts_with("SUMMARY")) return std::nullopt;
  const auto* sign = std::ranges::find_if(signs, [&](const auto& s) { return has(line, s.first); });
  return sign == std::end(signs) ? std::nullopt : std::optional(sign->second);
}

Text without_addresses(Text headline) {
  headline = after(headline, "ERROR: AddressSanitizer: ");
  for (const Text tail : {" on address 0x", " on 0x", ": 0x", " allocated from:", " in loss record"})
    headline = before(headline, tail);
  return headline;
}

// Returns the stack whose frames follow the line, if it is wanted.
Backtrace* read_position(ToolError& error, Text line) {
  Text position = after(after(line, " is "), "located ");
  for (const Text tail : {" [0x", " (0x", " alloc'd", " of thread T", " in arena"}) position = before(position, tail);
  error.is_wild = has(line, "not stack'd") || has(line, "wild pointer") || has(line, " in a --- ");
  error.position = before(position, " free'd");
  if (!line.ends_with(" free'd") || error.is_wild) return line.ends_with(" alloc'd") ? &error.allocated : nullptr;
  if (error.kind == Kind::overflow && has(line, " inside ")) error.kind = Kind::use_after_free;
  if (error.kind == Kind::invalid_free && has(line, " is 0 bytes inside ")) error.kind = Kind::double_free;
  return &error.freed;
}

Backtrace* read_remark(ToolError& error, Text line) {
  if (line.starts_with("READ of") || line.starts_with("WRITE of")) {
    error.writes = line.starts_with("WRITE");
    return &error.where;
  }
  if (line.starts_with("Address 0x") || (line.starts_with("0x") && has(line, " is located ")))
    return read_position(error, line);
  if (has(line, "<== Memory access"))
    error.position = "outside the variable " + std::string(trim(before(after(line, ") "), "<==")));
  if (line.starts_with("freed by thread")) return &error.freed;
  return has(line, "allocated by thread") || line.starts_with("Block was alloc'd") ? &error.allocated : nullptr;
}

}  // namespace

std::vector<ToolError> parse_tool_log(std::string_view log) {
  std::vector<ToolError> errors;
  Backtrace* stack = nullptr;
  while (!log.empty()) {
    Text line = before(log, "\n");
    log.remove_prefix(std::min(log.size(), line.size() + 1));
    if (line.starts_with("==")) line = after(line.substr(2), "==");  // the process id
    line = trim(line);
    if (const auto frame = frame_in(line)) {
      if (stack != nullptr) stack->push_back(*frame);
    } else if (const auto kind = kind_of_headline(line)) {
      ToolError& error = errors.emplace_back();
      error.kind = *kind;
      error.headline = without_addresses(line);
      error.writes = line.starts_with("Invalid write");
      error.is_of_system_call = line.starts_with("Syscall param");
      if (const Text count = after(line, " in "); *kind == Kind::leak)
        std::from_chars(count.data(), count.data() + count.size(), error.blocks);
      stack = &error.where;
    } else if (!errors.empty()) {
      stack = read_remark(errors.back(), line);
    }
  }
  return errors;
}

Symptom describe_tool_error(const ToolError& error, Tool tool, std::string what, Stack site,
                            const std::function<Stack(const Backtrace&)>& stack_of) {
  if (error.kind == Kind::overflow) what += " out of bounds";
  if (error.kind == Kind::use_after_free) what += " in memory that is freed";
  Symptom symptom{.kind = error.kind, .what = std::move(what), .detector = tool};
  symptom.places = {{error.writes ? Role::written : row_of(error.kind).role, std::move(site)},
                    {error.kind == Kind::double_free ? Role::first_freed : Role::freed, stack_of(error.freed)},
                    {Role::allocated, stack_of(error.allocated)}};
  std::erase_if(symptom.places, [](const Place& place) { return place.stack.empty(); });
  if (!error.position.empty()) symptom.details.push_back("the address is " + error.position);
  return symptom;
}

std::string deed_of(const ToolError& error) {
  if (error.kind == Kind::overflow || error.kind == Kind::use_after_free) return error.writes ? "writes" : "reads";
  if (error.kind == Kind::leak) return "never frees a block that a library made for it";
  if (error.kind == Kind::double_free) return "frees a block a second time";
  if (error.kind == Kind::invalid_free) return "frees a pointer that no allocation returned";
  if (error.kind == Kind::mismatched_free) return "mixes malloc, new and new[] on one block";
  return error.kind == Kind::uninitialized ? "uses a value that was never set" : "misuses memory";
}

std::vector<ToolError> MemoryTool::take_errors() {
  errors_taken_ = error_count();
  const off_t size = lseek(log_descriptor, 0, SEEK_CUR);
  if (size == 0) return {};
  std::string log(static_cast<std::size_t>(std::max<off_t>(size, 0)), '\0');
  if (pread(log_descriptor, log.data(), log.size(), 0) != size || lseek(log_descriptor, 0, SEEK_SET) != 0)
    throw HarnessError("cannot read the log of {}", name_of(traits.tool));
  return parse_tool_log(log);
}

std::string MemoryTool::obstacle_to(const Case& c) const {
  const auto rounds = [](const Call& call) {
    return call.operation->reduces() && (call.op == Op::sum || call.op == Op::prod) &&
           call.type.scalar().c_type == "long double";
  };
  const bool has_any = rounds(c.call) || std::ranges::any_of(c.after, rounds);
  return traits.translates && has_any ? "Valgrind rounds a long double like a double" : "";
}

std::string wanted_tool() {
  const char* name = std::getenv(tool_variable);
  return name == nullptr ? "" : name;
}

std::unique_ptr<MemoryTool> find_memory_tool() {
  if (wanted_tool() == "asan") return find_asan();
  return wanted_tool() == "valgrind" ? find_valgrind() : nullptr;
}

}  // namespace collcheck
