// The functions of an x86-64 ELF file, and the calls in them.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

struct Dwfl;
struct Dwfl_Module;

namespace collcheck {

struct SourceLine {
  std::string file;
  int line = 0;
};

class CodeFile {
 public:
  struct Function {
    std::uint64_t start;
    std::uint64_t end;
    std::string symbol;  // empty if it was stripped
  };

  struct CallSite {
    std::uint64_t return_address;
    std::uint64_t target;  // a function's start, or the slot through which an imported one is called
    std::string symbol;    // of the callee
  };

  explicit CodeFile(const std::string& path);

  [[nodiscard]] const std::map<std::uint64_t, Function>& functions() const { return functions_; }
  [[nodiscard]] const Function* function_at(std::uint64_t address) const;

  // Direct calls, by address. With `tail_calls`, jumps to other functions instead.
  [[nodiscard]] const std::vector<CallSite>& calls_in(const Function& function, bool tail_calls = false) const;

  // The return address of the first call from which control goes on to the address without a jump.
  [[nodiscard]] std::uint64_t first_call_in_row(std::uint64_t address) const;

  // The functions that may run once one of `symbols` is called: by a call, or through a pointer that is taken or
  // stands in a table.
  [[nodiscard]] std::vector<const Function*> reachable_from(const std::vector<std::string>& symbols) const;

  [[nodiscard]] bool imports(std::string_view symbol) const;

  // Code inlined from a system header counts as the line that called it.
  [[nodiscard]] std::optional<SourceLine> line_at(std::uint64_t address) const;

  // Where the function's code goes on to another line, outside system headers.
  [[nodiscard]] std::vector<std::uint64_t> line_starts(const Function& function) const;

  // The first goes up to the end of its section.
  [[nodiscard]] std::string_view code_at(std::uint64_t address) const;
  [[nodiscard]] std::string_view code_of(const Function& function) const;

  // The functions that the debug information describes, or only those that hold the address.
  [[nodiscard]] std::vector<Dwarf_Die> described_functions(std::optional<std::uint64_t> address = {}) const;

  // These two, like all that read debug information, also ask separate debug files and the servers in DEBUGINFOD_URLS.
  [[nodiscard]] std::string true_symbol_of(const Function& function) const;
  [[nodiscard]] bool has_lines() const;

  [[nodiscard]] std::string build_id() const;

 private:
  void read_sections();
  void read_unwind_table(std::uint64_t address, std::string_view table);

  std::string path_;
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_ = nullptr;
  Elf* elf_ = nullptr;
  std::map<std::uint64_t, std::string_view> code_;
  std::map<std::uint64_t, Function> functions_;
  std::map<std::uint64_t, std::string> imports_;        // by slot
  std::map<std::uint64_t, std::uint64_t> pointers_;     // where the file's data points into the file itself
  std::map<std::uint64_t, std::uint64_t> object_ends_;  // by start
  mutable std::mutex calls_mutex_;
  mutable std::map<std::pair<std::uint64_t, bool>, std::vector<CallSite>> calls_;  // by the arguments of calls_in
};

bool is_system_header(std::string_view path);

struct AddressUse {
  enum class As { call, jump, data };
  As as;
  std::uint64_t next;    // the address after the instruction
  std::uint64_t target;  // of an indirect call or jump, the slot that it goes through
};

// In `code`, which is loaded at `start`. Conditional jumps are left out.
std::vector<AddressUse> address_uses(std::string_view code, std::uint64_t start);

// The return addresses of the calls that jumps lead to from the code's start. Nothing if that is unclear.
std::optional<std::set<std::uint64_t>> calls_in_plain_flow(std::string_view code, std::uint64_t start);

// Where the last instruction ends that makes the number a result, or stores it. One that passes it on does not count.
std::optional<std::size_t> end_of_last_result(std::string_view code, std::int32_t number);

// Calls do not count.
bool has_no_jump(std::string_view code);

// If the code does nothing but jump through a slot, as a stub of the linkage table does, that slot.
std::optional<std::uint64_t> slot_of_stub(std::string_view code, std::uint64_t start);

struct ElfSymbols {
  std::set<std::string> defined;
  std::set<std::string> functions;  // among the defined
  std::set<std::string> needed;
  std::set<std::string> strong;  // those of the defined that no other file may define too
};

// The global ones of an object file or a shared object. None for any other file.
ElfSymbols elf_symbols(const std::filesystem::path& file);

}  // namespace collcheck
