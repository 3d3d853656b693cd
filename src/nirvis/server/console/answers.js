// What identify said of each face, and why.

import { element, percent } from "./dom.js";
import { caption } from "./stage.js";
import { against, named, why } from "./words.js";

function candidateRow(candidate, face) {
  const { name, id, score, threshold } = candidate;
  const fill = element(name === face.match && id === face.id ? "i.passes" : "i");
  fill.style.width = percent(score);
  const bar = element("span.bar", fill);
  if (threshold !== null) bar.appendChild(element("b")).style.left = percent(threshold);
  return element("div.candidate", element("span", named(candidate)), bar, element("small", against(score, threshold)));
}

export function answers(faces) {
  return faces.map((face, place) =>
    element("div.answer",
      element(face.match ? "h3.good" : "h3", caption(face, place, faces)),
      element("p.hint", why(face)),
      face.candidates.map((candidate) => candidateRow(candidate, face))));
}
