// Say who some visits were.

import { change, post, reference } from "./api.js";
import { ask } from "./dialog.js";
import { element, field, guarded } from "./dom.js";
import { refusal } from "./refusal.js";
import { choosePerson } from "./roster.js";

const idsOf = (visits) => visits.map(({ visit }) => visit).join(" ");

export const confirm = (visits, person) => post("/v1/visits/confirm", { visits: idsOf(visits), person: person && reference(person) });
export const dismiss = (visits) => post("/v1/visits/dismiss", { visits: idsOf(visits) });

function enrolFrom(visits) {
  return ask("Enrol this visitor", (status, answer) => {
    const outcome = element("div");
    const form = element("form",
      element("p.hint", "Their best frames are enrolled, so that they are recognised from now on."),
      field("Name", { name: "name", required: true, maxLength: 200, autofocus: true }),
      field("Id, if you use them", { name: "id", maxLength: 200 }),
      element("button.primary", "Enrol"));
    const enrol = async (request) => {
      try {
        answer(await change("POST", "/v1/visits/enroll", { ...request, visits: idsOf(visits) }));
      } catch (error) {
        if (!error.details?.failures) throw error;
        const { details, choices } = refusal(request, error.details.failures.slice(0, 1), status, (changes) => enrol({ ...request, ...changes }));
        outcome.replaceChildren(...details, element("div.row", choices));
      }
    };
    form.onsubmit = guarded(status, () => enrol({ name: form.elements.name.value, id: form.elements.id.value.trim() }));
    return [form, outcome];
  });
}

export async function sayWho(visits) {
  const choice = await choosePerson("Who was this?", { others: { "Someone new: enrol them": "new", "A stranger": "stranger" } });
  if (choice === "new") await enrolFrom(visits);
  else if (choice === "stranger") await dismiss(visits);
  else if (choice) await confirm(visits, choice);
}
