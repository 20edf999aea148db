// A folder of runs: bands over seeds, and a row for each run.
import { folderOf, get, linkTo, shareOf } from "./api.js";
import { Chart } from "./chart.js";
import { causeOf, keep, make, number, offer, write } from "./dom.js";

/** @import {Points, Summary, View} from "./api.js" */
/** @typedef {{metric: string, metrics: string[], count: number, groups: {label: string, runs: number, points: Points}[]}} Sweep */

/** @param {Summary[]} runs @returns {{share: number, text: string}} */
export function tallyOf(runs) {
  const counts = [...Map.groupBy(runs, (run) => run.status)].map(
    ([status, own]) => `${own.length} ${status.replace("_", " ")}`,
  );
  return { share: runs.reduce((sum, run) => sum + shareOf(run), 0) / (runs.length || 1), text: counts.join(", ") };
}

/** @param {Summary} run @returns {HTMLTableRowElement} */
function rowOf({ id }) {
  const link = make("a", { href: linkTo("run", id) }, id.slice(id.lastIndexOf("/") + 1));
  return make("tr", "", make("td", "", link), make("td", ""), make("td", ""), make("td", ""));
}

/** @param {HTMLTableRowElement} row @param {Summary} run */
function showRow(row, run) {
  const texts = [
    run.status.replace("_", " "),
    `${number(run.step)} (${Math.floor(100 * shareOf(run))}%)`,
    number(run.score),
  ];
  for (const [index, text] of texts.entries()) write(row.cells[index + 1], text);
}

/** @param {string} folder @param {() => unknown} refresh @returns {View} */
export function sweepView(folder, refresh) {
  const [state, progress, note] = [make("div", "soft"), make("progress", { value: 0 }), make("span", "soft")];
  const metrics = make("select", { onchange: refresh });
  const chart = new Chart(360);
  const rows = make("tbody", "");
  const heads = make(
    "thead",
    "",
    make("tr", "", ...["run", "status", "step", "final score"].map((head) => make("th", { scope: "col" }, head))),
  );
  return {
    nodes: [
      make("header", "stack", make("h1", "", folder || "All runs in this folder"), state, progress),
      make("section", "stack", make("div", "row", make("label", "row", "Metric", metrics), note), chart),
      make("section", "scroll", make("table", "", heads, rows)),
    ],
    async update(all) {
      const runs = all.filter((run) => folderOf(run.id) === folder);
      const { share, text } = tallyOf(runs);
      write(state, text);
      progress.value = share;
      keep(rows, new Map(runs.map((run) => [run.id, run])), rowOf, showRow);
      const wanted = metrics.value;
      try {
        /** @type {Sweep} */
        const sweep = await get("sweep", { folder, metric: wanted });
        if (metrics.value !== wanted) return;
        offer(metrics, sweep.metrics);
        metrics.value = sweep.metric;
        const cut =
          sweep.count > sweep.groups.length ? `; the best ${sweep.groups.length} of ${sweep.count} groups` : "";
        write(note, `Interquartile mean, and the middle half of seeds${cut}`);
        chart.show(sweep.groups.map(({ label, runs, points }) => ({ label: `${label} (n = ${runs})`, points })));
      } catch (error) {
        write(note, causeOf(error));
      }
    },
  };
}
