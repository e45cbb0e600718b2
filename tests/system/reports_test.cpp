// The JUnit and HTML reports. The page's script is tested in headless Chromium.
#include <fmt/core.h>
#include <unistd.h>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "common/keys/keys.hpp"
#include "driver/causes/causes.hpp"
#include "driver/report/reports.hpp"
#include "support/sandbox.hpp"

namespace collcheck::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string hostile_markup = "</script><img src=x onerror=\"document.body.remove()\"> & ]]> ";
const std::string hostile_bytes = hostile_markup + "\x01\xff\xef\xbf\xbf";

Finding made_up_finding(const std::string& line, Kind kind) {
  Finding finding;
  finding.c = parse_case(line);
  finding.fault.signature = {kind, Site::parse("site")};
  finding.fault.symptom = {kind, 0, "goes wrong"};
  return finding;
}

std::string page_of(Results results) {
  Symbolizer symbolizer;
  results.causes = find_causes(results.findings, symbolizer);
  return html_report(results);
}

// A new leak, a known crash, a clean target, and one that refuses everything.
Results sample_results() {
  Results results;
  results.library = results.replay_suffix = hostile_bytes;
  results.findings = {made_up_finding("user/reduce/leaky nodes=0,0,1", Kind::leak),
                      made_up_finding("user/reduce/leaky_too ranks=2", Kind::crash)};
  Finding& leak = results.findings.front();
  leak.fault.symptom.what = hostile_bytes;
  leak.fault.symptom.block = 1;
  leak.trace = {{{1, 0, 4, 3, 4}, {2, 0, 4, 5, -1}}, {{1, 8, "tmp", {}, {}, 1, 6}, {0, 4, "tmp", {}, {}, 2, -1}}};
  results.findings.back().suppression = 0;
  results.suppressions.emplace_back().entry.reason = hostile_bytes;
  results.targets = {{leak.c.target, false, 1, 1},
                     {results.findings.back().c.target, false, 1, 1},
                     {{&family_named("user"), Operation::named("bcast"), hostile_bytes}, false, 2},
                     {TargetName::parse("user/scan/picky"), false, 0, 0, 2, 0, {{outside_contract(hostile_bytes), 2}}}};
  return results;
}

class Reports : public Sandbox {
 protected:
  static std::size_t occurrences(const std::string& text, const std::string& part) {
    std::size_t count = 0;
    for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
    return count;
  }

  std::string text_at(const char* path) { return pugi::xpath_query(path).evaluate_string(document_); }
  void parse(const std::string& xml) { ASSERT_TRUE(document_.load_string(xml.c_str())) << xml; }
  void parse_body_of(const std::string& page) {
    const std::size_t start = page.find("<header");
    parse("<body>" + page.substr(start, page.find("<script>") - start) + "</body>");
  }

  std::string in_browser(const std::string& page, const std::string& filter) {
    std::vector<std::string> command = {"chromium",
                                        "--headless",
                                        "--disable-gpu",
                                        "--disable-quic",
                                        "--no-first-run",
                                        "--disable-background-networking",
                                        "--disable-component-update",
                                        "--disable-sync",
                                        "--user-data-dir=" + (directory() / "profile").string(),
                                        "--dump-dom"};
    if (geteuid() == 0) command.emplace_back("--no-sandbox");
    command.push_back("file://" + (directory() / write("page.html", page)).string() + "#" + filter);
    return execute(command).output;
  }

 private:
  pugi::xml_document document_;
};

TEST_F(Reports, ARunWritesBothFormats) {
  const Outcome outcome = collcheck({"replay", "simgrid/reduce/mvapich2_two_level nodes=0,1 in_place=yes",
                                     "simgrid/bcast/default", "--junit", "junit.xml", "--html", "page.html"});
  ASSERT_EQ(outcome.status, 1) << outcome.output;
  ASSERT_THAT(outcome.findings.at(0).at("replay"), HasSubstr(" replay "));
  parse(read("junit.xml"));
  EXPECT_EQ(text_at("concat(//testsuite/@tests, ' ', //testsuite/@failures, ' ', //failure/@type)"), "2 1 leak");
  EXPECT_THAT(text_at("//failure"), HasSubstr(outcome.findings.at(0).at("replay")));
  parse_body_of(read("page.html"));
  EXPECT_EQ(text_at("//code"), outcome.findings.at(0).at("replay"));
  EXPECT_EQ(text_at("count(//rect[@class='block fault'])"), "1");
  EXPECT_NE(text_at("count(//path[@class='message'])"), "0");
}

TEST_F(Reports, JunitFailsOnlyNewFindingsAndHoldsAnyBytes) {
  const std::string xml = junit_report(sample_results());
  for (const char* illegal : {"\x01", "\xff", "\xef\xbf\xbf", "&#0"}) EXPECT_THAT(xml, Not(HasSubstr(illegal)));
  parse(xml);
  EXPECT_EQ(text_at("concat(/*/@tests, ' ', /*/@failures, ' ', /*/@skipped)"), "4 1 1");
  EXPECT_THAT(text_at("//testcase[@name='user/reduce/leaky']/failure/@message"), HasSubstr(hostile_markup));
  EXPECT_THAT(text_at("//testcase[@name='user/reduce/leaky_too']/system-out"), HasSubstr("(known)"));
}

