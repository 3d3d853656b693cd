// Who is enrolled: the list, searching it, and choosing from it.

import { get, reference } from "./api.js";
import { ask } from "./dialog.js";
import { element, report } from "./dom.js";
import { folded, named } from "./words.js";

const CHOICES = 6;

export async function loadPeople() {
  const { people } = await get("/v1/people");
  const order = new Intl.Collator(undefined, { numeric: true }).compare;
  return people.map((person) => ({ ...person, key: folded(named(person)) })).sort((a, b) => order(a.name, b.name));
}

export function matching(people, text) {
  const words = folded(text).split(/\s+/);
  return people.filter(({ key }) => words.every((word) => key.includes(word)));
}

export const nobodyFound = (people, text) => (people.length ? `Nobody matches “${text}”. Try a part of the name.` : "Nobody is enrolled yet.");

/** Gives a person, or the value of one of the `others`, which map labels to values. */
export async function choosePerson(title, { except, others = {} } = {}) {
  const people = (await loadPeople()).filter((person) => !except || reference(person) !== reference(except));
  return ask(title, (status, answer) => {
    const choice = (label, value) => element("button", { onclick: () => answer(value) }, label);
    const choices = element("div.choices");
    const search = element("input", { type: "search", placeholder: "Find a name or an id", ariaLabel: "Find a name or an id", autofocus: true });
    search.oninput = () => {
      const found = matching(people, search.value);
      choices.replaceChildren(...found.slice(0, CHOICES).map((person) => choice(named(person), person)));
      report(status, found.length > CHOICES ? "Type to find the others." : found.length ? "" : nobodyFound(people, search.value));
    };
    search.oninput();
    return [search, choices, element("div.row", Object.entries(others).map((other) => choice(...other)))];
  });
}
