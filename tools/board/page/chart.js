// Curves with axes, bands and marks, as SVG.
import { make, number } from "./dom.js";
import { scales } from "./scales.js";

/** @typedef {{label: string, color?: number, points: import("./api.js").Points}} Line */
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

/** As `scale`, between powers of ten. @param {number[]} values @param {number} from @param {number} to @returns {ReturnType<typeof scale>} */
function logScale(values, from, to) {
  const least = Math.floor(Math.log10(Math.min(...values)));
  const decades = Math.max(Math.ceil(Math.log10(Math.max(...values))) - least, 1);
  const every = Math.ceil(decades / 6);
  const powers = Array.from({ length: Math.floor(decades / every) + 1 }, (_, index) => 10 ** (least + index * every));
  return {
    ticks: powers.flatMap((power, index) =>
      decades <= 2 && index < decades ? [power, 2 * power, 5 * power] : [power],
    ),
    at: (value) => from + ((to - from) * (Math.log10(value) - least)) / decades,
  };
}

/** A moving average that is not drawn toward 0 at its start, as in TensorBoard. @param {Line} line @param {number} kept @returns {Line} */
function smoothed(line, kept) {
  /** @type {number[]} */
  let sums = [];
  let weight = 0;
  const points = line.points.map(([step, ...values]) => {
    sums = values.map((value, part) => kept * (sums[part] ?? 0) + value);
    weight = kept * weight + 1;
    return [step, ...sums.map((sum) => sum / weight)];
  });
  return { ...line, points };
}

/** @param {number} value @returns {string} */
function tickText(value) {
  return Math.abs(value) >= 1e4 && Math.abs(value) < 1e15 ? compact.format(value) : number(value);
}

export class Chart extends HTMLElement {
  /** @type {Line[]} */ #given = [];
  /** @type {Line[]} */ #lines = [];
  /** @type {Mark[]} */ #marks = [];
  #drawn = "";
  /** @type {number[]} Every line's, in order. */
  #steps = [];
  /** The place among those that is read out. Infinity follows the newest. */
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
      const distances = this.#steps.map((step) => Math.abs(this.#x.at(step) - event.offsetX));
      this.#read(distances.indexOf(Math.min(...distances)));
    };
    this.#svg.onpointerleave = this.#svg.onblur = () => this.#read(Infinity);
    this.#svg.onkeydown = (event) => {
      const last = this.#steps.length - 1;
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (move) this.#read(Math.max(Math.min(this.#place, last) + move * Math.ceil(last / 100), 0));
    };
    new ResizeObserver(() => this.show(this.#given, this.#marks)).observe(this.#readout);
  }

  /** @param {Line[]} lines @param {Mark[]} marks */
  show(lines, marks = []) {
    [this.#given, this.#marks] = [lines, marks];
    if (!this.firstChild) this.append(this.#svg, this.#readout);
    const width = this.#readout.clientWidth;
    const state = JSON.stringify([width, lines, marks, scales()]);
    if (state === this.#drawn || width === 0) return;
    this.#drawn = state;
    this.#lines = lines.map((line, color) => smoothed({ color, ...line }, scales().smooth));
    this.#steps = [...new Set(lines.flatMap((line) => line.points.map(([step]) => step)))].sort((a, b) => a - b);
    this.#svg.setAttribute(
      "aria-label",
      `${lines.map((line) => line.label).join("; ")}, by ${scales().time ? "time" : "step"}`,
    );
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
    const values = points.flatMap((point) => point.slice(1));
    const isLog = scales().log && values.every((value) => value > 0);
    const y = isLog ? logScale(values, bottom, margin.top) : scale(values, bottom, margin.top, 26);
    const axis =
      (scales().time ? "seconds" : "step") + (scales().log && !isLog ? " (no log scale: a value is 0 or less)" : "");
    this.#x = x;
    const shapes = [
      ...y.ticks.flatMap((value) => [
        shape("path", { class: "rule", d: `M${margin.left} ${y.at(value)}H${right}` }),
        shape("text", { x: margin.left - 6, y: y.at(value) + 4, "text-anchor": "end" }, tickText(value)),
      ]),
      ...x.ticks.map((step) =>
        shape("text", { x: x.at(step), y: bottom + 16, "text-anchor": "middle" }, tickText(step)),
      ),
      shape("text", { x: (margin.left + right) / 2, y: bottom + 30, "text-anchor": "middle" }, axis),
    ];
    for (const line of this.#lines) {
      const color = `var(--c${line.color})`;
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
    const step = this.#steps[place];
    this.#cursor.setAttribute(
      "d",
      step === undefined ? "" : `M${this.#x.at(step)} ${margin.top}V${this.#height - margin.bottom}`,
    );
    const entries = this.#lines.map((line) => {
      const point = line.points.findLast(([at]) => at <= (step ?? Infinity));
      const swatch = make("span", "swatch");
      swatch.style.background = `var(--c${line.color})`;
      const when = (/** @type {number} */ at) =>
        scales().time ? `${number(Number(at.toPrecision(3)))} s` : `step ${number(at)}`;
      return make("div", "", swatch, line.label, point ? `: ${number(point[1])} at ${when(point[0])}` : "");
    });
    this.#readout.replaceChildren(...entries);
  }
}

customElements.define("knurl-chart", Chart);
