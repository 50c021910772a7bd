// Short notices at the top of the screen.

import { byId, make } from "../dom.js";

const SHOWN_MS = 6000;
const MAX_SHOWN = 3;

/** @param {string} text */
export function notify(text, isBad = false) {
  const [notices, notice] = [byId("notices"), make(isBad ? "p.bad" : "p", text)];
  notices.replaceChildren(...[...notices.children, notice].slice(-MAX_SHOWN));
  setTimeout(() => notice.remove(), SHOWN_MS);
}