TEST_F(Reports, SarifHasOnlyNewCausesAndHoldsAnyBytes) {
  Results results = sample_results();
  results.targets.back().named = true;
  results.findings.front().fault.symptom.what += " [a](b) {0}";
  results.causes = {{.source = {"my dir/a#1.c", 7}, .findings = {0}, .is_new = true}, {.findings = {1}}};
  const nlohmann::json run = nlohmann::json::parse(sarif_report(results)).at("runs").at(0);
  ASSERT_EQ(run.at("results").size(), 1U);
  const nlohmann::json& result = run.at("results").at(0);
  EXPECT_THAT(result.at("message").at("text").get<std::string>(),
              testing::AllOf(HasSubstr(hostile_markup), HasSubstr("[a] (b) {{0}}")));
  EXPECT_EQ(result.at("locations").at(0).at("physicalLocation").at("artifactLocation").at("uri"), "my%20dir/a%231.c");
  EXPECT_EQ(run.at("invocations").at(0).at("executionSuccessful"), false);
}

TEST_F(Reports, FurtherPlacesFollowTheFirstAndTheLastIsQuoted) {
  const std::string file = directory() / write("ring.c", "block = malloc(4);\nif (odd) return 0;\n");
  Results results;
  results.findings = {made_up_finding("user/barrier/ring", Kind::leak)};
  results.findings.front().fault.places = {{"allocated", {{.file = file, .line = 1}}},
                                           {"not freed by the return", {{.file = file, .line = 2}}}};
  results.causes = {{.location = file + ":1", .findings = {0}, .is_new = true}};
  EXPECT_THAT(
      text_report(results, false, Detail::brief),
      HasSubstr(fmt::format(
          "  allocated at {0}:1, and not freed by the return at {0}:2:\n        2 | if (odd) return 0;\n", file)));
}

TEST_F(Reports, ABindingThatWasNotAskedForGetsItsOwnTestCase) {
  Results results;
  results.findings = {made_up_finding("simgrid/reduce/binding", Kind::overflow)};
  parse(junit_report(results));
  EXPECT_EQ(text_at("//testcase[failure]/@name"), "simgrid/reduce/binding");
}

TEST_F(Reports, ThePageMapsMarksAndDrawsEachFinding) {
  parse_body_of(page_of(sample_results()));
  EXPECT_EQ(text_at("count(//img)"), "0");
  EXPECT_THAT(text_at("//section[1]/h2"), testing::StartsWith("leakuser/reduce/leaky"));
  EXPECT_THAT(text_at("//section[1]/div/pre"), HasSubstr(hostile_markup));
  EXPECT_THAT(text_at("//section[1]/details[not(@open)]/pre[@data-state='new']"), HasSubstr(hostile_markup));
  EXPECT_THAT(text_at("//header/details[not(@open)]"), HasSubstr("user/scan/picky: nothing checked"));
  EXPECT_EQ(text_at("//tr[td/@class='new']/@data-target"), "user/reduce/leaky");
  EXPECT_EQ(text_at("//tr[td/@class='known']/@data-target"), "user/reduce/leaky_too");
  EXPECT_EQ(text_at("count(//td[@class='cases clean'])"), "1");
  EXPECT_EQ(text_at("count(//section[1]//rect[@class='node'])"), "2");
  EXPECT_EQ(text_at("count(//section[2]//text[starts-with(., 'node')])"), "0");
  EXPECT_EQ(text_at("count(//section[1]//path[@class='message lost'])"), "1");
  EXPECT_EQ(text_at("//text[@class='small fault']"), "4 B tmp, kept");
  EXPECT_EQ(text_at("count(//section[2]//path[starts-with(@class, 'rank')])"), "2") << "ranks without a trace";
}

TEST_F(Reports, ALargeTraceIsCutDownToWhatIsNearTheFault) {
  Results results;
  Finding& finding = results.findings.emplace_back(made_up_finding("user/alltoall/big ranks=500", Kind::overflow));
  for (int step = 0; step < 100'000; ++step) {
    finding.trace.messages.push_back({step % 500, step / 200, 8, step, step + 1});
    finding.trace.blocks.push_back({step % 500, step, "tmp", {}, {}, step, step + 1});
  }
  finding.fault.symptom.rank = 499;
  finding.fault.symptom.block = 99'999;
  const std::string page = page_of(results);
  EXPECT_LT(page.size(), 100'000U);
  parse_body_of(page);
  EXPECT_EQ(text_at("//text[@class='small fault']"), "99999 B tmp");
  EXPECT_THAT(text_at("//figcaption"), HasSubstr("32 of 500 ranks"));
}

TEST_F(Reports, TheFilterWorksInABrowserAmongManyFindings) {
  if (execute({"sh", "-c", "command -v chromium"}).status != 0) GTEST_SKIP() << "chromium is not on PATH";
  Results results = sample_results();
  for (int index = 0; index < 1500; ++index) {
    results.findings.push_back(
        made_up_finding(fmt::format("user/gather/a{} ranks=4", index % 280), index < 280 ? Kind::leak : Kind::hang));
  }
  // a1 is a target's whole name, so a10 and a100 do not match.
  const std::string dom = in_browser(page_of(results), "words=user/gather/a1&kind=hang");
  EXPECT_EQ(occurrences(dom, ">5 of 1502 findings shown<"), 1U);
  EXPECT_EQ(occurrences(dom, " open=\"\""), 1U);
  EXPECT_EQ(occurrences(dom, "data-state=\"new\" hidden=\"\""), 1496U);
}

}  // namespace
}  // namespace collcheck::test
