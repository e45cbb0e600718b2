// A shared object in this process, and the means to redirect the calls that it makes.
//
// Redirection rewrites the object's own relocation slots, so it reaches that object alone: the harness, the C library
// and a sanitizer keep the real functions.
#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace collcheck {

class Module {
 public:
  struct Symbol {
    std::string_view name;
    std::byte* address;
    std::size_t size;
    bool is_function;
  };

  explicit Module(const void* address_inside);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::byte* base() const { return base_; }
  [[nodiscard]] bool contains(const void* address) const { return base_ <= address && address < end_; }
  [[nodiscard]] std::span<const ElfW(Phdr)> segments() const { return segments_; }
  [[nodiscard]] std::size_t dynamic_value(ElfW(Sxword) tag) const;  // 0 if absent
  [[nodiscard]] std::vector<std::string_view> needed_libraries() const;
  [[nodiscard]] std::vector<std::string_view> needed_symbols() const;

  // Those that it defines and exports, by address.
  [[nodiscard]] const std::vector<Symbol>& symbols() const { return symbols_; }
  [[nodiscard]] const Symbol* symbol_at(const void* address) const;

  // Both return whether the module refers to that function at all.
  bool redirect(std::string_view name, const void* replacement);
  bool redirect_address(const void* original, const void* replacement);

  // Makes the module use its own definitions, even of symbols that something loaded earlier also has.
  void bind_to_itself();

  // Makes it use the other's definitions: of all that it does not define itself, or of all whose name starts so.
  void bind_to(const Module& other, std::string_view prefix = "");

 private:
  struct Slot {
    const void** place;
    const ElfW(Sym) * symbol;
    std::int64_t addend;
  };

  // The loader has already turned these entries into addresses.
  template <class T>
  const T* table(ElfW(Sxword) tag) const {
    return reinterpret_cast<const T*>(dynamic_value(tag));
  }

  template <class Replacement>
  bool rewrite_slots(Replacement replacement_for);

  std::string path_;
  std::byte* base_ = nullptr;
  std::byte* end_ = nullptr;
  std::span<const ElfW(Phdr)> segments_;
  const ElfW(Dyn) * dynamic_ = nullptr;
  const char* strings_ = nullptr;
  std::vector<Symbol> symbols_;
  std::vector<Slot> slots_;
  bool unprotected_ = false;
};

}  // namespace collcheck
