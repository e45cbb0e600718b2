// Tells memory that grows without a bound from a cache that has one.
//
// A worker says at which sites a rank holds more at the end of a case than halfway through it. Each is a suspect until
// it stops growing in a longer case, and a leak if it still grows in the longest.
#include <fmt/format.h>

#include "common/model/layout.hpp"
#include "driver/run/scratch_probes.hpp"

namespace collcheck {
namespace {

Stack site_of_leak(const Symptom& symptom) { return symptom.places.empty() ? Stack() : symptom.places.front().stack; }

}  // namespace

// Unless this `is_last_try`, a site that does not grow in the case at all stays open.
void GrowthProbe::probe(const Case& c, Retention how, bool is_last_try, const Observe& observe, std::set<Stack>& open,
                        Lengths& settled) {
  constexpr std::int64_t most_messages = 200'000;
  constexpr std::int64_t most_bytes = std::int64_t{64} << 20;
  const bool is_by_calls = how == Retention::more_after_calls;
  const std::array lengths = is_by_calls ? std::array{8, 64, 1024, 16384} : std::array{4, 16, 128, 512};
  const std::int64_t messages =
      (c.comm_size() * c.comm_size() + buffer_bytes(c.call, c.shape()) / 2048) * (is_by_calls ? 1 : c.calls);
  std::set<Stack> growing = open;
  std::map<Stack, std::int64_t> gains;
  for (const int length : lengths) {
    if (growing.empty() || (length == lengths.back() && length * messages > most_messages)) break;
    Case longer = c;
    longer.late.reset();
    longer.earlier.clear();
    longer.timing = 0;
    longer.rounds = 1;
    longer.comms = is_by_calls ? 1 : length;
    const std::int64_t repeat = is_by_calls ? std::max(2, length / c.calls) : 1;
    const auto [entry, is_new] = seen_.try_emplace({case_line(longer), repeat});
    if (is_new) entry->second = observe(longer, {.repeat = repeat, .long_limits = true, .only_holdings = true});
    const Observation& seen = entry->second;
    // Memory or handles may have run out.
    if (!seen.refusal.empty() ||
        std::ranges::any_of(seen.symptoms, [](const Symptom& s) { return has(s.kind, KindFact::ends_case); }))
      break;
    // All that grows takes memory, and a block with the space around it takes about a page.
    std::int64_t bytes = 0;
    for (const Symptom& symptom : seen.symptoms) bytes += symptom.leaked_bytes + symptom.leaked * 4096;
    std::erase_if(growing, [&](const Stack& site) {
      const auto grown = std::ranges::find_if(
          seen.symptoms, [&](const Symptom& s) { return s.retention == how && site_of_leak(s) == site; });
      // What has no bound gains more in a longer case. The last communicator, which is the world, may add a little.
      const std::int64_t gain = grown == seen.symptoms.end() ? 0 : 1 + grown->leaked + grown->leaked_bytes;
      const bool grows = gain > std::exchange(gains[site], gain);
      if (grows || is_last_try || length != lengths.front()) {
        open.erase(site);
        settled[site] = grows ? length : 0;
      }
      return !grows;
    });
    if (bytes > most_bytes && length > lengths[1]) break;
  }
}

void GrowthProbe::settle(const Target& target, const Case& c, bool is_final, const Observe& observe,
                         std::vector<Symptom>& symptoms) {
  const auto is_certain = [&](const Symptom& s) {
    return !s.is_only_growth() && !(target.allows_kept && s.retention == Retention::kept);
  };
  const auto first_suspect = std::stable_partition(symptoms.begin(), symptoms.end(), is_certain);
  std::vector<Symptom> suspects(first_suspect, symptoms.end());
  symptoms.erase(first_suspect, symptoms.end());
  // An injected failure happens only once.
  if (suspects.empty() || c.fail) return;
  for (const Retention how : {Retention::more_after_calls, Retention::more_after_communicators}) {
    const auto is_open = [&](const Symptom& s) {
      return (s.retention == how || s.retention == Retention::kept) &&
             !contains(symptoms, site_of_leak(s), site_of_leak);
    };
    Lengths own;
    Lengths& settled = is_final ? own : known_[{c.target.text(), how}];
    std::set<Stack> open;
    for (const Symptom& suspect : suspects) {
      if (is_open(suspect) && !settled.contains(site_of_leak(suspect))) open.insert(site_of_leak(suspect));
    }
    if (!open.empty()) {
      // The plainest case affords the most calls.
      Case plain = parse_case(c.target.text() + " ranks=2");
      plain.words = c.words;
      probe(plain, how, false, observe, open, settled);
      probe(c, how, true, observe, open, settled);
    }
    for (Symptom suspect : suspects) {
      const auto length = settled.find(site_of_leak(suspect));
      if (!is_open(suspect) || length == settled.end() || length->second == 0) continue;
      suspect.retention = how;
      suspect.details.push_back(fmt::format("it was still growing after {} {}", length->second,
                                            how == Retention::more_after_calls ? "calls" : "communicators"));
      symptoms.push_back(std::move(suspect));
    }
  }
}

}  // namespace collcheck
