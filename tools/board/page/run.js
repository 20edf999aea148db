// One run: its progress, controls, curves and settings.
import { folderOf, linkTo } from "./address.js";
import { get, shareOf } from "./api.js";
import { batchPanel } from "./batch.js";
import { Chart } from "./chart.js";
import { causeOf, keep, make, number, offer, table, write } from "./dom.js";
import { episodePanel } from "./episode.js";
import { scaleControls, scales } from "./scales.js";
import { steering } from "./steering.js";

/** @import {Edit, Run, Summary, View} from "./api.js" */
/** @import {Line} from "./chart.js" */

const counters = /(^|\/)(episodes|updates|target_syncs|rows|epoch)$/;

/** @param {Run} run @param {number} step @returns {number} */
function placeOf(run, step) {
  return scales().time ? step * run.seconds_per_step : step;
}

/** One chart has a metric on each split. @param {Run} run @returns {Map<string, Line[]>} */
function chartsOf(run) {
  const titleOf = (/** @type {string} */ name) =>
    name.replace(/^(eval|train)\//, "").replace(/^mean_(return|episode_steps)$/, "$1");
  const first = [
    titleOf(`eval/${run.metric}`),
    "rating",
    "win_rate",
    "return",
    "loss",
    "q_value",
    "value",
    "kl",
    "entropy",
    "learning_rate",
    "epsilon",
  ];
  const rankOf = (/** @type {string} */ name) =>
    first.includes(titleOf(name)) ? first.indexOf(titleOf(name)) : first.length;
  const names = Object.keys(run.curves).filter((name) => !counters.test(name));
  /** @type {Map<string, Line[]>} */
  const charts = new Map();
  for (const name of names.sort((a, b) => rankOf(a) - rankOf(b) || a.length - b.length)) {
    const points =
      scales().time && !run.seconds_per_step
        ? []
        : run.curves[name].map(([step, value]) => [placeOf(run, step), value]);
    charts.set(titleOf(name), [...(charts.get(titleOf(name)) ?? []), { label: name, points }]);
  }
  return charts;
}

/** @param {Edit} edit @returns {string} */
function editText({ step, key, value }) {
  return `Step ${number(step)}: ${key} ${typeof value === "number" ? `set to ${number(value)}` : "back to the config's"}`;
}

/** @param {Run} run @param {Run | null} other @returns {HTMLElement} */
function settingsOf(run, other) {
  const runs = other ? [run, other] : [run];
  const keys = [...new Set(runs.flatMap((one) => Object.keys(one.settings)))];
  const rows = keys
    .filter((key) => !other || run.settings[key] !== other.settings[key])
    .map((key) => [key, ...runs.map((one) => String(one.settings[key] ?? "-"))]);
  const node = rows.length
    ? table(["setting", ...runs.map((one) => one.id)], rows)
    : make("p", "", "They have the same settings.");
  return other ? node : make("details", "", make("summary", "soft", "All settings"), node);
}

/** @param {Summary} run @returns {string} */
export function stateOf(run) {
  const score = run.score === null ? "" : `, ${run.metric} ${number(run.score)}`;
  return `${run.status.replace("_", " ")}, step ${number(run.step)}${run.budget ? ` of ${number(run.budget)}` : ""}${score}`;
}

/** @param {string} id @param {() => unknown} refresh @returns {View} */
export function runView(id, refresh) {
  const folder = folderOf(id);
  const title = folder ? [make("a", { href: linkTo("sweep", folder) }, folder), id.slice(folder.length)] : [id];
  const [state, problem, progress] = [
    make("div", { id: "state", className: "soft" }),
    make("div", "bad"),
    make("progress", { value: 0 }),
  ];
  const controls = steering(id, refresh);
  const [model, charts, edits, settings] = [make("div", ""), make("div", "grid"), make("div", "soft"), make("div", "")];
  const others = make("select", {});
  /** @type {Run | null} */
  let latest = null;

  others.onchange = async () => {
    try {
      /** @type {Run | null} */
      const other = others.value ? await get("run", { id: others.value }) : null;
      if (latest) settings.replaceChildren(settingsOf(latest, other));
    } catch (error) {
      settings.replaceChildren(make("p", "bad", causeOf(error)));
    }
  };
  const comparing = make("section", "stack", make("label", "row", "Settings that differ from", others), settings);

  return {
    nodes: [
      make("header", "stack", make("h1", "", ...title), state, progress, problem),
      controls.node,
      model,
      scaleControls(),
      charts,
      edits,
      comparing,
    ],
    async update(runs) {
      offer(others, ["", ...runs.map((run) => run.id).filter((other) => other !== id)]);
      /** @type {Run} */
      let run;
      try {
        run = await get("run", { id });
      } catch (error) {
        return write(problem, causeOf(error));
      }
      if (!latest) {
        model.append(run.task === "agent" ? episodePanel(id) : batchPanel(id));
        settings.append(settingsOf(run, null));
      }
      latest = run;
      write(state, stateOf(run));
      write(problem, run.problem ?? "");
      progress.value = shareOf(run);
      controls.update(run.live);
      const marks = run.edits
        .filter((edit) => edit.action === "set")
        .map((edit) => ({ step: placeOf(run, edit.step), text: editText(edit) }));
      keep(edits, new Map(marks.map(({ text }) => [text, text])), (text) => make("div", "", text));
      keep(
        charts,
        chartsOf(run),
        (_, name) => make("section", { ariaLabel: name }, make("h2", "", name), new Chart(180)),
        (card, lines) => card.lastChild instanceof Chart && card.lastChild.show(lines, marks),
      );
    },
  };
}
