#include "driver/report/reports.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/basics/text.hpp"
#include "driver/report/cause_words.hpp"
#include "driver/report/html_assets.hpp"
#include "driver/report/markup.hpp"
#include "driver/report/trace_picture.hpp"

namespace collcheck {
namespace {

// The pictures share a budget of arrows, so that the page stays small however many findings it has.
constexpr std::size_t messages_a_page = 60'000;
constexpr std::size_t fewest_messages_a_picture = 40;
constexpr std::size_t most_messages_a_picture = 300;

std::string state_of(const Finding& finding) { return finding.is_new() ? "new" : "known"; }

void add_filter(pugi::xml_node header, const std::set<Kind>& kinds) {
  const pugi::xml_node form = add_element(header, "form");
  add_element(form, "input",
              {{"name", "words"},
               {"type", "search"},
               {"aria-label", "Filter"},
               {"placeholder", "Filter by target, site, trigger or message"}});
  const pugi::xml_node by_kind = add_element(form, "select", {{"name", "kind"}, {"aria-label", "Kind"}});
  add_element(by_kind, "option", {{"value", ""}}, "all kinds");
  for (const Kind kind : kinds) add_element(by_kind, "option", {}, name_of(kind));
  const pugi::xml_node by_state = add_element(form, "select", {{"name", "state"}, {"aria-label", "New or known"}});
  add_element(by_state, "option", {{"value", ""}}, "new and known");
  for (const char* state : {"new", "known"}) add_element(by_state, "option", {}, state);
  add_element(form, "button", {{"type", "reset"}}, "Show all");
  add_element(form, "output", {{"name", "shown"}, {"class", "dim"}});
}

void add_page_header(pugi::xml_node page, const Results& results, const std::set<Kind>& kinds) {
  const auto new_causes = std::ranges::count_if(results.causes, &Cause::is_new);
  const auto new_findings = std::ranges::count_if(results.findings, &Finding::is_new);
  std::int64_t cases = 0;
  for (const Tally& tally : results.targets) cases += tally.cases();
  const pugi::xml_node header = add_element(page, "header");
  add_element(header, "h1", {},
              fmt::format("collcheck: {}, seen as {}; {} known{}", plural(new_causes, "new cause"),
                          plural(new_findings, "finding"), std::ssize(results.causes) - new_causes,
                          results.interrupted            ? " (interrupted)"
                          : results.shortfalls().empty() ? ""
                                                         : " (not all was checked)"));
  add_element(
      header, "p", {{"class", "dim"}},
      fmt::format("{}: {} on {} in {:.1f} s, seed {}. Library: {}", results.command, plural(cases, "case"),
                  plural(std::ssize(results.targets), "target"), results.seconds, results.seed, results.library));
  for (const std::string& shortfall : results.shortfalls()) add_element(header, "p", {}, shortfall);
  for (const std::string& remark : results.remarks) add_element(header, "p", {{"class", "dim"}}, "Note: " + remark);
  for (const std::string& gap : results.not_checked)
    add_element(header, "p", {{"class", "dim"}}, "Not checked: " + gap);
  add_filter(header, kinds);
}

std::string filter_address(const TargetName& target) {
  std::string address = "#words=";
  for (const unsigned char letter : target.text()) {
    const bool is_plain = std::isalnum(letter) != 0 || letter == '/' || letter == '_';
    address += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return address;
}

void add_map_row(pugi::xml_node group, const TargetFindings& target, const std::string& summary,
                 const std::set<Kind>& kinds) {
  const Tally& tally = target.tally;
  const std::string address = filter_address(tally.target);
  const pugi::xml_node row = add_element(group, "tr", {{"data-target", tally.target.text()}});
  add_element(add_element(row, "th", {{"scope", "row"}}), "a",
              {{"href", address}, {"title", tally.target.text() + "\n" + summary}}, tally.target.algorithm);
  const std::int64_t checked = tally.passed + tally.failed;
  const bool is_clean = target.findings.empty() && tally.is_whole() && tally.failed == 0;
  std::string counts =
      fmt::format("{} passed, {} failed, {} unsupported", tally.passed, tally.failed, tally.unsupported());
  for (const auto& [refusal, times] : tally.refusals) counts += fmt::format("\n{} × {}", times, refusal.why);
  for (const std::string& doubt : tally.doubts) counts += "\n" + doubt;
  add_element(row, "td", {{"class", is_clean ? "cases clean" : "cases"}, {"title", counts}},
              checked == 0 ? "none" : fmt::format("{}{}", is_clean ? "✓ " : "", checked));
  for (const Kind kind : kinds) {
    std::multiset<std::string> states;
    for (const Finding* finding : target.findings) {
      if (finding->kind() == kind) states.insert(state_of(*finding));
    }
    if (states.empty()) {
      add_element(row, "td");
      continue;
    }
    const std::string title =
        fmt::format("{}: {} new, {} known", name_of(kind), states.count("new"), states.count("known"));
    add_element(add_element(row, "td", {{"class", states.contains("new") ? "new" : *states.begin()}}), "a",
                {{"href", address + "&kind=" + name_of(kind)}, {"title", title}}, std::to_string(states.size()));
  }
}

void add_map(pugi::xml_node page, const Results& results, const std::set<Kind>& kinds) {
  const pugi::xml_node table = add_element(add_element(page, "nav"), "table");
  const pugi::xml_node heads = add_element(add_element(table, "thead"), "tr");
  const pugi::xml_node legend = add_element(heads, "th");
  for (const char* state : {"new", "known"})
    add_element(legend, "b", {{"class", fmt::format("badge {}", state)}}, state);
  add_element(add_element(heads, "th"), "span", {}, "cases checked");
  for (const Kind kind : kinds)
    add_element(add_element(heads, "th", {{"scope", "col"}, {"title", row_of(kind).meaning}}), "span", {},
                name_of(kind));
  std::map<std::string, pugi::xml_node> groups;
  for (const TargetFindings& target : findings_by_target(results)) {
    const std::string name =
        fmt::format("{}/{}", target.tally.target.family->name, target.tally.target.operation.name());
    pugi::xml_node& group = groups[name];
    if (!group) {
      group = add_element(table, "tbody");
      add_element(add_element(group, "tr"), "th", {{"colspan", kinds.size() + 2}}, name);
    }
    add_map_row(group, target, target_summary(results, target), kinds);
  }
}

void add_facts(pugi::xml_node entry, const Results& results, const Finding& finding) {
  const pugi::xml_node facts = add_element(entry, "dl");
  const auto add = [&](const char* term, const std::string& text) {
    if (text.empty()) return;
    add_element(facts, "dt", {}, term);
    add_element(facts, "dd", {}, text);
  };
  const std::vector<std::string> lines = account_of(finding, finding.fault.location);
  add("Details", fmt::to_string(fmt::join(lines.begin() + 1, lines.end(), "\n")));
  add("Site", finding.fault.signature.site.text());
  add("Trigger", finding.needs       ? conditions_phrase(*finding.needs)
                 : finding.confirmed ? "the case below, as it was given"
                                     : "unknown: the run ended before this was confirmed and shrunk");
  for (const Trigger& other : finding.other_triggers) add("Or", conditions_phrase(other.needs));
  if (finding.out_of > 0) add("Seen", fmt::format("in {} of {}", finding.seen, plural(finding.out_of, "case")));
  if (finding.fault.symptom.detector != Tool::native) add("Reported by", name_of(finding.fault.symptom.detector));
  if (finding.suppression) {
    const Suppression& known = results.suppressions[*finding.suppression].entry;
    add("Known", fmt::format("{}: {}", known.origin, known.reason));
  }
  add_element(facts, "dt", {}, "Replay");
  add_element(add_element(facts, "dd"), "code", {}, results.replay_command(finding));
}

void add_finding(pugi::xml_node cause, const Results& results, const Finding& finding, std::size_t most_messages) {
  const std::string& kind = name_of(finding.kind());
  const std::string state = state_of(finding);
  const pugi::xml_node entry = add_element(
      cause, "details", {{"data-target", finding.c.target.text()}, {"data-kind", kind}, {"data-state", state}});
  const pugi::xml_node summary = add_element(entry, "summary");
  add_element(summary, "span", {{"class", "badge " + state}},
              finding.is_new() ? kind : fmt::format("{}: {}", state, kind));
  add_element(summary, "b", {}, finding.c.target.text());
  add_element(summary, "span", {{"class", "dim"}}, finding.headline());
  add_facts(entry, results, finding);
  add_trace_picture(entry, finding, most_messages);
}

void add_cause_list(pugi::xml_node page, const Results& results) {
  const pugi::xml_node list = add_element(page, "main");
  if (results.findings.empty()) add_element(list, "p", {}, "No findings.");
  const std::size_t most_messages =
      std::clamp(messages_a_page / (results.findings.size() + 1), fewest_messages_a_picture, most_messages_a_picture);
  for (const Cause& cause : results.causes) {
    const pugi::xml_node section = add_element(list, "section", {{"id", "cause-" + cause.id}});
    add_element(section, "h2", {}, cause_summary(results, cause));
    std::vector<std::string> facts = {cause.location, cause.is_plain ? "on plain arguments" : ""};
    for (const Conditions& needs : cause.needs)
      facts.push_back((&needs == cause.needs.data() ? "needs " : "or ") + conditions_phrase(needs));
    std::erase(facts, "");
    add_element(section, "p", {{"class", "dim"}}, fmt::to_string(fmt::join(facts, "; ")));
    for (const std::size_t index : cause.findings)
      add_finding(section, results, results.findings[index], most_messages);
  }
}

}  // namespace

std::string html_report(const Results& results) {
  std::set<Kind> kinds;
  for (const Finding& finding : results.findings) kinds.insert(finding.kind());
  pugi::xml_document page;
  add_page_header(page, results, kinds);
  add_map(page, results, kinds);
  add_cause_list(page, results);
  const unsigned int as_html = pugi::format_raw | pugi::format_no_declaration | pugi::format_no_empty_element_tags;
  return fmt::format("{}{}{}", html_assets::head, markup_of(page, as_html), html_assets::tail);
}

}  // namespace collcheck
