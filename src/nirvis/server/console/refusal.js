// Why an enrolment was refused, and the ways on from there.

import { button, element } from "./dom.js";
import { personFace } from "./faces.js";
import { complaint, folded, named } from "./words.js";

const figure = (image, text) => element("figure", image, element("figcaption", text));

function conflict({ path, face, other, beside }, isOwn) {
  const text = isOwn ? `This face is unlike ${named(other)}'s other photos.` : `This face is already enrolled as ${named(other)}.`;
  return element("div.whole",
    element("p.error", text),
    element("div.faces",
      figure(element("img.face", { src: face, alt: "The new face" }), path),
      figure(beside ? element("img.face", { src: beside, alt: "The other face" }) : personFace(other), named(other))));
}

/**
 * `retry` takes what to change in the request: another `name` and `id`, or `force`.
 * It is called from a button, whose failure shows in `status`.
 */
export function refusal(person, failures, status, retry) {
  const isOwn = ({ other }) => folded(other.name) === folded(person.name.trim()) && (!person.id || other.id === person.id || !other.id);
  const conflicts = failures.filter(({ other }) => other);
  const other = conflicts.find((failure) => !isOwn(failure))?.other;
  const onlyConflicts = conflicts.length === failures.length;
  const details = failures.map((failure) => (failure.other ? conflict(failure, isOwn(failure)) : element("p.error.whole", complaint(failure))));
  const choices = [
    onlyConflicts && other && button("", `Same person: add to ${named(other)}`, status, () => retry(other)),
    onlyConflicts && button("", other ? "Different people, such as twins: enrol anyway" : "It is the same person: enrol anyway", status, () => retry({ force: true })),
  ];
  return { details, choices };
}
