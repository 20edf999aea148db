// Curves with axes, bands and marks, as SVG.
import { make, number } from "./dom.js";

/** @typedef {{label: string, points: import("./api.js").Points}} Line */
/** @typedef {{step: number, text: string}} Mark */

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const margin = { left: 56, right: 18, top: 8, bottom: 34 };

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children @returns {SVGElement} */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * From one round number to another.
 * @param {number[]} values @param {number} from @param {number} to @param {number} spacing In pixels, between ticks.
 * @returns {{ticks: number[], at: (value: number) => number}}
 */
function scale(values, from, to, spacing) {
  let [least, most] = [Math.min(...values), Math.max(...values)];
  if (most - least <= Math.abs(most) * 1e-4)
    [least, most] = [Math.min(least * 2, 0), Math.max(most * 2, 0) || (least ? 0 : 1)];
  const rough = (most - least) / Math.max(Math.abs(to - from) / spacing, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const tick = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(least / tick);
  const count = Math.max(Math.ceil(most / tick) - first, 1);
  return {
    ticks: Array.from({ length: count + 1 }, (_, index) => (first + index) * tick),
    at: (value) => from + ((to - from) * (value / tick - first)) / count,
  };
}

/** @param {number} value @returns {string} */
function tickText(value) {
  return Math.abs(value) >= 1e4 && Math.abs(value) < 1e15 ? compact.format(value) : number(value);
}

export class Chart extends HTMLElement {
  /** @type {Line[]} */ #lines = [];
  /** @type {Mark[]} */ #marks = [];
  #drawn = "";
  /** The place, among the first line's points, that is read out. Infinity follows the newest. */
  #place = Infinity;
  #x = scale([0], 0, 1, 1);
  #height;
  #svg = shape("svg", { class: "chart", role: "img", tabindex: 0 });
  #cursor = shape("path", { class: "cursor" });
  #readout = make("div", "readout");

  /** @param {number} height */
  constructor(height) {
    super();
    this.#height = height;
    this.#svg.setAttribute("height", String(height));
    this.#svg.onpointermove = (event) => {
      const distances = this.#lines[0]?.points.map(([step]) => Math.abs(this.#x.at(step) - event.offsetX)) ?? [];
      this.#read(distances.indexOf(Math.min(...distances)));
    };
    this.#svg.onpointerleave = this.#svg.onblur = () => this.#read(Infinity);
    this.#svg.onkeydown = (event) => {
      const last = (this.#lines[0]?.points.length ?? 1) - 1;
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (move) this.#read(Math.max(Math.min(this.#place, last) + move * Math.ceil(last / 100), 0));
    };
    new ResizeObserver(() => this.show(this.#lines, this.#marks)).observe(this.#readout);
  }

  /** @param {Line[]} lines @param {Mark[]} marks */
  show(lines, marks = []) {
    [this.#lines, this.#marks] = [lines, marks];
    if (!this.firstChild) this.append(this.#svg, this.#readout);
    const width = this.#readout.clientWidth;
    const state = JSON.stringify([width, lines, marks]);
    if (state === this.#drawn || width === 0) return;
    this.#drawn = state;
    this.#svg.setAttribute("aria-label", `${lines.map((line) => line.label).join("; ")}, by step`);
    this.#svg.replaceChildren(...(lines.some((line) => line.points.length) ? this.#shapes(width) : []));
    this.#read(this.#place);
  }

  /** @param {number} width @returns {SVGElement[]} */
  #shapes(width) {
    const [right, bottom] = [width - margin.right, this.#height - margin.bottom];
    const points = this.#lines.flatMap((line) => line.points);
    const x = scale(
      [0, ...points.map(([step]) => step), ...this.#marks.map((mark) => mark.step)],
      margin.left,
      right,
      55,
    );
    const y = scale(
      points.flatMap((point) => point.slice(1)),
      bottom,
      margin.top,
      26,
    );
    this.#x = x;
    const shapes = [
      ...y.ticks.flatMap((value) => [
        shape("path", { class: "rule", d: `M${margin.left} ${y.at(value)}H${right}` }),
        shape("text", { x: margin.left - 6, y: y.at(value) + 4, "text-anchor": "end" }, tickText(value)),
      ]),
      ...x.ticks.map((step) =>
        shape("text", { x: x.at(step), y: bottom + 16, "text-anchor": "middle" }, tickText(step)),
      ),
      shape("text", { x: (margin.left + right) / 2, y: bottom + 30, "text-anchor": "middle" }, "step"),
    ];
    for (const [index, line] of this.#lines.entries()) {
      const color = `var(--c${index})`;
      /** @param {number} part @returns {string[]} */
      const along = (part) =>
        line.points.map((point) => `${x.at(point[0]).toFixed(1)},${y.at(point[part]).toFixed(1)}`);
      const last = line.points.at(-1);
      if (!last) continue;
      if (last.length > 2)
        shapes.push(
          shape("polygon", { points: [...along(3), ...along(2).reverse()].join(" "), fill: color, opacity: 0.16 }),
        );
      shapes.push(
        shape("polyline", {
          points: along(1).join(" "),
          fill: "none",
          stroke: color,
          "stroke-width": 1.7,
          "stroke-linejoin": "round",
        }),
        shape("circle", { cx: x.at(last[0]), cy: y.at(last[1]), r: 2.5, fill: color }),
      );
    }
    for (const { step, text } of this.#marks) {
      shapes.push(
        shape("path", { class: "mark", d: `M${x.at(step)} ${margin.top}V${bottom}` }, shape("title", {}, text)),
      );
    }
    return [...shapes, this.#cursor];
  }

  /** @param {number} place */
  #read(place) {
    this.#place = place;
    const step = this.#lines[0]?.points[place]?.[0];
    this.#cursor.setAttribute(
      "d",
      step === undefined ? "" : `M${this.#x.at(step)} ${margin.top}V${this.#height - margin.bottom}`,
    );
    const entries = this.#lines.map((line, index) => {
      const point = line.points.findLast(([at]) => at <= (step ?? Infinity));
      const swatch = make("span", "swatch");
      swatch.style.background = `var(--c${index})`;
      return make("div", "", swatch, line.label, point ? `: ${number(point[1])} at step ${number(point[0])}` : "");
    });
    this.#readout.replaceChildren(...entries);
  }
}

customElements.define("knurl-chart", Chart);
