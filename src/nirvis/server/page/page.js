const $ = (id) => document.getElementById(id);
const MOST_PEOPLE_SHOWN = 200;
const TALLEST_PICTURE_REM = 24;
let people = [];
let stream = null;
let latestRequest = 0;

// Strings become text nodes, so a name can never be taken for markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function report(id, text, isError = false) {
  $(id).textContent = text;
  $(id).classList.toggle("error", isError);
}

const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const percent = (fraction) => `${100 * Math.min(1, Math.max(0, fraction))}%`;

function showSignIn(shown) {
  $("sign-in").hidden = !shown;
  $("app").hidden = shown;
  if (shown) {
    stopCamera();
    $("token").focus();
  }
}

async function call(method, path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.token}` };
  const response = await fetch(path, { method, body, headers }).catch(() => {
    throw new Error("The server can't be reached.");
  });
  if (response.status === 401) {
    showSignIn(true);
    throw new Error("That token isn't right.");
  }
  const answer = response.status === 204 ? null : await response.json();
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

// People

function showPeople() {
  const wanted = $("filter").value.toLowerCase();
  const found = people.filter((person) => person.name.toLowerCase().includes(wanted));
  $("filter").hidden = people.length < 10 && !wanted;
  $("people").replaceChildren(...found.slice(0, MOST_PEOPLE_SHOWN).map(personRow));
  const more = found.length - MOST_PEOPLE_SHOWN;
  report("people-status", people.length ? (more > 0 ? `And ${more} more.` : "") : "Nobody is enrolled yet.");
}

function personRow({ name, templates }) {
  const button = element("button", "", "Remove");
  button.setAttribute("aria-label", `Remove ${name}`);
  button.onclick = async () => {
    if (!confirm(`Erase ${name} from the gallery?`)) return;
    try {
      await call("DELETE", `/v1/people/${encodeURIComponent(name)}`);
      await loadPeople();
      report("people-status", `Removed ${name}.`);
      $("people-heading").focus();
    } catch (error) {
      report("people-status", error.message, true);
    }
  };
  return element("li", "", element("span", "name", name), element("small", "", count(templates, "photo")), button);
}

async function loadPeople() {
  ({ people } = await call("GET", "/v1/people"));
  showPeople();
}

$("filter").oninput = showPeople;
$("enrol").onsubmit = async (event) => {
  event.preventDefault();
  report("enrol-status", "Enrolling…");
  try {
    const { name, added } = await call("POST", "/v1/people", new FormData($("enrol")));
    $("enrol").reset();
    await loadPeople();
    report("enrol-status", added ? `Enrolled ${name} from ${count(added, "photo")}.` : "Those photos were enrolled already.");
  } catch (error) {
    report("enrol-status", error.message, true);
  }
};

// Identifying

function candidateRow({ name, score, threshold }) {
  const fill = element("i", threshold !== null && score >= threshold ? "passes" : "");
  fill.style.width = percent(score);
  const bar = element("span", "bar", fill);
  const figures = element("span", "", score.toFixed(2));
  if (threshold !== null) {
    bar.appendChild(element("b", "")).style.left = percent(threshold);
    figures.append(element("small", "", ` / ${threshold.toFixed(2)} needed`));
  }
  return element("div", "candidate", element("span", "name", name), bar, figures);
}

function showFaces(faces, width, height) {
  $("boxes").replaceChildren();
  $("results").replaceChildren();
  faces.forEach(({ box, match, candidates }, index) => {
    const label = (faces.length > 1 ? `${index + 1}. ` : "") + (match ?? "Unknown");
    const state = match === null ? "" : " known";
    const outline = $("boxes").appendChild(element("div", `box${state}`, element("span", "", label)));
    ["left", "top", "width", "height"].forEach((side, place) => {
      outline.style[side] = percent(box[place] / (place % 2 ? height : width));
    });
    $("results").append(element("div", `face${state}`, element("h3", "", label), ...candidates.map(candidateRow)));
  });
}

function showFrame(visible, width, height) {
  $("placeholder").hidden = Boolean(width);
  $("frame").hidden = !width;
  for (const id of ["picture", "video"]) $(id).hidden = id !== visible;
  $("frame").style.width = `min(100%, ${(TALLEST_PICTURE_REM * width) / height}rem)`;
}

async function identify(blob, width, height) {
  const request = ++latestRequest;
  const form = new FormData();
  form.append("image", blob);
  try {
    const { faces } = await call("POST", "/v1/identify", form);
    if (request !== latestRequest) return;
    showFaces(faces, width, height);
    const text = faces.length ? `${count(faces.length, "face")} found.` : "No face found.";
    if ($("identify-status").textContent !== text) report("identify-status", text);
  } catch (error) {
    if (request !== latestRequest) return;
    showFaces([]);
    report("identify-status", error.message, true);
  }
}

async function identifyFile(file) {
  if (!file) return;
  stopCamera();
  showFaces([]);
  report("identify-status", "Looking…");
  const picture = $("picture");
  URL.revokeObjectURL(picture.src);
  picture.src = URL.createObjectURL(file);
  // The server reads formats that browsers can't show.
  const size = await picture.decode().then(() => [picture.naturalWidth, picture.naturalHeight], () => [0, 0]);
  $("placeholder").textContent = `${file.name} can't be shown here`;
  showFrame("picture", ...size);
  await identify(file, ...size);
}

