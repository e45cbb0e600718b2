// What a run adds to its results and to stored files, once its cases are over.
#pragma once

#include "driver/cli/options.hpp"
#include "driver/run/checker.hpp"
#include "driver/suppress/suppressions.hpp"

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

// What a report says besides its findings.

// Notes what this command cannot see in these targets, however many of its cases pass.
void note_blind_spots(const Options& options, const std::vector<Target>& targets, Results& results);

// How to declare the limits of the user's code that look designed. The last remark is a block to paste.
void add_restriction_hints(const Project& project, Results& results);

}  // namespace collcheck
