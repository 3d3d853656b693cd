// Building blocks. Strings become text nodes, so a name can never be taken for markup.

export const $ = (id) => document.getElementById(id);

/** `spec` is a tag with classes, as in "p.hint". A leading plain object gives properties. */
export function element(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  node.append(...children.flat().filter(Boolean));
  return node;
}

/** Unchanged text is left alone, or a screen reader would say it again. */
export function report(node, text, isError = false) {
  if (node.textContent !== text) node.textContent = text;
  node.classList.toggle("error", isError);
}

/** Wraps a handler so that it runs once at a time, and its failure shows in `status`. */
export function guarded(status, action) {
  let isBusy = false;
  return async (event) => {
    event?.preventDefault();
    if (isBusy) return;
    const control = event?.submitter ?? event?.currentTarget;
    isBusy = true;
    control?.setAttribute("aria-disabled", "true"); // `disabled` would lose the focus.
    if (status.classList.contains("error")) report(status, "");
    try {
      await action(event);
    } catch (error) {
      report(status, error.message, true);
      status.scrollIntoView({ block: "nearest" });
    } finally {
      isBusy = false;
      control?.removeAttribute("aria-disabled");
    }
  };
}

export function button(spec, label, status, action) {
  return element(`button.${spec}`, { type: "button", onclick: guarded(status, action) }, label);
}

export const field = (label, properties) => element("label", label, element("input", { autocomplete: "off", ...properties }));
export const statusLine = () => element("p.status", { role: "status" });
export const percent = (fraction) => `${100 * Math.min(1, Math.max(0, fraction))}%`;

/** Shows `items`, keeping the nodes, and so the focus and pictures, of those that are unchanged. */
export function showList(list, items, make) {
  const old = new Map([...list.children].map((node) => [node.key, node]));
  const nodes = items.map((item) => {
    const key = JSON.stringify(item);
    const node = old.get(key) ?? Object.assign(make(item), { key });
    old.delete(key);
    return node;
  });
  const focused = [...list.children].findIndex((node) => node.contains(document.activeElement));
  old.forEach((node) => node.remove());
  nodes.forEach((node, place) => list.children[place] === node || list.insertBefore(node, list.children[place]));
  if (focused >= 0 && !list.contains(document.activeElement)) {
    (nodes[focused]?.querySelector("button") ?? list.closest("section, dialog").querySelector("h2")).focus();
  }
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Calls `step` again and again, while the page can be seen, until `signal` aborts. */
export async function repeat(signal, milliseconds, step) {
  while (!signal.aborted) {
    if (!document.hidden) await step();
    await pause(milliseconds);
  }
}