function stopCamera() {
  stream?.getTracks().forEach((track) => track.stop());
  stream = null;
  latestRequest++;
  $("camera").textContent = "Use the camera";
}

async function runCamera() {
  const video = $("video");
  const own = (stream = video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true }));
  await video.play();
  $("camera").textContent = "Stop the camera";
  const canvas = document.createElement("canvas");
  while (stream === own) {
    [canvas.width, canvas.height] = [video.videoWidth, video.videoHeight];
    showFrame("video", canvas.width, canvas.height);
    canvas.getContext("2d").drawImage(video, 0, 0);
    const frame = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
    if (stream === own) await identify(frame, canvas.width, canvas.height);
    await new Promise((resolve) => setTimeout(resolve, 400));
  }
}

$("camera").onclick = () => {
  if (!stream) {
    runCamera().catch(() => report("identify-status", "No camera could be opened. Browsers allow one only on localhost or over HTTPS.", true));
    return;
  }
  stopCamera();
  showFaces([]);
  $("placeholder").textContent = "Drop a picture here";
  showFrame("picture", 0, 0);
  report("identify-status", "");
};
$("choose").onclick = () => $("probe").click();
$("probe").onchange = () => {
  identifyFile($("probe").files[0]);
  $("probe").value = "";
};
for (const type of ["dragover", "dragleave", "drop"]) {
  $("identify").addEventListener(type, (event) => {
    event.preventDefault();
    $("stage").classList.toggle("over", type === "dragover");
    if (type === "drop") identifyFile(event.dataTransfer.files[0]);
  });
}

// The API's reference, and signing in

async function showRoutes() {
  const { paths, components } = await call("GET", "/openapi.json");
  $("routes").replaceChildren();
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { description, requestBody }] of Object.entries(methods)) {
      $("routes").append(element("dt", "", `${method.toUpperCase()} ${path}`), element("dd", "", description));
      const reference = Object.values(requestBody?.content ?? {})[0]?.schema.$ref;
      const { properties = {}, required = [] } = components.schemas[reference?.split("/").pop()] ?? {};
      for (const [field, about] of Object.entries(properties)) {
        const note = required.includes(field) ? "Required." : `Default: ${about.default ?? "none"}.`;
        $("routes").append(element("dd", "", element("code", "", field), ` ${about.description ?? ""} ${note}`));
      }
    }
  }
}

async function start() {
  const fromLink = new URLSearchParams(location.hash.slice(1)).get("token");
  if (fromLink) {
    sessionStorage.token = fromLink;
    history.replaceState(null, "", location.pathname);
  }
  if (!sessionStorage.token) return showSignIn(true);
  try {
    await loadPeople();
    showSignIn(false);
    await showRoutes();
    if (location.pathname === "/docs") {
      $("api").open = true;
      $("api").scrollIntoView();
    }
  } catch (error) {
    showSignIn(true);
    report("sign-in-status", error.message, true);
  }
}

$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = $("token").value.trim();
  start();
};
addEventListener("hashchange", start);
start();
