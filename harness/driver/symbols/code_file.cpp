#include "driver/symbols/code_file.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>
#include <gelf.h>

#include <cstring>
#include <span>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"

namespace collcheck {
namespace {

const Dwfl_Callbacks file_callbacks = {dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                       dwfl_offline_section_address, nullptr};

std::int64_t signed_word(std::string_view bytes, std::size_t at) {
  std::int32_t word = 0;
  if (at + sizeof word <= bytes.size()) std::memcpy(&word, bytes.data() + at, sizeof word);
  return word;
}

std::uint64_t moved(std::uint64_t address, std::int64_t distance) {
  return address + static_cast<std::uint64_t>(distance);
}

std::optional<SourceLine> call_site_of(Dwarf_Die* unit, Dwarf_Die* inlined) {
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
      dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
      dwarf_getsrcfiles(unit, &files, nullptr) != 0) {
    return std::nullopt;
  }
  const char* name = dwarf_filesrc(files, file, nullptr, nullptr);
  return name == nullptr ? std::nullopt : std::optional(SourceLine{name, static_cast<int>(line)});
}

// From the outermost scope inwards, the last call that the project's own code makes.
SourceLine outside_system_headers(Dwarf_Die* unit, Dwarf_Addr address, SourceLine line) {
  if (!is_system_header(line.file)) return line;
  Dwarf_Die scope;
  for (int end = dwarf_child(unit, &scope); end == 0;) {
    const bool holds_it = dwarf_haspc(&scope, address) == 1;
    const std::optional<SourceLine> caller = holds_it ? call_site_of(unit, &scope) : std::nullopt;
    if (caller && !is_system_header(caller->file)) line = *caller;
    end = holds_it ? dwarf_child(&scope, &scope) : dwarf_siblingof(&scope, &scope);
  }
  return line;
}

// Clang writes no table of address ranges, so each unit is asked in turn. Null if none has a line for the address.
Dwarf_Die* unit_at(Dwfl_Module* module, std::uint64_t address) {
  Dwarf_Addr bias = 0;  // it stays so, since a file is read at the addresses that it was linked for
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address) == 1 && dwarf_getsrc_die(unit, address) != nullptr) return unit;
  }
  return nullptr;
}

// With -ffile-prefix-map=TOP=. a path starts at the top of the sources, which the file does not name. That is looked
// for above the library, and then above the working directory.
std::string find_source(const std::filesystem::path& file, const std::filesystem::path& compiled_in,
                        const std::string& library) {
  namespace fs = std::filesystem;
  const fs::path recorded = compiled_in / file;
  std::error_code absent;
  if (recorded.is_absolute() && fs::exists(recorded, absent)) return recorded;
  // libdw may have put the compiler's directory in front of it.
  const fs::path bare = file.lexically_normal().lexically_relative(compiled_in.lexically_normal());
  if (file.is_absolute() && (bare.empty() || *bare.begin() == "..")) return file;
  for (fs::path above : {fs::canonical(library, absent).parent_path(), fs::current_path(absent)}) {
    for (; above.has_relative_path(); above = above.parent_path()) {
      for (const fs::path& candidate : {above / recorded, above / file, above / bare}) {
        if (fs::is_regular_file(candidate.lexically_normal(), absent)) return candidate;
      }
    }
  }
  return recorded;
}

}  // namespace

bool is_system_header(std::string_view path) {
  const std::string normal = std::filesystem::path(path).lexically_normal();
  return normal.starts_with("/usr/include/") || normal.starts_with("/usr/lib/") || normal.starts_with("/include/");
}

CodeFile::CodeFile(const std::string& path) : path_(path), session_(dwfl_begin(&file_callbacks), &dwfl_end) {
  module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
  Dwarf_Addr bias = 0;
  if (module_ != nullptr) elf_ = dwfl_module_getelf(module_, &bias);
  if (elf_ == nullptr) throw HarnessError("cannot read {}: {}", path, dwfl_errmsg(-1));
  dwfl_report_end(session_.get(), nullptr, nullptr);
  read_sections();
}

