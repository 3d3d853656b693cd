// The Visits screen: the timeline and its filters.

import { download, get, reference } from "./api.js";
import { $, button, element, guarded, repeat, report, showList } from "./dom.js";
import { personFace, visitFace } from "./faces.js";
import { showGroups, showTraining } from "./groups.js";
import { confirm, sayWho } from "./naming.js";
import { choosePerson } from "./roster.js";
import { clock, day, named, personOf } from "./words.js";

const PAGE = 40;
const status = $("visits-status");
let person = null;
let shown = PAGE;
let latest = 0;

const filters = () => ({ ...Object.fromEntries(new FormData($("filters"))), person: person && reference(person) });

function basis({ match, confirmed, score, quality }) {
  if (confirmed) return match ? "Confirmed" : "Marked as a stranger";
  if (match) return `Recognised with a score of ${score.toFixed(2)}`;
  return quality < 0.6 ? "The face was too unclear to tell" : "Like nobody who is enrolled";
}

function visitRow(visit) {
  if (typeof visit === "string") return element("li.day", visit);
  const who = personOf(visit);
  const seconds = Math.max(1, Math.round((Date.parse(visit.end) - Date.parse(visit.start)) / 1000));
  return element("li",
    element("div.faces", visitFace(visit), who && personFace(who)),
    element("div.text",
      element(who ? "b.good" : "b", who ? named(who) : "Unknown"),
      element("small", `${clock(visit.start)}, ${seconds} s, ${visit.camera}`),
      element("small", basis(visit))),
    element("div.row",
      who && !visit.confirmed && button("", "Confirm", status, () => confirm([visit]).then(refresh)),
      button("", who ? "Correct…" : "Name…", status, () => sayWho([visit]).then(refresh))));
}

function offerCameras(names) {
  const { camera } = $("filters").elements;
  for (const name of new Set(names)) {
    if (![...camera.options].some(({ value }) => value === name)) camera.add(new Option(name, name));
  }
}

async function showTimeline() {
  const request = ++latest;
  $("filter-person").textContent = `Person: ${person ? named(person) : "everyone"}`;
  try {
    const { visits } = await get("/v1/visits", { ...filters(), last: shown + 1 });
    if (request !== latest) return;
    const newest = visits.reverse().slice(0, shown);
    const withDays = newest.flatMap((visit, n) => (n && day(visit.start) === day(newest[n - 1].start) ? [visit] : [day(visit.start), visit]));
    showList($("timeline"), withDays, visitRow);
    offerCameras(visits.map(({ camera }) => camera));
    $("more-visits").hidden = visits.length <= shown;
    const isFiltered = Object.values(filters()).some(Boolean);
    report(status, visits.length ? "" : isFiltered ? "No visit fits these filters. Widen them." : "No visits yet. They appear here when a watched camera sees someone.");
  } catch (error) {
    if (request === latest) report(status, error.message, true);
  }
}

const refreshSide = () => Promise.all([showGroups(refresh), showTraining()]);

function refresh() {
  refreshSide();
  return showTimeline();
}

export function startVisits(signal) {
  person = null;
  for (const line of [status, $("groups-status")]) report(line, "Loading…");
  get("/v1/cameras").then(({ cameras }) => offerCameras(cameras.map(({ name }) => name)), () => {});
  // A row that arrives under the pointer would take the click meant for another.
  repeat(signal, 3000, () => $("timeline").matches(":hover") && matchMedia("(hover)").matches || showTimeline());
  repeat(signal, 30_000, refreshSide);
}

$("filters").onchange = () => {
  shown = PAGE;
  showTimeline();
};
$("filter-person").onclick = guarded(status, async () => {
  const choice = await choosePerson("Show the visits of…", { others: { Everyone: null } });
  if (choice !== undefined) person = choice;
  await showTimeline();
});
$("more-visits").onclick = () => {
  shown += PAGE;
  showTimeline();
};
$("csv").onclick = guarded(status, () => download("/v1/visits.csv", filters(), "visits.csv"));
$("daily-csv").onclick = guarded(status, () => download("/v1/visits.csv", { ...filters(), daily: true }, "days.csv"));
