// With scratch=shared, memory must not grow with ranks times count. So scratch that grows with the count must come from
// the tmp-buffer API, in code that uses that API at all.
#include <fmt/core.h>

#include "common/basics/text.hpp"
#include "common/keys/edits.hpp"
#include "driver/run/scratch_probes.hpp"

namespace collcheck {
namespace {

// By site, the index of its largest block.
std::map<Stack, std::size_t> largest_blocks(const Trace& trace) {
  std::map<Stack, std::size_t> largest;
  for (std::size_t index = 0; index < trace.blocks.size(); ++index) {
    std::size_t& best = largest.try_emplace(trace.blocks[index].allocated, index).first->second;
    if (trace.blocks[index].bytes > trace.blocks[best].bytes) best = index;
  }
  largest.erase(Stack());
  return largest;
}

}  // namespace

std::vector<Symptom> find_unshared_scratch(const Case& c, const Trace& trace, const TraceOf& trace_of) {
  if (!c.call.operation->moves_data()) return {};
  const std::map<Stack, std::size_t> suspects = largest_blocks(trace);
  std::map<Stack, std::int64_t> growing;
  for (const auto& [site, index] : suspects) growing[site] = trace.blocks[index].bytes;

  Case larger = c;
  for (int step = 0; step < 2 && !growing.empty(); ++step) {
    edit_calls(larger, [&](Call& call) {
      if (call.operation->moves_data())
        call = with_count(call, 2 * call.largest_count() + (step == 0 ? c.comm_size() : 0));
    });
    if (!is_valid(larger)) return {};
    const Trace next = trace_of(larger);
    std::map<Stack, std::int64_t> still_growing;
    for (const auto& [site, index] : largest_blocks(next)) {
      if (growing.contains(site) && next.blocks[index].bytes > growing[site])
        still_growing[site] = next.blocks[index].bytes;
    }
    growing = std::move(still_growing);
  }

  std::vector<Symptom> symptoms;
  for (const auto& [site, bytes] : growing) {
    const TracedBlock& block = trace.blocks[suspects.at(site)];
    Symptom& symptom = symptoms.emplace_back();
    symptom.kind = Kind::unshared_scratch;
    symptom.rank = block.rank;
    symptom.what = fmt::format("takes {} from {} and not from the tmp-buffer API; at a count of {} it takes {}",
                               plural(block.bytes, "byte"), block.allocator, larger.call.largest_count(), bytes);
    symptom.places = {{Role::allocated, site}};
    symptom.block = static_cast<int>(suspects.at(site));
  }
  return symptoms;
}

}  // namespace collcheck
