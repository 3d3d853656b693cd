// The People screen: everyone as a tile, and the gallery's upkeep.

import { download, get, service } from "./api.js";
import { $, button, element, guarded, repeat, report, showList } from "./dom.js";
import "./enrol.js";
import { personFace, templateFace } from "./faces.js";
import { editPerson, removePhoto } from "./person.js";
import { loadPeople, matching, nobodyFound } from "./roster.js";
import { count, named } from "./words.js";

const PAGE = 60;
const REFRESH = 15_000;
const status = $("people-status");
let people = [];
let shown = PAGE;
let isStale = true;
let lastDone = "";

function tile(person) {
  const open = async () => {
    lastDone = (await editPerson(person)) ?? "";
    await refresh();
  };
  return element("li", element("button.tile", { onclick: open },
    personFace(person),
    element("b", person.name),
    element("small", [person.id, count(person.templates, "photo")].filter(Boolean).join(" · "))));
}

function show() {
  const text = $("search").value.trim();
  const found = matching(people, text);
  showList($("roster"), found.slice(0, shown), tile);
  $("more-people").hidden = found.length <= shown;
  report(status, `${lastDone} ${found.length ? `${count(found.length, "person", "people")}.` : nobodyFound(people, text)}`.trim());
}

async function refresh() {
  isStale = false;
  try {
    people = await loadPeople();
    show();
  } catch (error) {
    isStale = true;
    report(status, error.message, true);
  }
}

function findingRow(finding) {
  const upkeep = $("upkeep-status");
  const advice = finding.problem === "conflict" ? "Remove the photo if it is wrong, or merge the two people." : "Add a better photo, and remove this one.";
  return element("li",
    templateFace(finding),
    element("div.text", element("b", named(finding)), element("small", `This photo: ${finding.message}. ${advice}`)),
    element("div.row",
      button("", "Open", upkeep, () => editPerson(finding)),
      button("danger", "Remove", upkeep, () => removePhoto(finding))));
}

export function startPeople(signal) {
  lastDone = "";
  isStale = true;
  report(status, "Loading…");
  // Changes are gathered, as enrolling many makes several a second.
  repeat(signal, 400, () => isStale && refresh());
  repeat(signal, REFRESH, () => (isStale = true));
}

service.addEventListener("changed", () => (isStale = true));
$("search").oninput = () => {
  [shown, lastDone] = [PAGE, ""];
  show();
};
$("more-people").onclick = () => {
  shown += PAGE;
  show();
};
const check = guarded($("upkeep-status"), async () => {
  report($("upkeep-status"), "Checking…");
  const { findings } = await get("/v1/check", {}, { seconds: 900 });
  showList($("findings"), findings.slice(0, PAGE), findingRow);
  report($("upkeep-status"), findings.length ? `${count(findings.length, "photo")} to look at.` : "No conflicts, and no poor photos.");
});
$("check").onclick = check;
service.addEventListener("changed", () => $("findings").firstChild && check());
$("backup").onclick = guarded($("upkeep-status"), () => download("/v1/backup", {}, "backup.gallery"));
