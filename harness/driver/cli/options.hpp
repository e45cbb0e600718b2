#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driver/catalog/catalog.hpp"
#include "driver/run/search.hpp"

namespace collcheck {

struct Options {
  std::string program;  // how the user starts collcheck, for the commands that reports print
  std::string command;
  std::vector<std::string> arguments;  // targets, or case lines and files

  Budget budget;
  std::uint64_t seed = 1;
  std::vector<std::string> settings;
  Shard shard;
  std::int64_t repeat = 1;
  bool debug = false;
  int jobs = 0;            // 0: all cores
  std::size_t memory = 0;  // in bytes; 0: by the machine's
  bool exhaustive = false;
  std::string corpus;
  std::set<std::string> inject;  // "alloc" and "mpi", or "none"; empty unless it is given
  Tool tool = Tool::native;
  const EngineRow* engine = nullptr;  // unless it is given
  std::string launcher;
  std::string only_changed;
  std::vector<std::string> deciding_words;  // the given options that may change a verdict on the same code

  UserCode user;
  Project project;  // what `user` and the project file say

  std::vector<std::string> suppression_files;
  bool no_suppressions = false;
  bool fail_on_unused = false;
  bool drop_unused = false;
  bool show_known = false;
  bool verbose = false;
  bool regroup = false;

  std::string output;
  std::string json;
  std::string junit;
  std::string html;
  std::string sarif;
  std::string lcov;
  std::string write_suppressions;
  std::string write_cases;

  [[nodiscard]] const EngineRow& engine_of_loaded_code() const { return engine != nullptr ? *engine : *project.engine; }
};

// Nothing if the user only asked for help or the version. Throws InputError.
std::optional<Options> parse_options(int argc, const char* const* argv);

}  // namespace collcheck
