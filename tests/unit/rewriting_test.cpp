#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "driver/suppress/suppressions.hpp"
#include "support/suppression_text.hpp"

namespace collcheck {
namespace {

Suppression entry_of_run(const std::string& line) {
  Suppression entry = parse_suppressions(line, "").at(0);
  entry.origin.clear();
  return entry;
}

TEST(Rewriting, KeepsEveryByteOfWhatItDoesNotChange) {
  const std::string head = "\xEF\xBB\xBF# mine\r\n\r\nFORMAT\t";
  const std::string entries =
      " # old\r\nuser/scan/z\tleak  f   # why\r\n\r\n# next\r\nuser/bcast/a leak g ranks>=2 # so";
  const std::string text = head + "1" + entries;
  EXPECT_EQ(rewritten_suppressions(text, "", {{{entry_of_run("user/bcast/a leak g ranks>=2 gaps=yes # new")}}}, {}),
            text);
  EXPECT_EQ(rewritten_suppressions(text, "", {{{entry_of_run("user/bcast/a leak g unsteady # new")}}}, {}),
            head + "4" + entries + "\r\nuser/bcast/a leak g unsteady  # new\r\n");
}

TEST(Rewriting, AMergedEntryTakesTheFirstPlaceAndKeepsTheOtherReason) {
  const std::string first = "user/bcast/a leak f # one\n";
  const std::string second = "user/bcast/b leak f # two\n";
  const SuppressionChanges changes{
      {{entry_of_run("user/bcast/a,b leak f # one"), {entry_of_run(first), entry_of_run(second)}}}};
  EXPECT_EQ(rewritten_suppressions("# top\n" + first + "# middle\n" + second, "", changes, {}),
            "format 4\n# top\n# also: two\nuser/bcast/a,b leak f  # one\n# middle\n");
}

TEST(Rewriting, EachEntryStaysUnderTheBuildThatItWasRecordedOn) {
  const std::string text = "library-build aa\nsimgrid/bcast/a leak f # one\nsimgrid/bcast/c leak f # two\n";
  const SuppressionChanges changes{{{entry_of_run("simgrid/bcast/b leak f # new")}}};
  EXPECT_EQ(rewritten_suppressions(text, "", changes, {{&simulator, "bb"}}),
            "format 4\n" + text + "library-build bb\nsimgrid/bcast/b leak f  # new\n");
  EXPECT_THAT(rewritten_suppressions(text, "", changes, {{&simulator, "aa"}}),
              testing::HasSubstr("# one\nsimgrid/bcast/b leak f  # new\nsimgrid/bcast/c"));
}

}  // namespace
}  // namespace collcheck
