// The caller's buffers on a real rank. Each ends at a page that nobody may touch, and guard bytes fill the rest of its
// own pages.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "allocation.hpp"
#include "common/model/observation.hpp"
#include "common/reference/rank_buffers.hpp"

namespace collcheck::real {

// Returns the addresses that they will lie in.
std::span<const std::byte> prepare_guarded_buffers();

// `name` is a string literal. Null if a limit on address space leaves no room.
std::byte* allocate_guarded(std::size_t bytes, BufferUse use, const char* name, bool reuses_promptly);

// Makes it read-only, until a store raises a signal.
void seal_guarded(std::byte* argument);

// For that signal. False if the address lies in no sealed page; otherwise the store can now go on.
bool unseal_and_report(const std::byte* address);

// Reports a write to its guard bytes.
void release_guarded(std::byte* argument);

// Lets the addresses of the released ones be used again.
void recycle_guarded_buffers();

[[nodiscard]] bool is_guarded_address(const void* address);

// It may have been released. Null if there is none.
const alloc::Allocation* guarded_buffer_near(const std::byte* address);

// For an access that has raised a signal.
std::optional<Symptom> describe_guarded_access(const std::byte* address, bool is_write);

// Lets an access outside a buffer go on, to show what comes of it. Returns how many pages have been opened for that.
std::size_t open_page_at(const std::byte* address);

// For gigabytes of addresses that cost a few megabytes of memory.
// The whole pages in the range become one small piece of memory, over and over. Other such ranges share it.
void alias_pages(std::span<std::byte> range);

}  // namespace collcheck::real
