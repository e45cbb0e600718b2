#include <fmt/core.h>

#include "driver/paths/paths.hpp"

namespace collcheck {
namespace {

bool allocates_or_frees(const std::string& callee) {
  static const std::set<std::string> callees = {"tmp_buffer",    "malloc",         "calloc",        "realloc",
                                                "aligned_alloc", "posix_memalign", "memalign",      "strdup",
                                                "new",           "new[]",          "MPI_Alloc_mem", "free_tmp_buffer",
                                                "free",          "delete",         "delete[]",      "MPI_Free_mem"};
  return callees.contains(callee);
}

std::string located(const std::vector<Frame>& frames) {
  return frames.size() == 1 || frames[1].is_generated
             ? frames.front().location()
             : fmt::format("{}, from {}", frames[0].location(), frames[1].location());
}

// Those that allocate or free, or call one that does.
std::set<std::uint64_t> holders_among(const CodeFile& file, const std::vector<const CodeFile::Function*>& functions) {
  std::set<std::uint64_t> starts;
  std::set<std::string> symbols;
  const auto may_hold = [&](const CodeFile::CallSite& call) {
    return starts.contains(call.target) || symbols.contains(call.symbol) ||
           allocates_or_frees(callee_label(file, call));
  };
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const CodeFile::Function* function : functions) {
      const std::vector<CodeFile::CallSite>& calls = file.calls_in(*function);
      if (starts.contains(function->start) || std::ranges::none_of(calls, may_hold)) continue;
      starts.insert(function->start);
      symbols.insert(function->symbol);
      has_grown = true;
    }
  }
  return starts;
}

}  // namespace

void SiteTable::add(const Case& c, const Verdict& verdict) {
  const bool has_pools = target_.name.family->is_real_library;
  branches_.insert(verdict.trace.branches.begin(), verdict.trace.branches.end());
  std::set<Count*> touched;
  for (const TracedBlock& block : verdict.trace.blocks) {
    // After an injected failure, peers are left waiting with their blocks. A real library's pool may grow at any time.
    const bool is_stranded = block.freed_step < 0 && (c.fail || (has_pools && verdict.passed()));
    if (block.allocated.empty() || block.rank < 0 || is_stranded) continue;
    Count& count = counts_[{block.allocated,
                            block.freed_step < 0  ? Stack()
                            : block.freed.empty() ? Stack(1)
                                                  : block.freed,
                            role_of(c, block.rank)}];
    if (touched.insert(&count).second && (count.blocks == 0 || is_smaller(c, count.example))) count.example = c;
    ++count.blocks;
  }
}

std::vector<Case> SiteTable::examples() const {
  std::vector<Case> cases;
  for (const auto& [key, count] : counts_) {
    if (!contains(cases, count.example)) cases.push_back(count.example);
  }
  return cases;
}

std::vector<AllocationPaths> SiteTable::allocations(Symbolizer& symbolizer) const {
  const bool is_stock = !target_.name.family->is_loaded();
  std::map<std::string, AllocationPaths> by_site;
  for (const auto& [key, count] : counts_) {
    const auto& [allocated, freed, role] = key;
    std::vector<Frame> origin = symbolizer.frames(allocated);
    // In a stripped library that is the growth of a std::vector, with a caller for every push_back.
    if (is_stock && origin.front().callee == "new") origin.resize(1);

    const std::string site = Site::at(origin, true, is_stock).text();
    AllocationPaths& paths = by_site.try_emplace(site, AllocationPaths{site, located(origin), {}}).first->second;
    Pairing pairing{"", "", role, 0, count.example};
    if (!freed.empty() && freed.front().module.empty()) {
      pairing.free_site = pairing.free_location = "the end of a library function";
    } else if (!freed.empty()) {
      const std::vector<Frame> end = symbolizer.frames(freed);
      pairing.free_site = Site::at(end, false, is_stock).text();
      pairing.free_location = end.front().location();
    }
    auto same = std::ranges::find_if(paths.pairings, [&](const Pairing& other) {
      return other.free_location == pairing.free_location && other.role == pairing.role;
    });
    if (same == paths.pairings.end()) same = paths.pairings.insert(same, pairing);
    if (is_smaller(count.example, same->example)) same->example = count.example;
    same->blocks += count.blocks;
  }
  return transformed(by_site, [](const auto& of_site) { return of_site.second; });
}

std::vector<std::string> SiteTable::unreached(Symbolizer& symbolizer) const {
  std::set<std::uint64_t> reached;
  for (const auto& [key, count] : counts_) {
    for (const Stack* stack : {&std::get<0>(key), &std::get<1>(key)}) {
      if (!stack->empty()) reached.insert(stack->front().offset);
    }
  }
  const CodeFile& file = symbolizer.file(target_.code.library);
  auto functions = functions_reached_from(target_.code.library, target_.code.symbol, symbolizer);
  // One clean-up function serves all targets of a library, also those that keep nothing.
  const auto cleaning = functions_reached_from(target_.code.library, target_.code.cleanup, symbolizer);
  const auto has_freed = [&](std::uint64_t site) { return contains(cleaning, file.function_at(site)); };
  if (std::ranges::any_of(reached, has_freed))
    append(functions, filtered(cleaning, [&](const auto* function) { return !contains(functions, function); }));
  std::vector<std::string> missed;
  std::set<std::string> lines;
  const auto note = [&](std::uint64_t address, bool is_branch) {
    const Frame& frame = symbolizer.frame({target_.code.library, address});
    if (!frame.is_plumbing && (lines.insert(frame.location()).second || !is_branch))
      missed.push_back(fmt::format("{} {}", is_branch ? "a branch" : frame.callee, frame.phrase()));
  };
  const std::set<std::uint64_t> holders = holders_among(file, functions);
  for (const CodeFile::Function* function : functions) {
    for (const CodeFile::CallSite& call : file.calls_in(*function)) {
      if (!reached.contains(call.return_address) && allocates_or_frees(callee_label(file, call)))
        note(call.return_address, false);
    }
    if (!holders.contains(function->start)) continue;
    // A branch that ends the program loses nothing, and what only an exception reaches is the compiler's own clean-up.
    for (bool was_untaken = false;
         const Branch& branch : branches_of({target_.code.library, function->start + 1}, symbolizer)) {
      if (!branch.is_ordinary) continue;
      const bool is_untaken = !branches_.contains(branch.site) && !branch.is_fatal;
      // The first of several in a row stands for them.
      if (!std::exchange(was_untaken, is_untaken) && is_untaken) note(branch.site, true);
    }
  }
  return missed;
}

}  // namespace collcheck
