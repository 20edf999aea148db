// A supervised model's answers for a few rows, and its confusion matrix.
import { post } from "./api.js";
import { button, causeOf, make, number, table, write } from "./dom.js";

/** @typedef {{cells: string[], truth: string, answer: string, pictures: string[], chance?: number, right?: boolean, boxes?: number[][]}} Row */
/** @typedef {{labels: string[], columns: string[], counts: number[][], rows: number}} Confusion */
/** @typedef {{checkpoint: string, step: number, columns: string[], rows: Row[], confusion?: Confusion}} Batch */

/** @param {Row} row @returns {HTMLElement} */
function answerOf(row) {
  const sign = row.right === undefined ? "" : row.right ? "\u2713 " : "\u2717 ";
  const chance = row.chance === undefined ? "" : ` (${Math.round(100 * row.chance)}%)`;
  return make("span", sign && (row.right ? "good" : "bad"), sign + row.answer + chance);
}

/** @param {Row} row @returns {HTMLElement} */
function figureOf(row) {
  const frames = row.pictures.map((src, index) =>
    make("div", "frame", make("img", { src, alt: index ? "Its reconstruction" : "An input" })),
  );
  for (const [left, top, right, bottom] of row.boxes ?? []) {
    const box = frames[0].appendChild(make("div", "box"));
    box.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
  }
  const truth = make("div", "soft", row.right ? "" : row.truth);
  return make("figure", "", ...frames, make("figcaption", "", answerOf(row), truth, row.cells.join(", ")));
}

/** @param {Confusion} confusion @returns {Node[]} */
function matrixOf({ labels, columns, counts, rows }) {
  const node = table(
    ["true", ...columns],
    counts.map((line, index) => [labels[index], ...line.map(number)]),
  );
  node.classList.add("matrix");
  const cells = node.querySelectorAll("td:not(:first-child)");
  const shares = counts.flatMap((line) => line.map((count) => count / Math.max(...line, 1)));
  for (const [index, cell] of cells.entries()) {
    if (cell instanceof HTMLElement)
      cell.style.background = `color-mix(in srgb, var(--c0) ${40 * Math.sqrt(shares[index])}%, transparent)`;
  }
  return [
    make("p", "soft", `Confusion matrix of the split's first ${number(rows)} rows, with predictions across`),
    node,
  ];
}

/** @param {Batch} batch @returns {Node[]} */
function nodesOf({ rows, columns, confusion }) {
  const shown = rows[0]?.pictures.length
    ? make("div", "gallery", ...rows.map(figureOf))
    : table(
        [...columns, "true", "predicted"],
        rows.map((row) => [...row.cells, row.truth, answerOf(row)]),
      );
  const key = rows[0]?.boxes ? [make("p", "soft", "The true box is solid, and the found one dashed.")] : [];
  return [shown, ...key, ...(confusion ? matrixOf(confusion) : [])];
}

/** @param {string} id @returns {HTMLElement} */
export function batchPanel(id) {
  const note = make("span", { role: "status", className: "soft" });
  const stage = make("div", "");
  /** @param {string} split */
  async function show(split) {
    write(note, "Predicting...");
    try {
      /** @type {Batch} */
      const batch = await post("show", { id, split });
      stage.replaceChildren(...nodesOf(batch));
      write(note, `From the ${batch.checkpoint} checkpoint, at step ${number(batch.step)}`);
    } catch (error) {
      write(note, causeOf(error));
    }
  }
  const buttons = [
    button("Show a validation batch", () => show("validation")),
    button("Show a training batch", () => show("train")),
  ];
  return make("section", { ariaLabel: "A batch" }, make("div", "row", ...buttons, note), stage);
}