// Symbols come from the file alone, so that installing separate debug information renames no site.
void CodeFile::read_sections() {
  std::size_t names = 0;
  elf_getshdrstrndx(elf_, &names);
  std::optional<std::pair<std::uint64_t, std::string_view>> unwind_table;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
    const Elf64_Shdr& header = *elf64_getshdr(section);
    if ((header.sh_flags & SHF_ALLOC) == 0 && header.sh_type != SHT_SYMTAB) continue;
    const Elf_Data* data = elf_getdata(section, nullptr);
    if (data == nullptr || data->d_buf == nullptr) continue;
    const std::string_view bytes(static_cast<const char*>(data->d_buf), data->d_size);
    if ((header.sh_flags & SHF_EXECINSTR) != 0) {
      code_[header.sh_addr] = bytes;
    } else if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) {
      for (const Elf64_Sym& symbol :
           std::span(static_cast<const Elf64_Sym*>(data->d_buf), bytes.size() / sizeof(Elf64_Sym))) {
        if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT)
          object_ends_[symbol.st_value] = symbol.st_value + symbol.st_size;
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0 || symbol.st_shndx == SHN_UNDEF) continue;
        functions_.try_emplace(symbol.st_value, Function{symbol.st_value, symbol.st_value + symbol.st_size,
                                                         elf_strptr(elf_, header.sh_link, symbol.st_name)});
      }
    } else if (header.sh_type == SHT_RELA && header.sh_link != 0) {
      Elf_Scn* table = elf_getscn(elf_, header.sh_link);
      const auto* symbols = static_cast<const Elf64_Sym*>(elf_getdata(table, nullptr)->d_buf);
      for (const Elf64_Rela& entry :
           std::span(static_cast<const Elf64_Rela*>(data->d_buf), bytes.size() / sizeof(Elf64_Rela))) {
        const Elf64_Sym& symbol = symbols[ELF64_R_SYM(entry.r_info)];
        if (const std::uint64_t target = moved(symbol.st_value, entry.r_addend); target != 0)
          pointers_[entry.r_offset] = target;
        if (ELF64_R_SYM(entry.r_info) == 0) continue;
        imports_[entry.r_offset] = elf_strptr(elf_, elf64_getshdr(table)->sh_link, symbol.st_name);
      }
    } else if (std::string_view(elf_strptr(elf_, names, header.sh_name)) == ".eh_frame_hdr") {
      unwind_table = {header.sh_addr, bytes};
    }
  }
  if (unwind_table) read_unwind_table(unwind_table->first, unwind_table->second);
}

// A stripped file still lists the start of every function here, in order, for the unwinder.
void CodeFile::read_unwind_table(std::uint64_t address, std::string_view table) {
  constexpr std::size_t header_bytes = 12;
  constexpr std::size_t entry_bytes = 8;
  if (table.size() < header_bytes || table[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) return;
  for (std::size_t at = header_bytes; at + entry_bytes <= table.size(); at += entry_bytes) {
    const std::uint64_t start = moved(address, signed_word(table, at));
    const bool is_last = at + 2 * entry_bytes > table.size();
    functions_.try_emplace(
        start,
        Function{start, is_last ? start + code_at(start).size() : moved(address, signed_word(table, at + entry_bytes)),
                 ""});
  }
}

const CodeFile::Function* CodeFile::function_at(std::uint64_t address) const {
  const auto after = functions_.upper_bound(address);
  return after != functions_.begin() && address < std::prev(after)->second.end ? &std::prev(after)->second : nullptr;
}

std::string_view CodeFile::code_at(std::uint64_t address) const {
  const auto after = code_.upper_bound(address);
  if (after == code_.begin()) return {};
  const auto& [start, bytes] = *std::prev(after);
  return bytes.substr(std::min(address - start, bytes.size()));
}

std::string_view CodeFile::code_of(const Function& function) const {
  return code_at(function.start).substr(0, function.end - function.start);
}

const std::vector<CodeFile::CallSite>& CodeFile::calls_in(const Function& function, bool tail_calls) const {
  const std::lock_guard lock(calls_mutex_);
  const auto [known, is_new] = calls_.try_emplace({function.start, tail_calls});
  std::vector<CallSite>& calls = known->second;
  if (!is_new) return calls;
  for (const AddressUse& use : address_uses(code_of(function), function.start)) {
    if (use.as != (tail_calls ? AddressUse::As::jump : AddressUse::As::call)) continue;
    const std::uint64_t target = slot_of_stub(code_at(use.target), use.target).value_or(use.target);
    if (imports_.contains(target) || functions_.contains(target))
      calls.push_back(
          {use.next, target, imports_.contains(target) ? imports_.at(target) : functions_.at(target).symbol});
  }
  return calls;
}

std::uint64_t CodeFile::first_call_in_row(std::uint64_t address) const {
  const Function* function = function_at(address - 1);
  if (function == nullptr) return address;
  const std::vector<CallSite>& calls = calls_in(*function);
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
    if (call->return_address >= address) continue;
    if (!has_no_jump(code_at(call->return_address).substr(0, address - call->return_address))) break;
    address = call->return_address;
  }
  return address;
}

