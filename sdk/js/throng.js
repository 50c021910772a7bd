// Throng's JavaScript client. docs/programmer/javascript.md is its guide.

export { Client, guestTickets } from "./client.js";
export { Coordinates } from "./coordinates.js";
export { Entity } from "./entity.js";
export { CloseCode } from "./messages.js";
export { WireError } from "./readers.js";
export { Session } from "./session.js";
export { View } from "./view.js";

/** @typedef {import("./additions.js").Target} Target */
/** @typedef {import("./client.js").Closed} Closed */
/** @typedef {import("./coordinates.js").Engine} Engine */
/** @typedef {import("./entity.js").Modifier} Modifier */
/** @typedef {import("./entity.js").Shape} Shape */
/** @typedef {import("./entity.js").Telegraph} Telegraph */
/** @typedef {import("./input.js").Input} Input */
/** @typedef {import("./messages.js").Death} Death */
/** @typedef {import("./messages.js").Space} Space */
/** @typedef {import("./messages.js").Welcome} Welcome */
/** @typedef {import("./snapshot.js").Point} Point */
