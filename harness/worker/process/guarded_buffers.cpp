#include "worker/process/guarded_buffers.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "worker/check/blocks.hpp"
#include "worker/process/blame.hpp"
#include "worker/process/link.hpp"
#include "worker/process/thread_state.hpp"

namespace collcheck::real {
namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t moat_bytes = std::size_t{256} << 10;
constexpr std::size_t least_front_guard = 256;
constexpr std::byte buffer_guard{0xFA};

struct GuardedBuffer : alloc::Allocation {
  std::byte* first_page = nullptr;
  std::byte* past_last_page = nullptr;
  bool is_sealed = false;
};

std::byte* region = nullptr;
std::size_t region_bytes = 0;
std::vector<GuardedBuffer> guarded;  // by address
std::vector<std::byte*> opened_pages;

std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

std::byte* map_pages(std::byte* place, std::size_t bytes, int protection) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place == nullptr ? 0 : MAP_FIXED);
  void* pages = mmap(place, bytes, protection, flags, -1, 0);
  if (pages == MAP_FAILED) throw HarnessError("cannot map memory for a buffer: {}", error_text(errno));
  return static_cast<std::byte*>(pages);
}

Symptom overflow_of(const alloc::Allocation& buffer, const std::byte* address, bool is_write) {
  Symptom symptom = own_symptom(Kind::overflow, fmt::format("{} byte {} of {}", is_write ? "writes" : "reads",
                                                            address - buffer.begin, describe(buffer)));
  symptom.is_read = !is_write;
  return symptom;
}

// The one whose pages hold the address, or else the next one.
auto buffer_from(const std::byte* address) {
  return std::ranges::partition_point(guarded, [&](const GuardedBuffer& b) { return b.past_last_page < address; });
}

void set_sealed(GuardedBuffer& buffer, bool is_sealed) {
  buffer.is_sealed = is_sealed;
  mprotect(buffer.first_page, static_cast<std::size_t>(buffer.past_last_page - buffer.first_page),
           is_sealed ? PROT_READ : PROT_READ | PROT_WRITE);
}

}  // namespace

std::span<const std::byte> prepare_guarded_buffers() {
  region_bytes = std::min(std::size_t{memcheck != nullptr ? 16U : 32U} << 30, address_share(2));
  region = map_pages(nullptr, region_bytes, PROT_NONE);
  return {region, region_bytes};
}

std::byte* allocate_guarded(std::size_t bytes, BufferUse use, const char* name, bool reuses_promptly) {
  const std::size_t padded = round_up(bytes, alignof(std::max_align_t));
  const std::size_t mapped = round_up(padded + least_front_guard, page_bytes);
  const auto fits = [&](const GuardedBuffer& old) {
    return !old.live && old.first_page + mapped == old.past_last_page;
  };
  auto place = reuses_promptly ? std::ranges::find_if(guarded, fits) : guarded.end();
  std::byte* first = place != guarded.end() ? place->first_page
                                            : (guarded.empty() ? region : guarded.back().past_last_page) + moat_bytes;
  if (!is_guarded_address(first + mapped + moat_bytes)) {
    if (address_limit()) return nullptr;
    throw HarnessError("the case has too many buffers");
  }
  std::byte* past = map_pages(first, mapped, PROT_READ | PROT_WRITE) + mapped;
  std::byte* begin = past - padded;
  std::fill(first, begin, buffer_guard);
  std::fill(begin + bytes, past, buffer_guard);
  if (place != guarded.end()) place = guarded.erase(place);
  guarded.insert(
      place,
      {{.begin = begin, .size = bytes, .source = alloc::Source::argument, .name = name, .tag = static_cast<int>(use)},
       first,
       past});
  return begin;
}

void seal_guarded(std::byte* argument) { set_sealed(*buffer_from(argument), true); }

bool unseal_and_report(const std::byte* address) {
  const auto buffer = buffer_from(address + 1);
  if (buffer == guarded.end() || address < buffer->first_page || !buffer->live || !buffer->is_sealed) return false;
  set_sealed(*buffer, false);
  // A store beside it shows in the guard bytes.
  if (address < buffer->begin || address >= buffer->end()) return true;

  report_symptom(own_symptom(
      Kind::clobber, fmt::format("writes byte {} of {}, which is const", address - buffer->begin, describe(*buffer)),
      Role::written, stack_of(checked_frames())));
  return true;
}

void release_guarded(std::byte* argument) {
  GuardedBuffer& buffer = *buffer_from(argument);
  const auto is_changed = [](std::byte value) { return value != buffer_guard; };
  for (const auto& [from, to] :
       {std::pair(buffer.end(), buffer.past_last_page), std::pair(buffer.first_page, buffer.begin)}) {
    if (const std::byte* changed = std::find_if(from, to, is_changed); changed != to)
      report_symptom(overflow_of(buffer, changed, true));
  }
  buffer.live = false;
  map_pages(buffer.first_page, static_cast<std::size_t>(buffer.past_last_page - buffer.first_page), PROT_NONE);
}

void recycle_guarded_buffers() {
  std::erase_if(guarded, [](const GuardedBuffer& buffer) { return !buffer.live; });
  if (!guarded.empty()) return;
  for (std::byte* page : opened_pages) map_pages(page, page_bytes, PROT_NONE);
  opened_pages.clear();
}

std::size_t open_page_at(const std::byte* address) {
  const std::size_t page = static_cast<std::size_t>(address - region) / page_bytes;
  opened_pages.push_back(map_pages(region + page * page_bytes, page_bytes, PROT_READ | PROT_WRITE));
  return opened_pages.size();
}

bool is_guarded_address(const void* address) {
  return region != nullptr &&
         reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(region) < region_bytes;
}

const alloc::Allocation* guarded_buffer_near(const std::byte* address) {
  if (!is_guarded_address(address) || guarded.empty()) return nullptr;
  const auto next = buffer_from(address);
  const bool is_nearer_before =
      next == guarded.end() || (next != guarded.begin() && address - std::prev(next)->end() < next->begin - address);
  return &*(is_nearer_before ? std::prev(next) : next);
}

std::optional<Symptom> describe_guarded_access(const std::byte* address, bool is_write) {
  const alloc::Allocation* nearest = guarded_buffer_near(address);
  if (nearest == nullptr) return std::nullopt;
  if (nearest->live) return overflow_of(*nearest, address, is_write);
  return own_symptom(Kind::use_after_free, fmt::format("{} {} after the call is complete",
                                                       is_write ? "writes" : "reads", describe(*nearest)));
}

void alias_pages(std::span<std::byte> range) {
  constexpr std::size_t piece = std::size_t{2} << 20;
  static const int file = memfd_create("collcheck-aliased", MFD_CLOEXEC);
  static const bool has_size = ftruncate(file, piece) == 0;
  const std::size_t lead = std::min(range.size(), -reinterpret_cast<std::uintptr_t>(range.data()) % page_bytes);
  const std::span<std::byte> pages = range.subspan(lead, (range.size() - lead) / page_bytes * page_bytes);
  for (std::size_t done = 0; done < pages.size(); done += piece) {
    // A fault for each page would take longer than the collective.
    if (!has_size || mmap(&pages[done], std::min(piece, pages.size() - done), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) == MAP_FAILED)
      throw HarnessError("cannot map memory for a huge buffer: {}", std::strerror(errno));
  }
}

}  // namespace collcheck::real
