// What `paths` runs, and what it learns.
#pragma once

#include "driver/search/searches.hpp"

namespace collcheck {

std::unique_ptr<Search> path_search(const SearchPlan& plan, InjectionKinds inject, Symbolizer& symbolizer);

// Which free sites have released the blocks of which allocation sites, gathered from traces.
class SiteTable {
 public:
  explicit SiteTable(const Target& target) : target_(target) {}

  void add(const Case& c, const Verdict& verdict);

  // The smallest case of each pairing so far.
  [[nodiscard]] std::vector<Case> examples() const;

  [[nodiscard]] std::vector<AllocationPaths> allocations(Symbolizer& symbolizer) const;

  // What the target's code could do and no trace has shown: calls that allocate or free, and branches of the functions
  // that lead to such calls. Any of those may be a way out.
  [[nodiscard]] std::vector<std::string> unreached(Symbolizer& symbolizer) const;

 private:
  struct Count {
    std::int64_t blocks = 0;
    Case example;
  };

  const Target& target_;
  std::set<std::uint64_t> branches_;                               // that some rank has taken
  std::map<std::tuple<Stack, Stack, std::string>, Count> counts_;  // by allocation, free and role
};

}  // namespace collcheck
