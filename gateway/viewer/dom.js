// DOM helpers. They build the page from text, never from markup.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} name A tag, with any classes after dots.
 * @param {...(Node | string)} children
 */
export function make(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  element.append(...children);
  return element;
}

/**
 * Sets an element's text only if the text differs, so that a selection in the element survives.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Gives a canvas as many pixels as it covers on the screen, and a context that draws in CSS pixels.
 * @param {HTMLElement} element
 */
export function surface(element) {
  const canvas = /** @type {HTMLCanvasElement} */ (element);
  const [width, height, ratio] = [canvas.clientWidth, canvas.clientHeight, Math.min(devicePixelRatio, 2)];
  const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  const ctx = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  ctx.setTransform(ratio, 0, 0, ratio, 0, 0);
  ctx.lineCap = ctx.lineJoin = "round";
  return { ctx, width, height, ratio };
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} bytesPerSecond */
export function rate(bytesPerSecond) {
  if (bytesPerSecond >= 1e6) return `${(bytesPerSecond / 1e6).toFixed(1)} MB/s`;
  return bytesPerSecond >= 1000
    ? `${(bytesPerSecond / 1000).toFixed(1)} kB/s`
    : `${Math.round(bytesPerSecond)} B/s`;
}
