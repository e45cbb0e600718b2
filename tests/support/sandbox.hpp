// A directory to work in, and the program to run there.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "driver/system/installation.hpp"

namespace collcheck::test {

// The scalar fields of a JSON object, as text.
using Fields = std::map<std::string, std::string>;

struct Outcome {
  int status = 0;
  std::string output;  // standard output and standard error

  // From --json.
  std::string json;
  std::vector<Fields> targets;
  std::vector<Fields> findings;
  std::vector<Fields> causes;

  [[nodiscard]] std::set<std::string> kinds() const;
};

class Sandbox : public testing::Test {
 protected:
  [[nodiscard]] const std::filesystem::path& directory() const { return directory_.path(); }

  // Returns `name`.
  std::string write(const std::string& name, const std::string& content);
  std::string read(const std::string& name);

  // Runs in the directory.
  Outcome execute(const std::vector<std::string>& command);

  // Adds --json to every command that takes it, and reads the report. Likewise --verbose, unless that is turned off.
  Outcome collcheck(std::vector<std::string> arguments);

  bool is_verbose = true;

 private:
  TemporaryDirectory directory_;
};

}  // namespace collcheck::test
