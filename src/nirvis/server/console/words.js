// Answers in plain words.

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
export const named = ({ name, id }) => (id ? `${name} (${id})` : name);
export const personOf = ({ match, id }) => match && { name: match, id };
export const clock = (time) => new Date(time).toLocaleTimeString();
export const day = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "full" });
export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** With as many digits as show which of the two is the greater. */
export function against(score, threshold) {
  if (threshold === null) return score.toFixed(2);
  const digits = [2, 3, 4, 5].find((n) => score.toFixed(n) !== threshold.toFixed(n)) ?? 2;
  return `${score.toFixed(digits)} of ${threshold.toFixed(digits)} needed`;
}

export function verdict(face) {
  return face.match ? named(personOf(face)) : { ambiguous: "Not sure", poor_face: "Unclear" }[face.reason] ?? "Unknown";
}

export function why({ match, reason, candidates: [first, second] }) {
  if (match) return "The face is clearly more like this person than chance or anyone else would explain.";
  if (!first) return "Nobody is enrolled yet. Add people under People.";
  if (first.threshold === null) return "This model can't name anyone until it is calibrated with nirvis calibrate.";
  if (reason === "poor_face") return "The face is too blurred, dark or hidden to tell. Try again closer, in better light, facing the camera.";
  if (reason === "ambiguous") {
    return `It is about as like ${named(first)} as ${second ? named(second) : "someone else"}. If they are one person, merge them under People.`;
  }
  return `Nobody enrolled is like enough. If it is ${named(first)}, add a photo like this one under People.`;
}

const ADVICE = {
  no_face: "Use a photo that shows the face clearly.",
  unreadable: "Use a picture such as a JPEG, PNG or HEIC.",
  too_large: "Use a smaller picture.",
};

/** One picture's failure, with what to do where the service's own words don't say. */
export const complaint = ({ error, message }) => `${message}. ${ADVICE[error] ?? ""}`.trim();

/** For searching: without case, accents and the like. */
export function folded(text) {
  const plain = { ø: "o", ł: "l", đ: "d", ß: "ss", æ: "ae", ı: "i", "’": "'" };
  return text.normalize("NFKD").toLowerCase().replace(/[\p{M}\p{Cf}]/gu, "").replace(/[øłđßæı’]/g, (letter) => plain[letter]);
}
