#include "worker/check/blocks.hpp"

#include <fmt/core.h>

#include "common/basics/text.hpp"

namespace collcheck {
namespace {

using alloc::Allocation;
using alloc::Source;
using alloc::Violation;

std::string bytes_text(std::size_t size) { return plural(size, "byte"); }

std::string position_in(const Allocation& block, std::int64_t offset) {
  const auto size = static_cast<std::int64_t>(block.size);
  if (offset < 0) return fmt::format("{} before the start of {}", plural(-offset, "byte"), describe(block));
  if (offset == size) return "just past the end of " + describe(block);
  if (offset > size) return fmt::format("{} past the end of {}", plural(offset - size, "byte"), describe(block));
  return fmt::format("at offset {} of {}", offset, describe(block));
}

Symptom symptom_of_touch(const Witness& witness, Kind kind, const Touch& touch, const std::string& where,
                         const Allocation* block) {
  return symptom_about(witness, kind, fmt::format("{} {}{}", touch.verb, bytes_text(touch.size), where), block,
                       touch.writes ? Role::written : Role::read, touch.site);
}

}  // namespace

std::string describe(const Allocation& block) {
  if (block.source == Source::argument) return fmt::format("the caller's {} of {}", block.name, bytes_text(block.size));
  return "a block of " + bytes_text(block.size);
}

Symptom symptom_about(const Witness& witness, Kind kind, std::string what, const Allocation* block, Role role,
                      const Frames& site) {
  Symptom symptom = witness.symptom(kind, std::move(what), role, site);
  if (block == nullptr || block->source == Source::argument) return symptom;
  if (!block->live && kind != Kind::mismatched_free && kind != Kind::overflow)
    witness.add_place(symptom, kind == Kind::double_free ? Role::first_freed : Role::freed, block->freed);
  witness.add_place(symptom, Role::allocated, block->allocated);
  symptom.block = block->tag;
  return symptom;
}

Symptom describe_damage(const Witness& witness, const Violation& damage) {
  const bool overflows = damage.type == Violation::Type::overflow;
  Symptom symptom = symptom_about(
      witness, overflows ? Kind::overflow : Kind::use_after_free,
      fmt::format("has written {}{}", position_in(*damage.block, damage.offset), overflows ? "" : " after freeing it"),
      damage.block, Role::written, {});
  std::ranges::reverse(symptom.places);
  symptom.details.emplace_back(
      "the write was in code that is not instrumented, so its place is unknown; --tool valgrind shows it");
  return symptom;
}

Symptom describe_bad_free(const Witness& witness, const Violation& violation, Source source, const Frames& site) {
  // In the order of Source.
  constexpr std::array makers = {"the tmp-buffer API", "malloc", "new", "new[]", "MPI_Alloc_mem"};
  constexpr std::array takers = {"smpi_free_tmp_buffer", "free", "delete", "delete[]", "MPI_Free_mem"};
  const Allocation* block = violation.block;
  const auto say = [&](Kind kind, std::string what) {
    return symptom_about(witness, kind, std::move(what), block, Role::freed, site);
  };
  if (block == nullptr) return say(Kind::invalid_free, "frees a pointer that no allocation returned");
  if (violation.type == Violation::Type::overflow) return describe_damage(witness, violation);
  if (violation.type == Violation::Type::double_free)
    return say(Kind::double_free, fmt::format("frees {} a second time", describe(*block)));
  if (violation.type == Violation::Type::mismatched_free) {
    return say(Kind::mismatched_free, fmt::format("gives {} from {} to {}", describe(*block),
                                                  makers.at(static_cast<std::size_t>(block->source)),
                                                  takers.at(static_cast<std::size_t>(source))));
  }
  return say(Kind::invalid_free, violation.offset == 0 ? "frees " + describe(*block)
                                                       : "frees a pointer " + position_in(*block, violation.offset));
}

Symptom describe_early_free(const Witness& witness, const Allocation& block, const Frames& freed,
                            const std::string& pending, const Frames& posted) {
  Symptom symptom = witness.symptom(
      Kind::use_after_free, fmt::format("frees {} while {} is pending", describe(block), pending), Role::freed, freed);
  witness.add_place(symptom, Role::posted, posted);
  witness.add_place(symptom, Role::allocated, block.allocated);
  symptom.block = block.tag;
  return symptom;
}

Symptom describe_bad_access(const Witness& witness, const Violation& violation, const Touch& touch) {
  const Allocation* block = violation.block;
  if (block == nullptr || violation.type == Violation::Type::foreign_block)
    return symptom_of_touch(witness, Kind::overflow, touch, " far outside any buffer of its own", nullptr);
  const std::string position = position_in(*block, touch.from - block->begin);
  if (violation.type == Violation::Type::use_after_free) {
    const char* after = block->source == Source::argument ? "that call has returned" : "freeing it";
    return symptom_of_touch(witness, Kind::use_after_free, touch, fmt::format(" {}, after {}", position, after), block);
  }
  const bool starts_inside = block->begin <= touch.from && touch.from < block->end();
  return symptom_of_touch(witness, Kind::overflow, touch,
                          starts_inside
                              ? fmt::format(" {}, {} too many", position, touch.from + touch.size - block->end())
                              : ", starting " + position,
                          block);
}

Symptom describe_overrun(const Witness& witness, const Touch& touch, bool is_static) {
  return symptom_of_touch(
      witness, Kind::overflow, touch,
      is_static ? " out of the bounds of a static variable" : " out of the bounds of a variable on the stack", nullptr);
}

Symptom describe_null_access(const Witness& witness, const Touch& touch, bool is_in_place) {
  return symptom_of_touch(witness, Kind::crash, touch,
                          is_in_place ? " at MPI_IN_PLACE, which is no address" : " through a null pointer", nullptr);
}

bool may_be_written(const Allocation& argument) {
  return argument.tag == static_cast<int>(BufferUse::output) || argument.tag == static_cast<int>(BufferUse::source);
}

Symptom describe_clobber(const Witness& witness, const Allocation& argument, const Touch& touch) {
  const char* why = argument.tag == static_cast<int>(BufferUse::ignored) ? "MPI ignores on this rank" : "is const";
  return symptom_of_touch(witness, Kind::clobber, touch,
                          fmt::format(" {}, which {}", position_in(argument, touch.from - argument.begin), why),
                          &argument);
}

bool overlaps_in_copy(const void* to, const void* from, std::size_t size) {
  const auto [low, high] = std::minmax({reinterpret_cast<std::uintptr_t>(to), reinterpret_cast<std::uintptr_t>(from)});
  return low != high && high - low < size;
}

void report_overlapping_copy(const Witness& witness, std::size_t size, const Frames& site) {
  if (witness.reporter->judges_buffers())
    witness.misuse(fmt::format("calls memcpy on two ranges of {} that overlap, which takes memmove", bytes_text(size)),
                   site);
}

}  // namespace collcheck
