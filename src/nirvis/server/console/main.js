// Signing in, and moving between the screens.

import { get, service } from "./api.js";
import { $, guarded, report } from "./dom.js";
import { startLive } from "./live.js";
import { startPeople } from "./people.js";
import { startReference } from "./reference.js";
import { startVisits } from "./visits.js";

const SCREENS = { live: startLive, visits: startVisits, people: startPeople, api: startReference };
const WRONG = "That token isn't right. Paste the link that the server printed when it last started.";
const EXPIRED = "The server no longer takes this token; it may have restarted. Paste its new link.";
let current = new AbortController(); // Aborting it stops all that a screen does.
let wasAccepted = false;

/** Without a name, the sign-in. */
function show(name) {
  current.abort();
  current = new AbortController();
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  for (const screen of Object.keys(SCREENS)) $(screen).hidden = screen !== name;
  for (const tab of $("tabs").children) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  $("tabs").hidden = !name;
  $("sign-in").hidden = Boolean(name);
  if (name) SCREENS[name](current.signal);
  else $("token").focus();
}

function showChosen() {
  const chosen = location.hash.slice(1);
  show(Object.hasOwn(SCREENS, chosen) ? chosen : location.pathname === "/docs" ? "api" : "live");
}

/** `text` is a token, or a link with one. */
async function signIn(text) {
  const token = text.trim().split("#token=").pop();
  wasAccepted = false;
  report($("sign-in-status"), "");
  if (!/^[ -~\xa0-\xff]+$/.test(token)) return service.dispatchEvent(new Event("refused"));
  sessionStorage.token = token;
  try {
    await get("/v1/cameras");
  } catch {
    if (!sessionStorage.token) return; // Any other failure is for the screens to tell, and to outlast.
  }
  wasAccepted = true;
  $("token").value = "";
  showChosen();
}

function follow() {
  if (location.hash.startsWith("#token=")) {
    const link = location.hash;
    history.replaceState(null, "", location.pathname);
    signIn(link);
  } else if (sessionStorage.token) {
    wasAccepted = true;
    showChosen();
  } else show();
}

service.addEventListener("refused", () => {
  delete sessionStorage.token;
  show();
  report($("sign-in-status"), wasAccepted ? EXPIRED : WRONG, true);
  $("token").select();
});
service.addEventListener("offline", () => report($("connection"), "The server can't be reached. This page carries on by itself once it is back."));
service.addEventListener("online", () => report($("connection"), ""));
$("token").oninput = () => report($("sign-in-status"), "");
$("sign-in").onsubmit = guarded($("sign-in-status"), () => signIn($("token").value));
addEventListener("hashchange", follow);
follow();
