// The watched cameras, and their events.

import { get } from "./api.js";
import { $, element, repeat, report, showList } from "./dom.js";
import { visitFace } from "./faces.js";
import { startProbe } from "./probe.js";
import { Stage } from "./stage.js";
import { clock, named, personOf, verdict, why } from "./words.js";

const SCENE_LIFETIME = 2000;
const SLOW_SECONDS = 1;

class CameraTile {
  constructor(name) {
    this.name = name;
    this.stage = new Stage(verdict);
    this.stage.clear("Waiting for a picture…");
    this.health = element("small");
    this.reason = element("small");
    this.node = element("div", this.stage.node, element("h3", name), this.health, this.reason);
  }

  showHealth({ state, problem, lag }) {
    this.isUp = state === "up";
    const texts = {
      starting: "Connecting…",
      up: problem ? `It can name nobody: ${problem}` : lag > SLOW_SECONDS ? `Running ${lag.toFixed(1)} s behind. Watch fewer or smaller streams.` : "Watching",
      down: `Down: ${problem}. Check its power, cable and address; nirvis keeps trying.`,
      ended: "The recording has ended.",
    };
    report(this.health, texts[state], Boolean(problem));
    this.health.classList.toggle("good", this.isUp && !problem);
    if (!this.isUp) this.#blank();
  }

  #blank() {
    this.stage.clear("No picture");
    report(this.reason, "");
  }

  async refresh() {
    const { top, bottom } = this.node.getBoundingClientRect();
    if (!this.isUp || bottom < 0 || top > innerHeight) return;
    // If it fails, the last picture expires, and the camera's health says why.
    const scene = await get("/v1/cameras/scene", { camera: this.name }, { seconds: 2 }).catch(() => null);
    if (!scene || !this.isUp) return;
    this.stage.showScene(scene);
    this.stage.mark(scene.faces, SCENE_LIFETIME, () => this.#blank());
    const unnamed = scene.faces.find((face) => !face.match);
    report(this.reason, unnamed ? why(unnamed) : "");
  }
}

function eventRow(event) {
  const who = event.match ? named(personOf(event)) : "Someone unknown";
  const [spec, text] = {
    recognised: ["b.good", who],
    unknown: ["b", who],
    left: ["span.hint", `${who} left`],
    camera_down: ["b.error", "The camera went down"],
    camera_up: ["span.hint", "The camera is up"],
  }[event.event];
  const hasFace = ["recognised", "unknown"].includes(event.event);
  return element("li", hasFace && visitFace(event), element("div.text", element(spec, text), element("small", `${clock(event.time)}, ${event.camera}`)));
}

async function refresh(tiles) {
  try {
    const [{ cameras, problems }, { events }] = await Promise.all(["/v1/cameras", "/v1/events"].map((path) => get(path, {}, { seconds: 4 })));
    for (const camera of cameras) {
      if (!tiles.has(camera.name)) tiles.set(camera.name, new CameraTile(camera.name));
      tiles.get(camera.name).showHealth(camera);
    }
    showList($("cameras"), cameras.map(({ name }) => name), (name) => tiles.get(name).node);
    const trouble = problems.map((problem) => `${problem}. Tell whoever runs the server.`).join(" ");
    report($("cameras-status"), cameras.length ? trouble : "No camera is watched. To add one, start nirvis serve with --camera.", Boolean(trouble));
    showList($("events"), events.reverse(), eventRow);
    report($("events-status"), events.length ? "" : "Nothing has happened yet.");
  } catch (error) {
    report($("cameras-status"), error.message, true);
    tiles.forEach((tile) => report(tile.health, ""));
  }
}

export function startLive(signal) {
  const tiles = new Map();
  $("cameras").replaceChildren();
  startProbe(signal);
  repeat(signal, 700, () => refresh(tiles));
  repeat(signal, 150, async () => {
    for (const tile of tiles.values()) await tile.refresh();
  });
}
