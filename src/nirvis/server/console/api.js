// Requests to the service. The token travels only in a header.

const USUAL_SECONDS = 20;

/** Tells of "online", "offline", "refused" (the token), and "changed" (who is enrolled). */
export const service = new EventTarget();
const tell = (type) => service.dispatchEvent(new Event(type));

export class Failure extends Error {
  constructor(message, details = {}) {
    super(message);
    this.details = details;
  }
}

const sentence = (text) => text.replace(/^[a-z](?![^ ]*:)/, (letter) => letter.toUpperCase()).replace(/([^.])$/, "$1.");

function encoded(fields, into) {
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value) into.append(name, value);
  }
  return into;
}

async function explained(response) {
  const details = await response.json().catch(() => null);
  if (details?.error === "busy") return new Failure("The server is busy. Try again in a moment.", details);
  if (details?.message) return new Failure(sentence(details.message), details);
  if (response.status === 413) return new Failure("That is too large for the server. Use smaller or fewer pictures.");
  return new Failure(`The server, or a proxy before it, answered with error ${response.status}. Try again, and if it lasts, check that nirvis is running.`);
}

async function call(method, path, fields, { seconds = USUAL_SECONDS, as = "json" } = {}) {
  const token = sessionStorage.token;
  const query = method === "POST" ? "" : String(encoded(fields, new URLSearchParams()));
  try {
    const response = await fetch(query ? `${path}?${query}` : path, {
      method,
      headers: { Authorization: `Bearer ${token}` },
      body: method === "POST" ? encoded(fields, new FormData()) : undefined,
      signal: AbortSignal.timeout(1000 * seconds),
    });
    tell("online");
    if (response.status === 401) {
      if (token === sessionStorage.token) tell("refused");
      throw new Failure("Sign in, and then try again.");
    }
    if (!response.ok) throw await explained(response);
    return response.status === 204 ? null : await response[as]();
  } catch (error) {
    if (error instanceof Failure) throw error;
    if (error.name === "TimeoutError") throw new Failure("The server didn't answer in time. Try again.");
    if (error.name === "SyntaxError") throw new Failure("Something other than nirvis answered. Check the address.");
    tell("offline");
    throw new Failure("The server can't be reached. Try again once it is running.");
  }
}

export const get = (path, fields = {}, options) => call("GET", path, fields, options);
export const post = (path, fields, options) => call("POST", path, fields, options);

/** A request that changes who is enrolled, and may take as long as copying the gallery. */
export async function change(method, path, fields = {}) {
  const answer = await call(method, path, fields, { seconds: 300 });
  tell("changed");
  return answer;
}

export async function download(path, fields, name) {
  const href = URL.createObjectURL(await get(path, fields, { as: "blob", seconds: 900 }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** How to name a person so that the service can't take them for another. */
export const reference = ({ name, id }) => (id ? `id:${id}` : `name:${name}`);
