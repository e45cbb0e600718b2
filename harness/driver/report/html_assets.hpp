// The fixed parts of the HTML report. Without the script, the page is whole but cannot be filtered.
#pragma once

#include <string_view>

namespace collcheck::html_assets {

inline constexpr std::string_view head = R"html(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>collcheck report</title>
<style>
:root { color-scheme: light dark; --ink: #1c2430; --dim: #5d6878; --paper: #fff; --shade: #f1f3f6; --line: #d3d9e1;
  --new: #c42b1c; --known: #f6dfa4; --good: #1d7a3d; --message: #2563c9; --block: #62b5a2; }
@media (prefers-color-scheme: dark) { :root { --ink: #e3e8ef; --dim: #9aa6b6; --paper: #14181e; --shade: #1f252e;
  --line: #39424f; --new: #f2685a; --known: #65511b; --good: #5cc580; --message: #78aaff; } }
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; height: 100vh; display: grid; grid-template: auto 1fr / auto 1fr; color: var(--ink);
  background: var(--paper); font: 14px/1.45 system-ui, sans-serif; }
header { grid-column: 1 / -1; padding: 12px 20px; border-bottom: 1px solid var(--line); overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 18px; }
p { margin: 3px 0; }
form { display: flex; flex-wrap: wrap; gap: 8px; align-items: center; margin-top: 8px; }
input, select, button { font: inherit; padding: 3px 8px; }
input { width: min(26em, 100%); }
.dim, figcaption { color: var(--dim); }
nav, main { overflow: auto; min-height: 0; }
nav { border-right: 1px solid var(--line); max-width: 45vw; padding: 0 12px 12px; }
table { border-spacing: 2px 1px; font-size: 12px; }
thead { position: sticky; top: 0; background: var(--paper); }
thead th { vertical-align: bottom; padding: 8px 0 4px; font-weight: normal; }
thead span { writing-mode: vertical-rl; rotate: 180deg; white-space: nowrap; }
tbody th { text-align: left; font-weight: normal; max-width: 17em; overflow: hidden; text-overflow: ellipsis; }
tbody th[colspan] { font-weight: bold; padding-top: 8px; }
td { min-width: 22px; text-align: center; background: var(--shade); border-radius: 3px; }
td.cases { background: none; color: var(--dim); text-align: right; padding: 0 4px; white-space: nowrap; }
td.clean { color: var(--good); }
tbody tr:hover th { background: var(--shade); }
nav a { display: block; color: inherit; text-decoration: none; }
.new { background: var(--new); color: var(--paper); }
.known { background: var(--known); }
main { padding: 8px 20px; }
section { display: flex; flex-wrap: wrap; gap: 4px 20px; align-items: start; padding: 10px 0; overflow-wrap: anywhere;
  border-bottom: 1px solid var(--line); content-visibility: auto; contain-intrinsic-size: auto 240px; }
h2, section details { flex: 0 0 100%; margin: 0; }
h2 { font-size: 15px; }
h2 small { float: right; font-weight: normal; }
section > div { flex: 1 1 520px; }
figure { flex: 1 1 620px; max-width: 760px; margin: 0; }
summary { cursor: pointer; }
pre { margin: 0 0 4px; font-size: 13px; white-space: pre-wrap; }
details pre { margin: 8px 0 8px 16px; }
header pre { max-height: 40vh; overflow: auto; }
.badge { padding: 1px 7px; margin-right: 8px; border-radius: 9px; font-size: 12px; }
code { background: var(--shade); padding: 2px 4px; font-size: 13px; user-select: all; }
figcaption { font-size: 12px; }
svg text { font-size: 12px; fill: var(--ink); dominant-baseline: middle; }
svg .small { font-size: 10px; }
svg .dim { fill: var(--dim); }
.node { fill: var(--shade); rx: 4px; }
.rank { stroke: var(--dim); }
.block { fill: var(--block); rx: 2px; }
.message { stroke: var(--message); fill: none; marker-end: url(#arrow); }
.message:hover { stroke-width: 3; }
.lost { stroke: var(--new); stroke-dasharray: 4 3; marker-end: url(#lost); }
svg .fault { fill: var(--new); font-weight: bold; }
.rank.fault { stroke: var(--new); stroke-width: 2; }
@media (max-width: 900px) { body { display: block; height: auto; } nav { max-width: none; max-height: 50vh; } }
</style></head><body>
<svg width="0" height="0" style="position: absolute" aria-hidden="true">
<marker id="arrow" refX="7" refY="3" markerWidth="7" markerHeight="6" orient="auto" markerUnits="userSpaceOnUse">
<path d="M0 0L7 3L0 6z" fill="var(--message)"/></marker>
<marker id="lost" refX="4" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse">
<circle cx="4" cy="4" r="3" fill="var(--paper)" stroke="var(--new)"/></marker></svg>
)html";

inline constexpr std::string_view tail = R"html(
<script>
const form = document.querySelector("form");
const {words, kind, state, shown} = form.elements;
const findings = [...document.querySelectorAll("pre[data-kind]")].map(element => ({
  element, ...element.dataset, text: element.textContent.toLowerCase(),
}));
const targets = new Set([...document.querySelectorAll("tr[data-target]")].map(row => row.dataset.target));

// A word that is a target's whole name means that target alone. The map follows the filter, unless it has set it.
function filter(keepMap) {
  const wanted = words.value.split(/\s+/).filter(Boolean);
  const fits = (target, text) => wanted.every(w => targets.has(w) ? w === target : text.includes(w.toLowerCase()));
  const visible = findings.filter(f => !(f.element.hidden = !(
      (!kind.value || f.kind === kind.value) && (!state.value || f.state === state.value) && fits(f.target, f.text))));
  for (const cause of document.querySelectorAll("section"))
    cause.hidden = !cause.querySelector("pre[data-kind]:not([hidden])");
  if (visible.length <= 5 && visible.length < findings.length) for (const f of visible) f.element.parentNode.open = true;
  shown.value = `${visible.length} of ${findings.length} findings shown`;
  document.querySelector("main").scrollTop = 0;
  if (keepMap) return;
  const withFindings = new Set(visible.map(f => f.target));
  for (const group of document.querySelectorAll("tbody")) {
    const rows = [...group.querySelectorAll("tr[data-target]")];
    for (const row of rows) {
      const target = row.dataset.target;
      row.hidden = !withFindings.has(target) && !(!kind.value && !state.value && fits(target, target.toLowerCase()));
    }
    group.hidden = rows.every(row => row.hidden);
  }
}

// The address can hold a filter: #words=reduce&kind=leak&state=new
function followAddress(keepMap) {
  const query = new URLSearchParams(location.hash.slice(1));
  for (const field of [words, kind, state]) field.value = query.get(field.name) ?? "";
  filter(keepMap);
}

function followForm() {
  history.replaceState(null, "", "#" + new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
  filter(false);
}

form.addEventListener("input", followForm);
form.addEventListener("reset", () => setTimeout(followForm));
form.addEventListener("submit", event => event.preventDefault());
addEventListener("hashchange", () => followAddress(true));
followAddress(false);
</script></body></html>
)html";

}  // namespace collcheck::html_assets
