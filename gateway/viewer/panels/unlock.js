// Asks for the admin key.

import { byId, setText } from "../dom.js";

/** @import { Gateway } from "../gateway.js" */

/**
 * Shows the dialog, and resolves to whether the right key was given.
 * @param {Gateway} gateway
 * @param {string} why
 * @param {boolean} mayDecline
 * @returns {Promise<boolean>}
 */
export function askForKey(gateway, why, mayDecline) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("unlock"));
  const field = /** @type {HTMLInputElement} */ (byId("admin-key"));
  const wanted = gateway.access.unlocks_with === "token"
    ? "the token from the address that “throng dev” printed"
    : "what “throng key admin” prints";
  setText(byId("unlock-text"), `${why} Paste ${wanted}.`);
  setText(byId("unlock-error"), "");
  byId("cancel-unlock").hidden = !mayDecline;
  byId("cancel-unlock").onclick = () => dialog.close();
  byId("unlock-form").onsubmit = (event) => {
    event.preventDefault();
    gateway.unlock(field.value.trim()).then(
      (isRight) =>
        isRight ? dialog.close() : setText(byId("unlock-error"), "That is not this cluster's admin key."),
      () => setText(byId("unlock-error"), "The gateway does not answer."),
    );
  };
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      field.value = "";
      resolve(gateway.access.admin);
    };
  });
}
