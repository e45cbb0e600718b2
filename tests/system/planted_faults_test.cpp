// The tester is tested: each fault in cases/faults/ is applied to a copy of colls/, and must be found.
// A fault is tried on one of five seeds, or on all of them if COLLCHECK_ALL_SEEDS is set.
#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "common/basics/random.hpp"
#include "common/basics/text.hpp"
#include "common/model/observation.hpp"
#include "support/sandbox.hpp"

namespace collcheck::test {
namespace {

struct SourceEdit {
  std::string file;
  std::string removed;
  std::string added;
};

// docs/architecture.md describes the file.
struct FaultFile {
  Fields fields;
  std::vector<SourceEdit> edits;

  explicit FaultFile(const std::string& name) {
    std::istringstream lines(read_text_file(data_path("cases/faults") / (name + ".fault")));
    for (std::string line; std::getline(lines, line);) {
      if (line.empty() || line.starts_with('#')) continue;
      if (line.starts_with('-') || line.starts_with('+')) {
        SourceEdit& edit = edits.at(edits.size() - 1);
        (line.front() == '-' ? edit.removed : edit.added) += line.substr(1) + "\n";
        continue;
      }
      const std::string key = line.substr(0, line.find(':'));
      fields[key] = trim(line.substr(key.size() + 1));
      if (key == "file") edits.push_back({fields[key], "", ""});
    }
  }
};

std::vector<std::string> fault_names() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(data_path("cases/faults")))
    names.push_back(file.path().stem());
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<int> seeds_for(const std::string& name) {
  if (std::getenv("COLLCHECK_ALL_SEEDS") != nullptr) return {1, 2, 3, 4, 5};
  return {1 + static_cast<int>(stable_hash(name) % 5)};
}

class PlantedFault : public Sandbox, public testing::WithParamInterface<std::string> {
 protected:
  void plant(const FaultFile& fault) {
    std::filesystem::copy(data_path("colls"), directory() / "colls", std::filesystem::copy_options::recursive);
    for (const SourceEdit& edit : fault.edits) {
      std::string code = "\n" + read("colls/" + edit.file);
      const std::size_t at = code.find("\n" + edit.removed);
      ASSERT_NE(at, std::string::npos) << edit.file << " lacks\n" << edit.removed;
      ASSERT_EQ(at, code.rfind("\n" + edit.removed)) << edit.file << " repeats\n" << edit.removed;
      write("colls/" + edit.file, code.replace(at + 1, edit.removed.size(), edit.added).substr(1));
    }
  }
};

TEST_P(PlantedFault, IsFoundWithItsKind) {
  const FaultFile fault(GetParam());
  ASSERT_NO_FATAL_FAILURE(plant(fault));
  for (const int seed : seeds_for(GetParam())) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const auto check = [&](const std::string& command) {
      std::vector<std::string> arguments = {command,  fault.fields.at("target"), "--colls", "colls", "-j", "1",
                                            "--seed", std::to_string(seed)};
      // Each case is run again for every failure that can be injected, so large ones are dear.
      if (command == "paths")
        arguments.insert(arguments.end(), {"--cases", "60", "--set", "ranks=1..6", "--set", "count=0..3000"});
      // One short of the default leaves out the edges, which would take most of the time.
      if (command == "run" && std::getenv("COLLCHECK_ALL_SEEDS") == nullptr)
        arguments.insert(arguments.end(), {"--cases", command == fault.fields.at("command") ? "499" : "60"});
      return collcheck(arguments);
    };
    const Outcome outcome = check(fault.fields.at("command"));
    EXPECT_EQ(outcome.status, 1) << outcome.output;
    const std::string& kind = fault.fields.at("kind");
    EXPECT_TRUE(kind == "any" || outcome.kinds().contains(kind)) << outcome.output;
    EXPECT_EQ(std::to_string(outcome.causes.size()), fault.fields.contains("causes") ? fault.fields.at("causes") : "1")
        << outcome.output;
    if (fault.fields.at("command") == "run") continue;
    const Outcome plain = check("run");
    EXPECT_EQ(plain.status, 0) << plain.output;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, PlantedFault, testing::ValuesIn(fault_names()),
                         [](const auto& name) { return name.param; });

TEST(PlantedFaults, CoverEveryKindOfBlockingCallsTwice) {
  std::multiset<std::string> kinds;
  for (const std::string& name : fault_names()) kinds.insert(FaultFile(name).fields.at("kind"));
  for (const std::string& kind : kind_names()) {
    // No bundled algorithm is nonblocking, so there is none to plant this in. promises_test.cpp has its faults.
    if (kind == name_of(Kind::not_local)) continue;
    EXPECT_GE(kinds.count(kind), 2) << kind;
  }
}

}  // namespace
}  // namespace collcheck::test
