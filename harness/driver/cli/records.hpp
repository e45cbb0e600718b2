// What a run changes in the files that later runs read. Other runs may change them too in the meantime.
#pragma once

#include "driver/cli/options.hpp"
#include "driver/run/thread_pool.hpp"
#include "driver/suppress/rewriting.hpp"

namespace collcheck {

// In these two, `before` is the file of --write-suppressions as it was before the run.
// The entries that the run has not applied, and whose fault it shows to be gone. Each gets a remark.
std::vector<Suppression> mended_entries(const SuppressionFile& before, const std::vector<Target>& targets,
                                        const ThreadPool& pool, Results& results);

// Adds the user's own entries, the shipped ones that matched, one for each new cause, and the records of passed cases.
void write_suppressions(const Options& options, const SuppressionFile& before, const std::vector<Suppression>& mended,
                        const std::vector<Target>& targets, PassHistory& history, Results& results);

// --drop-unused: takes the unused entries out of the user's files. Each gets a remark.
void drop_unused_entries(Results& results);

// --write-cases: adds each new finding's cases that the file does not have yet.
void add_new_cases(const std::string& path, const Results& results);

}  // namespace collcheck
