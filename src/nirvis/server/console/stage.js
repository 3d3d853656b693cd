// A picture or video, with a box and a name on each face.

import { element, percent } from "./dom.js";
import { verdict } from "./words.js";

const TALLEST_REM = 24;

export const caption = (face, place, faces) => (faces.length > 1 ? `${place + 1}. ` : "") + verdict(face);

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

export class Stage {
  #tags = [];
  #expiry;

  /** `label` gives a face's tag, from the face, its place and all the faces. */
  constructor(label) {
    this.label = label;
    this.image = element("img", { alt: "The picture as the server read it" });
    this.video = element("video", { muted: true, playsInline: true });
    this.marks = element("div", { ariaHidden: "true" });
    this.frame = element("div.frame", { hidden: true }, this.image, this.video, this.marks);
    this.placeholder = element("p");
    this.node = element("div.stage", this.placeholder, this.frame);
    new ResizeObserver(() => this.#placeTags()).observe(this.frame);
  }

  clear(text) {
    this.mark([]);
    this.placeholder.textContent = text;
    this.placeholder.hidden = false;
    this.frame.hidden = true;
  }

  /** Shows `this.image` or `this.video`. Boxes are then in pixels of this width and height. */
  show(medium, width, height) {
    this.size = [width, height];
    for (const each of [this.image, this.video]) each.hidden = each !== medium;
    this.frame.style.width = `min(100%, ${(TALLEST_REM * width) / height}rem)`;
    this.frame.style.aspectRatio = width / height;
    this.placeholder.hidden = true;
    this.frame.hidden = false;
  }

  showScene({ picture, width, height }) {
    this.image.src = picture;
    this.show(this.image, width, height);
  }

  /** The marks go after `lifetime` milliseconds, unless newer ones have taken their place. */
  mark(faces, lifetime, onExpiry) {
    clearTimeout(this.#expiry);
    if (lifetime !== undefined) {
      this.#expiry = setTimeout(() => {
        this.mark([]);
        onExpiry?.();
      }, lifetime);
    }
    this.#tags = faces.map((face, place) => {
      const state = face.match ? "named" : "";
      const box = element(`div.box.${state}`);
      ["left", "top", "width", "height"].forEach((side, n) => (box.style[side] = percent(face.box[n] / this.size[n % 2])));
      return { box, tag: element(`span.tag.${state}`), texts: { name: this.label(face, place, faces), number: place + 1 } };
    });
    this.marks.replaceChildren(...this.#tags.map(({ box }) => box), ...this.#tags.map(({ tag }) => tag));
    this.#placeTags();
  }

  /** If the names don't all fit, the numbers that the answers go by stand in for them. */
  #placeTags() {
    if (!this.#fit("name")) this.#fit("number");
  }

  /** Each tag goes by its box and inside the picture. Gives whether all are clear of each other. */
  #fit(kind) {
    const taken = [];
    const within = (value, room) => Math.max(0, Math.min(value, room));
    const isFree = (spot) => !taken.some((other) => overlap(spot, other));
    let isClear = true;
    for (const { box, tag, texts } of this.#tags) {
      tag.textContent = texts[kind];
      tag.style.left = "0";
      const [width, height] = [tag.offsetWidth + 1, tag.offsetHeight + 1];
      const [top, bottom] = [box.offsetTop, box.offsetTop + box.offsetHeight];
      const x = within(box.offsetLeft, this.frame.clientWidth - width);
      const spots = [bottom, top - height, bottom + height].map((y) => ({ x, y: within(y, this.frame.clientHeight - height), width, height }));
      const spot = spots.find(isFree) ?? spots[0];
      isClear &&= isFree(spot);
      taken.push(spot);
      Object.assign(tag.style, { left: `${spot.x}px`, top: `${spot.y}px` });
    }
    return isClear;
  }
}
