// Unknown visitors by person, and when training is worth it.

import { get } from "./api.js";
import { $, button, element, report, showList } from "./dom.js";
import { visitFace } from "./faces.js";
import { dismiss, sayWho } from "./naming.js";
import { count, moment } from "./words.js";

const PAGE = 8;
const FACES = 4;
let shown = PAGE;

function groupRow({ visits }, refresh) {
  const status = $("groups-status");
  const last = Math.max(...visits.map(({ end }) => Date.parse(end)));
  return element("li",
    element("div.faces", visits.slice(0, FACES).map(visitFace)),
    element("div.text", element("b", count(visits.length, "visit")), element("small", `Last on ${moment(last)}`)),
    element("div.row.whole",
      button("", "Name…", status, () => sayWho(visits).then(refresh)),
      button("", "Dismiss", status, () => dismiss(visits).then(refresh))));
}

/** `refresh` is called after each change. */
export async function showGroups(refresh) {
  try {
    const { groups } = await get("/v1/visits/groups", {}, { seconds: 90 });
    showList($("groups"), groups.slice(0, shown), (group) => groupRow(group, refresh));
    report($("groups-status"), groups.length ? "" : "Nobody is waiting for a name.");
    $("more-groups").hidden = groups.length <= shown;
    $("more-groups").onclick = () => {
      shown += PAGE;
      showGroups(refresh);
    };
  } catch (error) {
    report($("groups-status"), error.message, true);
  }
}

export async function showTraining() {
  try {
    const { people, wanted, commands } = await get("/v1/training");
    const isReady = people >= wanted;
    const text = isReady
      ? `${count(people, "person has", "people have")} a confirmed visit, so training is worth it. Have these run on the server; the cameras go on meanwhile.`
      : `Confirm a visit of ${count(wanted - people, "more person", "more people")} enrolled from a colour photo, and nirvis can learn how your cameras see faces.`;
    showList($("training"), [text], () => element("div",
      element("progress", { max: wanted, value: people, ariaLabel: "People with a confirmed visit" }),
      element(isReady ? "p.good" : "p.hint", text),
      isReady && element("pre", commands.join("\n"))));
  } catch (error) {
    $("training").replaceChildren(element("p.error", error.message));
  }
}
