// Stored faces as pictures. An <img> can't send the token, so each is fetched when it comes in view.

import { get, reference } from "./api.js";
import { element } from "./dom.js";

const AT_ONCE = 3; // A browser has six connections, and the live view needs some.
const BLANK = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>";
const waiting = [];
let loading = 0;

const sightings = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting || !target.isConnected) sightings.unobserve(target);
    if (isIntersecting) waiting.push(target);
  }
  loadNext();
}, { rootMargin: "300px" });

function loadNext() {
  while (loading < AT_ONCE && waiting.length) {
    const image = waiting.shift();
    if (!image.isConnected) continue;
    loading++;
    get(...image.request, { as: "blob" })
      .then((blob) => {
        image.onload = () => URL.revokeObjectURL(image.src);
        image.src = URL.createObjectURL(blob);
      }, (error) => (image.title = error.message))
      .finally(() => {
        loading--;
        loadNext();
      });
  }
}

function face(alt, path, fields = {}) {
  const image = element("img.face", { alt, src: BLANK, request: [path, fields] });
  sightings.observe(image);
  return image;
}

export const personFace = (person) => face("", "/v1/face", { person: reference(person) });
export const templateFace = ({ template }) => face("An enrolled face", `/v1/templates/${template}/face`);
export const visitFace = ({ visit }) => face("The face seen", `/v1/visits/${visit}/face`);
