// The addresses that x86-64 instructions name.
#include <algorithm>
#include <span>

#include "common/basics/decoder.hpp"
#include "driver/symbols/code_file.hpp"

namespace collcheck {
namespace {

bool is_in_group(const cs_insn& instruction, cs_group_type group) {
  return std::ranges::count(std::span(instruction.detail->groups, instruction.detail->groups_count), group) > 0;
}

std::optional<AddressUse> use_by(const cs_insn& instruction) {
  using As = AddressUse::As;
  const As as = instruction.id == X86_INS_CALL ? As::call : instruction.id == X86_INS_JMP ? As::jump : As::data;
  const std::uint64_t next = instruction.address + instruction.size;
  for (const cs_x86_op& operand : std::span(instruction.detail->x86.operands, instruction.detail->x86.op_count)) {
    if (operand.type == X86_OP_MEM && operand.mem.base == X86_REG_RIP)
      return AddressUse{as, next, next + static_cast<std::uint64_t>(operand.mem.disp)};
    if (operand.type == X86_OP_IMM && as != As::data)
      return AddressUse{as, next, static_cast<std::uint64_t>(operand.imm)};
  }
  return std::nullopt;
}

}  // namespace

std::vector<AddressUse> address_uses(std::string_view code, std::uint64_t start) {
  constexpr std::size_t longest_instruction = 15;
  Decoder decoder;
  std::vector<AddressUse> uses;
  std::vector<bool> may_start(code.size() + longest_instruction + 1);
  may_start[0] = true;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (!may_start[at]) continue;
    if (const cs_insn* instruction = decoder.first_of(code.substr(at), start + at)) {
      may_start[at + instruction->size] = true;
      if (const std::optional<AddressUse> use = use_by(*instruction)) uses.push_back(*use);
    } else {
      // Capstone lacks some of AVX-512. Such an instruction may have any length, and no call after it may be lost.
      std::fill_n(may_start.begin() + static_cast<std::ptrdiff_t>(at) + 1, longest_instruction, true);
    }
  }
  // Then a call may be read twice, with and without a byte that looks like a prefix.
  const auto is_same = [](const AddressUse& a, const AddressUse& b) { return a.next == b.next && a.as == b.as; };
  uses.erase(std::unique(uses.begin(), uses.end(), is_same), uses.end());
  return uses;
}

std::optional<std::set<std::uint64_t>> calls_in_plain_flow(std::string_view code, std::uint64_t start) {
  Decoder decoder;
  std::set<std::uint64_t> calls;
  std::set<std::uint64_t> seen;
  for (std::vector<std::uint64_t> open = {start}; !open.empty();) {
    const std::uint64_t at = open.back();
    open.pop_back();
    if (at - start >= code.size() || !seen.insert(at).second) continue;
    const cs_insn* instruction = decoder.first_of(code.substr(at - start), at);
    if (instruction == nullptr) return std::nullopt;
    if (is_in_group(*instruction, CS_GRP_JUMP)) {
      const cs_x86_op& target = instruction->detail->x86.operands[0];
      if (target.type != X86_OP_IMM) return std::nullopt;
      open.push_back(static_cast<std::uint64_t>(target.imm));
    }
    if (instruction->id == X86_INS_CALL) calls.insert(at + instruction->size);
    if (instruction->id != X86_INS_JMP && instruction->id != X86_INS_RET) open.push_back(at + instruction->size);
  }
  return calls;
}

std::optional<std::size_t> end_of_last_result(std::string_view code, std::int32_t number) {
  Decoder decoder;
  std::optional<std::size_t> found;
  for (std::size_t at = 0; const cs_insn* instruction = decoder.first_of(code.substr(at), at);) {
    at += instruction->size;
    const cs_x86_op* operands = instruction->detail->x86.operands;
    if (instruction->id != X86_INS_MOV || operands[1].type != X86_OP_IMM || operands[0].size != sizeof number) continue;
    // The top of the stack holds the arguments of a call.
    constexpr int argument_bytes = 48;
    const bool is_kept = operands[0].type == X86_OP_MEM
                             ? operands[0].mem.base != X86_REG_RSP || operands[0].mem.disp >= argument_bytes
                             : operands[0].reg == X86_REG_EAX;
    if (is_kept && static_cast<std::int32_t>(operands[1].imm) == number) found = at;
  }
  return found;
}

bool has_no_jump(std::string_view code) {
  Decoder decoder;
  while (const cs_insn* instruction = decoder.first_of(code, 0)) {
    if (is_in_group(*instruction, CS_GRP_JUMP) || is_in_group(*instruction, CS_GRP_RET)) break;
    code.remove_prefix(instruction->size);
  }
  return code.empty();
}

std::optional<std::uint64_t> slot_of_stub(std::string_view code, std::uint64_t start) {
  Decoder decoder;
  const cs_insn* first = decoder.first_of(code, start);
  if (first != nullptr && first->id == X86_INS_ENDBR64)
    first = decoder.first_of(code.substr(first->size), start + first->size);
  if (first == nullptr || first->id != X86_INS_JMP || first->detail->x86.operands[0].type != X86_OP_MEM)
    return std::nullopt;
  const std::optional<AddressUse> use = use_by(*first);
  return use ? std::optional(use->target) : std::nullopt;
}

}  // namespace collcheck
