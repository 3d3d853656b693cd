// Enrol one person, or many. Each request has a row of its own, so the form is free at once.

import { change } from "./api.js";
import { $, button, element, guarded, report, statusLine } from "./dom.js";
import { refusal } from "./refusal.js";
import { count, named } from "./words.js";

const AT_ONCE = 2;
const DOUBLE_CLICK = 500;
const NOT_PHOTOS = /^(\.|thumbs\.db$|desktop\.ini$)/i;

/** Gives whether it worked. */
async function enrol(request, row) {
  const { image: files } = request;
  const headline = (spec, text) => element(`p.whole.${spec}`, text);
  row.replaceChildren(headline("hint", `Enrolling ${named(request)}…`));
  try {
    const { added, ...person } = await change("POST", "/v1/people", request);
    row.replaceChildren(headline("good", added ? `Enrolled ${named(person)} from ${count(added, "photo")}.` : `${named(person)} already had ${files.length > 1 ? "those photos" : "that photo"}.`));
    return true;
  } catch (error) {
    const { failures = [] } = error.details ?? {};
    const status = statusLine();
    const retry = (changes) => enrol({ ...request, ...changes }, row);
    const { details, choices } = refusal(request, failures, status, retry);
    const good = files.filter((file) => !failures.some(({ path }) => path === file.name));
    const isPartly = failures.length > 0 && good.length > 0;
    row.replaceChildren(
      element("b.whole", `${named(request)} was not enrolled${isPartly ? `, not even from ${good.map(({ name }) => name).join(", ")}` : ""}.`),
      ...(failures.length ? details : [headline("error", error.message)]),
      element("div.row",
        isPartly && button("primary", `Enrol from the ${count(good.length, "good photo")}`, status, () => retry({ image: good })),
        failures.length ? choices : button("", "Try again", status, () => retry({})),
        button("", "Leave out", status, () => row.remove())),
      status);
    return false;
  }
}

function newRow() {
  const row = element("li");
  $("enrolments").prepend(row);
  return row;
}

/** In a folder of folders, each is a person's. Any other file is named after its person. */
function byPerson(files) {
  const people = new Map();
  for (const file of files.filter(({ name }) => !NOT_PHOTOS.test(name))) {
    const [, ...folders] = file.webkitRelativePath.split("/").slice(0, -1);
    const name = folders[0] ?? file.name.replace(/\.[^.]*$/, "");
    people.set(name, [...(people.get(name) ?? []), file]);
  }
  return [...people].map(([name, image]) => ({ name, image }));
}

async function enrolMany(files) {
  const requests = byPerson(files);
  const total = requests.length;
  let [done, failed] = [0, 0];
  const progress = () => report($("many-status"), `Enrolled ${done} of ${count(total, "person", "people")}${done + failed < total ? "…" : "."}${failed ? ` ${failed} not: see above.` : ""}`);
  progress();
  await Promise.all(Array.from({ length: AT_ONCE }, async () => {
    while (requests.length) {
      const row = newRow();
      if (await enrol(requests.shift(), row)) {
        done++;
        row.remove();
      } else failed++;
      progress();
    }
  }));
}

let submitted = -Infinity;
$("enrol").querySelector("button").onclick = (event) => {
  if (performance.now() - submitted < DOUBLE_CLICK && event.detail > 1) event.preventDefault();
};
$("enrol").onsubmit = (event) => {
  event.preventDefault();
  submitted = performance.now();
  const { name, id, image } = event.target.elements;
  enrol({ name: name.value, id: id.value.trim(), image: [...image.files] }, newRow());
  event.target.reset();
  name.focus();
};
for (const [opener, input] of [["choose-many", "many-files"], ["choose-folder", "many-folder"]]) {
  $(opener).onclick = () => $(input).click();
  $(input).onchange = () => {
    const files = [...$(input).files];
    $(input).value = "";
    guarded($("many-status"), () => enrolMany(files))();
  };
}

/** Adds photos to someone who is enrolled, with the outcome in `list`. */
export function addPhotos({ name, id }, files, list) {
  return enrol({ name, id, image: files }, list.appendChild(element("li")));
}
