// The list of runs, and which view is beside it.
import { choices, choose, folderOf, linkTo, picksWith } from "./address.js";
import { get, shareOf } from "./api.js";
import { compareView, tallyOf } from "./compare.js";
import { causeOf, keep, make, write } from "./dom.js";
import { runView, stateOf } from "./run.js";

/** @import {Summary, View} from "./api.js" */
/** @typedef {{name: string, text: string, share: number, link: string, pick: string}} Entry */

const periodMilliseconds = 1000;

const [list, main, trouble, theme] = ["list", "view", "trouble", "theme"].map(
  (id) => /** @type {HTMLElement} */ (document.getElementById(id)),
);
const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
/** @type {{root: string, runs: Summary[]}} */
let catalog = { root: "", runs: [] };
/** @type {{link: string, view: View} | null} */
let shown = null;

/** A folder of runs is one entry, unless a filter looks inside it. @param {string} wanted @returns {Entry[]} */
function entriesFor(wanted) {
  /** @type {Entry[]} */
  const entries = [];
  for (const [folder, runs] of Map.groupBy(catalog.runs, (run) => folderOf(run.id))) {
    const name = folder || "All runs in this folder";
    if (runs.length > 1 && !wanted)
      entries.push({ name, ...tallyOf(runs), link: linkTo("sweep", folder), pick: `${folder}/` });
    for (const run of wanted || !folder || runs.length === 1 ? runs : []) {
      if (run.id.toLowerCase().includes(wanted))
        entries.push({
          name: run.id,
          text: stateOf(run),
          share: shareOf(run),
          link: linkTo("run", run.id),
          pick: run.id,
        });
    }
  }
  return entries;
}

function showList() {
  const entries = entriesFor(filter.value.toLowerCase());
  /** @param {Entry} entry @returns {HTMLElement} */
  const create = ({ name, link, pick }) => {
    const box = make("input", { type: "checkbox", ariaLabel: `Compare ${name}` });
    box.onchange = () => choose({ run: [], sweep: [], pick: picksWith(pick, box.checked) });
    return make("li", "", make("a", { href: link }, name, make("small", "soft"), make("progress", { value: 0 })), box);
  };
  const picks = new Set(choices().getAll("pick"));
  keep(list, new Map(entries.map((entry) => [entry.link, entry])), create, (item, entry) => {
    const link = item.children[0];
    Object.assign(item.children[1], { checked: picks.has(entry.pick) });
    link.ariaCurrent = String(entry.link === shown?.link);
    write(link.children[0], entry.text);
    link.children[1].setAttribute("value", String(entry.share));
  });
}

/** @returns {View} */
function welcome() {
  const commands = "knurl train configs/acrobot.yaml\nknurl sweep configs/cartpole.yaml 'matrix.seed={range: 10}'";
  const text = `Any run under ${catalog.root} appears here as it starts. These write under runs/, unless --out names another folder:`;
  return {
    nodes: [make("h1", "", "No runs yet"), make("section", "", text, make("pre", "", commands))],
    update: async () => {},
  };
}

/** With no choice, it stays with the first run that it finds training, or else the first entry. */
async function showView() {
  if (!location.hash && catalog.runs.length) {
    const live = catalog.runs.filter((run) => run.status === "training" || run.status === "paused");
    history.replaceState(null, "", live.length === 1 ? linkTo("run", live[0].id) : entriesFor("")[0].link);
  }
  const [run, folder] = [choices().get("run"), choices().get("sweep")];
  const link =
    run !== null ? linkTo("run", run) : folder !== null ? linkTo("sweep", folder) : catalog.runs.length ? "ticked" : "";
  if (shown?.link !== link) {
    shown = { link, view: run !== null ? runView(run, refresh) : link ? compareView(folder) : welcome() };
    main.replaceChildren(...shown.view.nodes);
    document.title = `${run || folder || "Runs"} - Knurl`;
  }
  showList();
  await shown.view.update(catalog.runs);
}

async function refresh() {
  try {
    catalog = await get("runs");
    trouble.hidden = true;
    await showView();
  } catch (error) {
    trouble.hidden = false;
    write(trouble, `The board does not answer (${causeOf(error)}). Is knurl board still running?`);
  }
}

filter.value = choices().get("filter") ?? "";
filter.oninput = () => choose({ filter: filter.value ? [filter.value] : [] });
addEventListener("choice", showView);
theme.onclick = () => {
  const isDark = localStorage.theme
    ? localStorage.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.style.colorScheme = localStorage.theme = isDark ? "light" : "dark";
};
document.documentElement.style.colorScheme = localStorage.theme ?? "";
addEventListener("hashchange", () => {
  filter.value = choices().get("filter") ?? "";
  shown = null;
  showView();
  main.focus();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  filter.focus();
});

for (;;) {
  if (!document.hidden || !shown) await refresh();
  await new Promise((resolve) => setTimeout(resolve, periodMilliseconds));
}
