// Several runs side by side: those that are ticked, or else those of a folder.
import { choices, choose, folderOf, linkTo, picksWith } from "./address.js";
import { post, shareOf } from "./api.js";
import { Chart } from "./chart.js";
import { causeOf, keep, make, number, write } from "./dom.js";
import { scaleControls, scales, toggle } from "./scales.js";

/** @import {Points, Summary, View} from "./api.js" */
/** @typedef {{label: string, runs: number, color: number, points: Points}} Band */
/** @typedef {{problem: string, metric: string, count: number, lines: Band[]}} Charted */

/** @param {Summary[]} runs @returns {{share: number, text: string}} */
export function tallyOf(runs) {
  const counts = [...Map.groupBy(runs, (run) => run.status)].map(
    ([status, own]) => `${own.length} ${status.replace("_", " ")}`,
  );
  return { share: runs.reduce((sum, run) => sum + shareOf(run), 0) / (runs.length || 1), text: counts.join(", ") };
}

/** @param {Summary} run @param {boolean} isInFolder @returns {HTMLTableRowElement} */
function rowOf({ id }, isInFolder) {
  const link = make("a", { href: linkTo("run", id) }, isInFolder ? id.slice(id.lastIndexOf("/") + 1) : id);
  const box = make("input", { type: "checkbox", ariaLabel: `Draw ${id}`, hidden: !isInFolder });
  box.onchange = () => choose({ pick: picksWith(id, box.checked) });
  return make("tr", "", make("td", "", box, link), make("td", ""), make("td", ""), make("td", ""));
}

/** @param {HTMLTableRowElement} row @param {Summary} run @param {boolean} isTicked */
function showRow(row, run, isTicked) {
  const texts = [
    run.status.replace("_", " "),
    `${number(run.step)} (${Math.floor(100 * shareOf(run))}%)`,
    run.score === null ? "" : `${run.metric} ${number(run.score)}`,
  ];
  for (const [index, text] of texts.entries()) write(row.cells[index + 1], text);
  Object.assign(row.cells[0].children[0], { checked: isTicked });
}

/** @param {HTMLElement} parent @param {string[]} names @param {Charted[]} charts */
function showMetrics(parent, names, charts) {
  const shown = new Set(charts.map((chart) => chart.metric));
  const onchange = () => {
    const ticked = [...parent.querySelectorAll("input")].filter((box) => box.checked);
    choose({ metric: ticked.map((box) => box.value) });
  };
  keep(
    parent,
    new Map(names.map((name) => [name, name])),
    (name) => make("label", "row", make("input", { type: "checkbox", value: name, onchange }), name),
    (label, name) => Object.assign(label.children[0], { checked: shown.has(name) }),
  );
}

/** @param {HTMLElement} parent @param {Charted[]} charts */
function showCharts(parent, charts) {
  keep(
    parent,
    new Map(charts.map((chart) => [`${chart.problem}: ${chart.metric}`, chart])),
    (_, title) => make("section", { ariaLabel: title }, make("h2", "", title), make("div", "soft"), new Chart(280)),
    (card, { count, lines }) => {
      const notes = [
        lines.some((line) => line.runs > 1) ? "Interquartile mean, and the middle half of seeds." : "",
        count > lines.length ? `The best ${lines.length} of ${count}.` : "",
        count ? "" : "Nothing to draw yet.",
      ];
      write(card.children[1], notes.join(" "));
      const named = lines.map((line) => ({
        ...line,
        label: line.runs > 1 ? `${line.label} (n = ${line.runs})` : line.label,
      }));
      if (card.lastChild instanceof Chart) card.lastChild.show(named);
    },
  );
}

/** @param {string | null} folder @returns {View} */
export function compareView(folder) {
  const [state, progress, problem] = [make("div", "soft"), make("progress", { value: 0 }), make("div", "bad")];
  const [metrics, charts, rows] = [make("div", "row controls"), make("div", "grid wide"), make("tbody", "")];
  const heads = ["run", "status", "step", "final score"].map((head) => make("th", { scope: "col" }, head));
  const title = folder === null ? "Ticked runs" : folder || "All runs in this folder";
  let requests = 0;
  return {
    nodes: [
      make("header", "stack", make("h1", "", title), state, progress, problem),
      make(
        "section",
        "stack",
        scaleControls(toggle("apart", "A line for each run")),
        make("details", "", make("summary", "soft", "Metrics"), metrics),
      ),
      charts,
      make("section", "scroll", make("table", "", make("thead", "", make("tr", "", ...heads)), rows)),
    ],
    async update(all) {
      const now = choices();
      const picks = new Set(now.getAll("pick"));
      const isPicked = (/** @type {Summary} */ run) => picks.has(run.id) || picks.has(`${folderOf(run.id)}/`);
      const wanted = (now.get("filter") ?? "").toLowerCase();
      const runs = all.filter(
        (run) =>
          (folder === null ? isPicked(run) : folderOf(run.id) === folder) && run.id.toLowerCase().includes(wanted),
      );
      const { share, text } = tallyOf(runs);
      write(state, text || (wanted ? "No run here passes the filter." : "Tick runs in the list to compare them."));
      progress.value = share;
      keep(
        rows,
        new Map(runs.map((run) => [run.id, run])),
        (run) => rowOf(run, folder !== null),
        (row, run) => showRow(row, run, isPicked(run)),
      );

      const ids = (runs.some(isPicked) ? runs.filter(isPicked) : runs).map((run) => run.id);
      const request = ++requests;
      try {
        /** @type {{metrics: string[], charts: Charted[]}} */
        const found = await post("compare", {
          ids,
          metrics: now.getAll("metric"),
          time: scales().time,
          apart: now.has("apart"),
        });
        if (request !== requests) return;
        write(problem, "");
        showMetrics(metrics, found.metrics, found.charts);
        showCharts(charts, found.charts);
      } catch (error) {
        write(problem, causeOf(error));
      }
    },
  };
}
