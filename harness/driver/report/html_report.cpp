

#include "common/basics/text.hpp"
#include "driver/report/html_assets.hpp"
#include "driver/report/markup.hpp"
#include "driver/report/reports.hpp"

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

// All but its first lines is folded, so that the causes start on the first screen.
void add_page_header(pugi::xml_node page, const Results& results, const std::set<Kind>& kinds) {
  const pugi::xml_node header = add_element(page, "header");
  const std::vector<std::string> lines = summary_lines(results, Detail::full);
  add_element(header, "h1", {}, "collcheck: " + lines.back());
  const pugi::xml_node notes = add_element(header, "details");
  add_element(notes, "summary", {{"class", "dim"}}, lines.front() + " What was not checked, and other notes");
  add_element(notes, "pre", {}, fmt::to_string(fmt::join(lines.begin() + 1, lines.end() - 1, "\n")));
  if (const std::vector<std::string> shortfalls = results.shortfalls(); !shortfalls.empty())
    add_element(header, "p", {}, shortfalls.front());
  add_filter(header, kinds);
}

void add_map_row(pugi::xml_node group, const Results& results, const Tally& tally, const std::set<Kind>& kinds) {
  const std::vector<const Finding*> findings = results.findings_of(tally.target);
  const std::string address = "#words=" + percent_encoded(tally.target.text());
  const pugi::xml_node row = add_element(group, "tr", {{"data-target", tally.target.text()}});
  add_element(add_element(row, "th", {{"scope", "row"}}), "a",
              {{"href", address}, {"title", tally.target.text() + "\n" + target_summary(results, tally)}},
              tally.target.algorithm);
  const bool is_clean = findings.empty() && tally.is_whole() && tally.failed == 0;
  std::string counts =
      fmt::format("{} passed, {} failed, {} unsupported", tally.passed, tally.failed, tally.unsupported());
  for (const auto& [refusal, times] : tally.refusals) counts += fmt::format("\n{} × {}", times, refusal.why);
  for (const std::string& doubt : tally.doubts) counts += "\n" + doubt;
  add_element(row, "td", {{"class", is_clean ? "cases clean" : "cases"}, {"title", counts}},
              tally.checked() == 0 ? "none" : fmt::format("{}{}", is_clean ? "✓ " : "", tally.checked()));
  for (const Kind kind : kinds) {
    std::multiset<std::string> states;
    for (const Finding* finding : findings) {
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
  for (const Tally& tally : tallies_with_bindings(results)) {
    const std::string name = fmt::format("{}/{}", tally.target.family->name, tally.target.operation.name());
    pugi::xml_node& group = groups[name];
    if (!group) {
      group = add_element(table, "tbody");
      add_element(add_element(group, "tr"), "th", {{"colspan", kinds.size() + 2}}, name);
    }
    add_map_row(group, results, tally, kinds);
  }
}

void add_finding(pugi::xml_node list, const Results& results, const Finding& finding) {
  const std::string& kind = name_of(finding.kind());
  std::string text = finding_text(results, finding) + "  site: " + finding.fault.signature.site.text();
  if (finding.suppression) {
    const Suppression& known = results.suppressions[*finding.suppression].entry;
    text += fmt::format("\n  known from {}: {}", known.origin, known.reason);
  }
  add_element(list, "pre",
              {{"data-target", finding.c.target.text()}, {"data-kind", kind}, {"data-state", state_of(finding)}}, text);
}

void add_cause(pugi::xml_node list, const Results& results, const Cause& cause, std::size_t most_messages) {
  const Finding& lead = results.lead_of(cause);
  const pugi::xml_node section = add_element(list, "section", {{"id", "cause-" + cause.id}});
  const pugi::xml_node title = add_element(section, "h2");
  add_element(title, "span", {{"class", "badge " + state_of(lead)}},
              (lead.is_new() ? "" : "known: ") + name_of(lead.kind()));
  add_element(title, "span", {}, lead.c.target.text());
  add_element(title, "small", {{"class", "dim"}}, cause_facts(results, cause));
  std::vector<std::string> lines = account_of(lead, cause.location, Detail::brief);
  append(lines, needs_lines(cause.needs, Detail::brief));
  const pugi::xml_node words = add_element(section, "div");
  add_element(words, "pre", {}, fmt::to_string(fmt::join(lines, "\n")));
  add_element(words, "code", {}, results.replay_command(lead));
  add_trace_picture(section, lead, most_messages);
  const pugi::xml_node findings = add_element(section, "details");
  lines = other_showings(results, cause);
  lines.insert(lines.begin(), plural(std::ssize(cause.findings), "finding"));
  add_element(findings, "summary", {{"class", "dim"}}, fmt::to_string(fmt::join(lines, "; ")));
  for (const std::size_t index : cause.findings) add_finding(findings, results, results.findings[index]);
}

// Each file's text, folded, with the lines marked that no case has reached.
void add_sources(pugi::xml_node parent, const Coverage& coverage) {
  for (const auto& [file, lines] : coverage.files) {
    const Coverage own{{{file, lines}}};
    const pugi::xml_node fold = add_element(parent, "details");
    add_element(
        fold, "summary", {},
        fmt::format("{}: {} of {} reached", file, own.lines(Coverage::Reach::by_cases), plural(own.lines(), "line")));
    const pugi::xml_node source = add_element(fold, "pre");
    const std::string text = read_bytes(file).value_or("");
    for (int number = 0; const std::string_view line : split(text, '\n')) {
      const auto found = lines.find(++number);
      const std::string shown = fmt::format("{:5} {}\n", number, line);
      if (found == lines.end() || found->second == Coverage::Reach::by_cases) {
        add_element(source, "span", {}, shown);
      } else if (found->second == Coverage::Reach::none) {
        add_element(source, "span", {{"class", "new"}, {"title", "not reached"}}, shown);
      } else {
        add_element(source, "span", {{"class", "known"}, {"title", "reached only after a failure"}}, shown);
      }
    }
  }
}

void add_cause_list(pugi::xml_node page, const Results& results) {
  const pugi::xml_node list = add_element(page, "main");
  if (results.findings.empty()) add_element(list, "p", {}, "No findings.");
  const std::size_t most_messages =
      std::clamp(messages_a_page / (results.causes.size() + 1), fewest_messages_a_picture, most_messages_a_picture);
  for (const Cause& cause : results.causes) add_cause(list, results, cause, most_messages);
  add_sources(list, results.coverage());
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
