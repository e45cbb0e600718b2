// The results in each format.
#pragma once

#include <string>
#include <vector>

#include "driver/results/results.hpp"
#include "driver/run/target.hpp"

namespace collcheck {

enum class Detail { brief, full };

// The new causes, or with `show_known` all, and then the summary.
std::string text_report(const Results& results, bool show_known, Detail detail);
std::string json_report(const Results& results);
std::string junit_report(const Results& results);
std::string html_report(const Results& results);
std::string sarif_report(const Results& results);
std::string lcov_report(const Results& results);

// For `list`, a line a target. With `show_known`, each known fault follows on a line of its own.
std::string target_list_text(const Results& results, const std::vector<Target>& targets, bool show_known);
std::string json_target_list(const Results& results, const std::vector<Target>& targets);

// The finding's message and steps, with the source lines that matter, and what its case printed. `location` is that of
// its cause.
std::vector<std::string> account_of(const Finding& finding, const std::string& location, Detail detail);

// "needs: a count of 0", and then "or: ..." for each alternative. In brief, only what is special and can be taken in.
std::vector<std::string> needs_lines(const std::vector<Conditions>& needs, Detail detail);

// "on plain ints; 412 of 3412 cases"
std::string cause_facts(const Results& results, const Cause& cause);

// Its other kinds, places and targets, a line each.
std::vector<std::string> other_showings(const Results& results, const Cause& cause);

// All of one finding, as the text report would have it.
std::string finding_text(const Results& results, const Finding& finding);

// Of the targets that were run, and then of any binding that was found at fault in front of one.
std::vector<Tally> tallies_with_bindings(const Results& results);

// "clean, apart from a type with gaps". Empty if the run cannot say.
std::string target_summary(const Results& results, const Tally& tally);

// Why `paths` cannot say that every way out was taken, and every block freed on each. Empty if it can.
std::string why_unverified(const Results& results, const TargetPaths& paths);

// The ways of the entries that name the target, each with its entry's reason.
std::vector<std::pair<Way, std::string>> known_faults_of(const Results& results, const TargetName& target);

// "2 crash, 1 leak"
std::string kinds_text(const std::vector<Kind>& kinds);

// The first line says what was run, and the last is the verdict, which agrees with the exit status.
std::vector<std::string> summary_lines(const Results& results, Detail detail);

}  // namespace collcheck
