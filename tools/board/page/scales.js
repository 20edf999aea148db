// The controls that every chart of a view obeys.
import { choices, choose } from "./address.js";
import { make } from "./dom.js";

/** @typedef {{smooth: number, log: boolean, time: boolean}} Scales */

/** @returns {Scales} */
export function scales() {
  const now = choices();
  const smooth = Math.min(Math.max(Number(now.get("smooth")) || 0, 0), 0.99);
  return { smooth, log: now.has("log"), time: now.has("time") };
}

/** @param {string} name @param {string} text @returns {HTMLElement} */
export function toggle(name, text) {
  const box = make("input", { type: "checkbox", name, checked: choices().has(name) });
  box.onchange = () => choose({ [name]: box.checked ? ["1"] : [] });
  return make("label", "row", box, text);
}

/** @param {HTMLElement[]} more @returns {HTMLElement} */
export function scaleControls(...more) {
  const slider = make("input", {
    type: "range",
    name: "smooth",
    max: "0.99",
    step: "0.01",
    value: String(scales().smooth),
  });
  slider.oninput = () => choose({ smooth: slider.valueAsNumber ? [slider.value] : [] });
  const smoothing = make("label", "row", "Smoothing", slider);
  return make("div", "row controls", smoothing, toggle("log", "Log scale"), toggle("time", "Time axis"), ...more);
}
