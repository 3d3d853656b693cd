// Questions that need an answer before anything else.

import { element, statusLine } from "./dom.js";

/** `fill` gets a status line and a function to answer with. Without an answer, it gives undefined. */
export function ask(title, fill, closing = "Cancel") {
  return new Promise((resolve) => {
    let result;
    const status = statusLine();
    const answer = (value) => {
      result = value;
      dialog.close();
    };
    const dialog = element("dialog", { ariaLabel: title },
      element("h2", { tabIndex: -1 }, title),
      fill(status, answer),
      status,
      element("div.row", element("button", { onclick: () => answer() }, closing)));
    dialog.onclose = () => {
      dialog.remove();
      resolve(result);
    };
    document.body.appendChild(dialog).showModal();
  });
}

export function agreed(title, text, verb) {
  return ask(title, (_, answer) => [
    element("p", text),
    element("div.row", element("button.primary", { onclick: () => answer(true) }, verb)),
  ]);
}
