// What this process may have of cores, memory, addresses, files, processes and TMPDIR, and how much work fits into
// that.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "common/model/tool.hpp"

namespace collcheck {

// Before anything is started. Throws HarnessError, naming the limit, if not even one job fits. A `memory` of 0 stands
// for the default.
void claim_resources(std::size_t memory, Tool tool);

// By their numbers.
std::vector<int> usable_cores();

// How many of them the quota of a control group lets the run keep busy.
int core_count();
int cores_within_quota(const std::vector<std::filesystem::path>& control_groups, int cores);

// In bytes, for all child processes together.
std::size_t memory_limit();

// "... takes more than the limit on memory ..."
std::string past_memory_limit(const std::string& who);

struct JobCount {
  int jobs;
  std::string limit;  // the name of the one that has made them fewer, if any
};

// No more than fit. Each then has an equal share.
JobCount share_among_jobs(int wanted, bool starts_real_ranks);

// Why one job cannot have so many real ranks on this machine; empty if it can.
std::string obstacle_to_ranks(int ranks, int nodes, int tmpdir_mib);

}  // namespace collcheck
