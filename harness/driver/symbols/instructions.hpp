// The addresses that x86-64 instructions name.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

namespace collcheck {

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

}  // namespace collcheck
