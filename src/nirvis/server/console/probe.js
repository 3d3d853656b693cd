// "Who is this?": identify a file, or what the browser's camera sees.

import { answers } from "./answers.js";
import { post, service } from "./api.js";
import { $, repeat, report } from "./dom.js";
import { caption, Stage } from "./stage.js";
import { cameraChoices, closeCamera, frameOf, openCamera } from "./webcam.js";
import { complaint, count } from "./words.js";

const CAMERA_LIFETIME = 1500; // Milliseconds from the frame: after that, it may be someone else.
const PICTURE_LIFETIME = 30_000;
const DOUBLE_CLICK = 500;

const stage = new Stage(caption);
const status = $("probe-status");
let current = new AbortController(); // What the card is doing. Whatever starts, ends the last.
let cameraSince = null;
let lastFile = null;

function begin(text = "") {
  current.abort();
  current = new AbortController();
  cameraSince = lastFile = null;
  stage.clear("Drop a picture here");
  $("answers").replaceChildren();
  $("camera").textContent = "Use the camera";
  $("again").hidden = true;
  report(status, text);
  return current.signal;
}

function expire(text) {
  stage.mark([]);
  $("answers").replaceChildren();
  $("again").hidden = !lastFile;
  report(status, text);
}

function show(faces, lifetime, expired) {
  stage.mark(faces, lifetime, () => expire(expired));
  $("answers").replaceChildren(...answers(faces));
  report(status, faces.length ? `${count(faces.length, "face")} found.` : "No face found. Come closer, and face the camera.");
}

function fail(error) {
  expire("");
  report(status, error.details?.failures ? complaint(error.details) : error.message, true);
}

async function identifyFile(file) {
  if (!file) return;
  const signal = begin("Looking…");
  lastFile = file;
  try {
    const scene = await post("/v1/look", { image: file });
    if (signal.aborted) return;
    stage.showScene(scene);
    show(scene.faces, PICTURE_LIFETIME, "That answer has expired.");
  } catch (error) {
    if (!signal.aborted) fail(error);
  }
}

async function identifyFrame(signal) {
  const { videoWidth, videoHeight } = stage.video;
  if (!videoWidth) return;
  stage.show(stage.video, videoWidth, videoHeight);
  const expires = performance.now() + CAMERA_LIFETIME;
  try {
    const { faces } = await post("/v1/identify", { image: await frameOf(stage.video) }, { seconds: 5 });
    const left = expires - performance.now();
    if (!signal.aborted) show(left > 0 ? faces : [], left, "Waiting for the server…");
  } catch (error) {
    if (!signal.aborted) fail(error);
  }
}

async function runCamera() {
  const signal = begin("Starting the camera…");
  cameraSince = performance.now();
  $("camera").textContent = "Stop the camera";
  const stop = (text) => {
    if (signal.aborted) return;
    begin();
    report(status, text, true);
    listCameras();
  };
  try {
    const stream = await openCamera($("device").value);
    if (signal.aborted) return closeCamera(stream);
    signal.addEventListener("abort", () => closeCamera(stream));
    const [track] = stream.getVideoTracks();
    stage.video.srcObject = stream;
    await stage.video.play();
    await listCameras(track.getSettings().deviceId);
    await repeat(signal, 300, () =>
      track.readyState === "ended" ? stop("The camera was unplugged, or switched off. Connect it, and start it again.") : identifyFrame(signal));
  } catch (error) {
    stop(error.message);
  }
}

async function listCameras(chosen = $("device").value) {
  const choices = await cameraChoices();
  $("device").replaceChildren(...choices);
  if (choices.some((choice) => choice.value === chosen)) $("device").value = chosen;
  $("device").hidden = choices.length < 2;
}

export function startProbe(signal) {
  begin();
  listCameras();
  signal.addEventListener("abort", () => begin());
}

$("probe-stage").append(stage.node);
service.addEventListener("changed", () => lastFile && expire("People have changed since that answer."));
$("camera").onclick = () => {
  if (cameraSince === null) runCamera();
  else if (performance.now() - cameraSince > DOUBLE_CLICK) begin();
};
$("device").onchange = runCamera;
$("again").onclick = () => identifyFile(lastFile);
$("choose").onclick = () => $("probe-file").click();
$("probe-file").onchange = ({ target }) => {
  identifyFile(target.files[0]);
  target.value = "";
};
for (const type of ["dragover", "dragleave", "drop"]) {
  $("probe").addEventListener(type, (event) => {
    event.preventDefault();
    stage.node.classList.toggle("over", type === "dragover");
    if (type === "drop") identifyFile(event.dataTransfer.files[0]);
  });
}
