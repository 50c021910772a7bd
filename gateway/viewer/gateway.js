// The gateway's HTTP routes, as docs/programmer/viewer.md lists them.

import { guestTickets } from "../../sdk/js/throng.js";

/** The coordinator may take 8 s to find an NPC. */
const TIMEOUT_MS = 15_000;
const STALE_KEY = {
  key: "the admin key has changed: reload the page",
  token: "“throng dev” has restarted: open the new address that it printed",
};

/** @typedef {[minX: number, minY: number, maxX: number, maxY: number]} Box */

/**
 * @typedef {object} Access
 * @property {boolean} ready
 * @property {boolean} guests
 * @property {boolean} admin
 * @property {"key" | "token" | null} unlocks_with The credential that makes the caller an admin. Null at the players' address.
 * @property {boolean} nodes
 */

/** @typedef {{ action: string, windup_s: number, radius: number, on_self: boolean }} Ability */

/**
 * @typedef {object} Kind
 * @property {string} name
 * @property {number} health
 * @property {string} faction
 * @property {number} radius
 * @property {[number, number]} box
 * @property {boolean} projectile
 * @property {Ability[]} abilities
 */

/** @typedef {{ name: string, version: number, mode: string | null, maps: { name: string }[], kinds: Kind[] }} World */

export class Gateway {
  url = new URL(".", location.href);
  /** @type {Access} */
  access = { ready: false, guests: false, admin: false, unlocks_with: null, nodes: false };
  /** @type {Record<string, string>} The admin key is kept here and nowhere else. */
  #headers = {};

  /**
   * @param {string} path
   * @returns {Promise<any>}
   */
  async request(path, method = "GET", headers = this.#headers) {
    const response = await fetch(new URL(path, this.url), {
      method,
      headers,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (!response.ok) {
      throw new Error((await response.text()).trim() || `the gateway answered ${response.status}`, {
        cause: response.status,
      });
    }
    return response.json();
  }

  /**
   * A request for repeated use: a failure resolves to `{ unavailable }` instead of throwing.
   * @param {string} path
   * @returns {Promise<any>}
   */
  poll(path) {
    return this.request(path).catch(({ cause }) => ({
      unavailable: cause === 401
        ? STALE_KEY[this.access.unlocks_with ?? "key"]
        : "the gateway does not answer",
    }));
  }

  /**
   * Gets a binary route. Resolves to `null` on a failure.
   * @param {string} path
   */
  bytes(path) {
    return fetch(new URL(path, this.url), { headers: this.#headers, signal: AbortSignal.timeout(TIMEOUT_MS) })
      .then((response) => response.ok ? response.arrayBuffer() : null)
      .catch(() => null);
  }

  async refreshAccess() {
    /** @type {Access} */
    const access = await this.request("viewer/access");
    // A page whose key has gone stale keeps polling, so that the refusals tell the user what to do.
    this.access = { ...access, admin: access.admin || this.access.admin && access.unlocks_with !== null };
  }

  /**
   * Tries `key`, and keeps it if it is the admin key.
   * @param {string} key
   */
  async unlock(key) {
    if (!/^[!-~]+$/.test(key)) return false;
    const headers = { authorization: `Bearer ${key}` };
    /** @type {Access} */
    const access = await this.request("viewer/access", "GET", headers);
    if (access.admin) [this.access, this.#headers] = [access, headers];
    return access.admin;
  }

  /**
   * A source of guest tickets, which are all for the same player while the tab is open.
   * @param {string} name
   */
  playerTickets(name) {
    const pass = remembered("pass", [...crypto.getRandomValues(new Uint32Array(8))].join("-"));
    return () => guestTickets(this.url, { name, pass, headers: this.#headers })();
  }

  /** @param {bigint} player */
  followerTickets(player) {
    return async () => /** @type {string} */ ((await this.request(`admin/clients/${player}/follow`, "POST"))
      .ticket);
  }
}

/**
 * @param {string} name
 * @param {string} fresh The value to store if this tab has none under `name`.
 */
export function remembered(name, fresh) {
  try {
    return sessionStorage[`throng.${name}`] ??= fresh;
  } catch {
    // The browser's settings forbid storage.
    return fresh;
  }
}

/**
 * Reads the token of `throng dev`, and moves it from the address to the tab's storage so that the address can be
 * shared.
 */
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return remembered("token", "");
  try {
    sessionStorage["throng.token"] = token;
    history.replaceState(null, "", location.pathname + location.search);
  } catch {
    // The browser's settings forbid storage, so the token stays in the address for a reload.
  }
  return token;
}

/**
 * Runs `work` for ever, with a pause after each run, and not while the page is hidden.
 * @param {number} pauseMs
 * @param {() => unknown} work
 */
export async function repeat(pauseMs, work) {
  for (;;) {
    if (!document.hidden) await work();
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}