std::vector<const CodeFile::Function*> CodeFile::reachable_from(const std::vector<std::string>& symbols) const {
  std::set<std::uint64_t> seen;
  std::vector<std::uint64_t> open;
  const auto reach = [&](std::uint64_t address) {
    const bool leads_on = functions_.contains(address) || pointers_.contains(address) || object_ends_.contains(address);
    if (leads_on && seen.insert(address).second) open.push_back(address);
  };
  for (const auto& [start, function] : functions_) {
    if (contains(symbols, function.symbol)) reach(start);
  }
  std::vector<const Function*> reached;
  while (!open.empty()) {
    const std::uint64_t address = open.back();
    open.pop_back();
    const auto object = object_ends_.find(address);
    const std::uint64_t end = object == object_ends_.end() ? address + 1 : object->second;
    for (auto pointer = pointers_.lower_bound(address); pointer != pointers_.end() && pointer->first < end; ++pointer)
      reach(pointer->second);
    const auto function = functions_.find(address);
    if (function == functions_.end() || function->second.symbol.empty()) continue;
    reached.push_back(&function->second);
    for (const AddressUse& use : address_uses(code_of(function->second), address))
      reach(slot_of_stub(code_at(use.target), use.target).value_or(use.target));
  }
  std::ranges::sort(reached, {}, &Function::start);
  return reached;
}

bool CodeFile::imports(std::string_view symbol) const {
  return std::ranges::any_of(imports_, [&](const auto& import) { return import.second == symbol; });
}

std::optional<SourceLine> CodeFile::line_at(std::uint64_t address) const {
  Dwarf_Die* unit = unit_at(module_, address);
  Dwarf_Line* row = unit == nullptr ? nullptr : dwarf_getsrc_die(unit, address);
  const char* file = dwarf_linesrc(row, nullptr, nullptr);
  if (file == nullptr) return std::nullopt;
  SourceLine line{file};
  dwarf_lineno(row, &line.line);
  line = outside_system_headers(unit, address, line);
  Dwarf_Attribute attribute;
  const char* directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
  return SourceLine{find_source(line.file, directory == nullptr ? "" : directory, path_), line.line};
}

std::vector<std::uint64_t> CodeFile::line_starts(const Function& function) const {
  std::vector<std::uint64_t> starts;
  Dwarf_Lines* rows = nullptr;
  std::size_t count = 0;
  if (dwarf_getsrclines(unit_at(module_, function.start), &rows, &count) != 0) return starts;
  for (std::size_t index = 0; index < count; ++index) {
    Dwarf_Line* row = dwarf_onesrcline(rows, index);
    Dwarf_Addr address = 0;
    int line = 0;
    bool is_end = false;
    dwarf_lineaddr(row, &address);
    if (address < function.start || address >= function.end) continue;
    dwarf_lineno(row, &line);
    dwarf_lineendsequence(row, &is_end);
    if (line > 0 && !is_end && !is_system_header(dwarf_linesrc(row, nullptr, nullptr))) starts.push_back(address);
  }
  return starts;
}

std::vector<Dwarf_Die> CodeFile::described_functions(std::optional<std::uint64_t> address) const {
  std::vector<Dwarf_Die> functions;
  const auto collect = [](Dwarf_Die* function, void* list) -> int {
    static_cast<std::vector<Dwarf_Die>*>(list)->push_back(*function);
    return DWARF_CB_OK;
  };
  Dwarf_Addr bias = 0;
  const auto is_elsewhere = [&](Dwarf_Die scope) { return address && dwarf_haspc(&scope, *address) != 1; };
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr;) {
    if (!is_elsewhere(*unit)) dwarf_getfuncs(unit, collect, &functions, 0);
  }
  std::erase_if(functions, is_elsewhere);
  return functions;
}

std::string CodeFile::true_symbol_of(const Function& function) const {
  if (!function.symbol.empty()) return function.symbol;
  GElf_Off distance = 0;
  GElf_Sym symbol;
  const char* name = dwfl_module_addrinfo(module_, function.start, &distance, &symbol, nullptr, nullptr, nullptr);
  return name != nullptr && distance == 0 && GELF_ST_TYPE(symbol.st_info) == STT_FUNC ? name : "";
}

bool CodeFile::has_lines() const {
  Dwarf_Addr bias = 0;
  return dwfl_module_getdwarf(module_, &bias) != nullptr;
}

std::string CodeFile::build_id() const {
  const unsigned char* bits = nullptr;
  GElf_Addr address = 0;
  const int size = std::max(0, dwfl_module_build_id(module_, &bits, &address));
  return fmt::format("{:02x}", fmt::join(bits, bits + size, ""));
}

}  // namespace collcheck
