// An episode from the latest checkpoint, beside its Q values or its policy.
import { post } from "./api.js";
import { button, causeOf, make, number, write } from "./dom.js";

/**
 * @typedef {object} Episode
 * @property {string} checkpoint
 * @property {number} step
 * @property {string} render_error
 * @property {string[]} labels
 * @property {{values: (number | null)[], chosen: number[], picture: number}[]} moves
 * @property {number[]} rewards
 * @property {boolean} ended
 * @property {number} rate
 * @property {string[]} pictures
 */

const mostActions = 20;

/** @param {Episode} episode @param {Episode["moves"][number]} move @returns {Node[]} */
function barsOf(episode, move) {
  const legal = move.values.filter((value) => value !== null);
  const [least, most] = [Math.min(...legal), Math.max(...legal)];
  const rows = [...move.values.entries()];
  if (rows.length > mostActions) rows.sort((a, b) => (b[1] ?? -Infinity) - (a[1] ?? -Infinity));
  return rows.slice(0, mostActions).flatMap(([action, value]) => {
    const bar = make("div", move.chosen.includes(action) ? "bar chosen" : "bar");
    bar.style.width = `${value === null ? 0 : 15 + (85 * (value - least)) / (most - least || 1)}%`;
    return [
      make("span", "soft", episode.labels[action]),
      bar,
      make("span", "", value === null ? "masked" : number(value)),
    ];
  });
}

/** @param {number[]} values @returns {Node[]} */
function histogramOf(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const counts = new Array(16).fill(0);
  for (const value of values) counts[Math.min(Math.floor((16 * (value - least)) / (most - least || 1)), 15)]++;
  const bars = counts.map((count) => {
    const bar = make("div", "");
    bar.style.height = `${(100 * count) / Math.max(...counts)}%`;
    return bar;
  });
  return [make("div", "histogram", ...bars), make("span", "", `${number(least)} to ${number(most)}`)];
}

/** How often each choice was made, and how each number was spread. @param {Episode} episode @returns {HTMLElement} */
function actionsOf({ labels, moves }) {
  const rows = labels.map((label, action) => ({
    label,
    action,
    taken: moves.filter((move) => move.chosen.includes(action)),
  }));
  if (rows.length > mostActions) rows.sort((a, b) => b.taken.length - a.taken.length);
  const cells = rows.slice(0, mostActions).flatMap(({ label, action, taken }) => {
    const choice = label.match(/^[PQ]\((.*)\)$/)?.[1];
    if (choice === undefined)
      return [make("span", "soft", label), ...histogramOf(taken.map((move) => move.values[action] ?? 0))];
    const bar = make("div", "bar chosen");
    bar.style.width = `${(100 * taken.length) / moves.length}%`;
    const name = label.startsWith("Q") ? `action = ${choice}` : choice;
    return [make("span", "soft", name), bar, make("span", "", `${Math.round((100 * taken.length) / moves.length)}%`)];
  });
  return make("div", { className: "values", role: "group", ariaLabel: "Actions in this episode" }, ...cells);
}

/** @param {Episode} episode @returns {HTMLElement} */
function playerOf(episode) {
  const picture = make("img", { alt: "The environment", hidden: !episode.pictures.length });
  const values = make("div", "values");
  const slider = make("input", {
    type: "range",
    max: String(episode.rewards.length),
    ariaLabel: "Step of the episode",
  });
  const count = make("span", "soft");
  let isPlaying = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  const toggle = button("", () => {
    isPlaying = !isPlaying;
    show(slider.valueAsNumber % episode.rewards.length);
  });

  /** @param {number} step */
  function show(step) {
    slider.valueAsNumber = step;
    if (episode.pictures[step]) picture.src = episode.pictures[step];
    values.replaceChildren(
      ...barsOf(episode, episode.moves.findLast((move) => move.picture <= step) ?? episode.moves[0]),
    );
    const total = episode.rewards.slice(0, step).reduce((sum, reward) => sum + reward, 0);
    write(
      count,
      `step ${step} of ${episode.rewards.length}${episode.ended ? "" : " (cut short)"}, return ${number(total)}`,
    );
    isPlaying &&= step < episode.rewards.length;
    write(toggle, isPlaying ? "Hold" : "Play");
  }

  slider.oninput = () => {
    isPlaying = false;
    show(slider.valueAsNumber);
  };
  const node = make(
    "div",
    "",
    make("p", { hidden: !episode.render_error }, episode.render_error),
    make("div", "stage", picture, values),
    make("div", "row", toggle, slider, count),
    make("p", "soft", "Actions in this episode"),
    actionsOf(episode),
  );
  const timer = setInterval(() => {
    if (!node.isConnected) clearInterval(timer);
    else if (isPlaying) show(slider.valueAsNumber + 1);
  }, 1000 / episode.rate);
  show(0);
  return node;
}

/** @param {string} id @returns {HTMLElement} */
export function episodePanel(id) {
  const note = make("span", { role: "status", className: "soft" });
  const stage = make("div", "");
  let seed = 0;
  const start = button("Play an episode", async () => {
    write(note, "Playing...");
    try {
      /** @type {Episode} */
      const episode = await post("show", { id, seed: seed++ });
      stage.replaceChildren(playerOf(episode));
      write(note, `From the ${episode.checkpoint} checkpoint, at step ${number(episode.step)}`);
    } catch (error) {
      write(note, causeOf(error));
    }
  });
  return make("section", { ariaLabel: "An episode" }, make("div", "row", start, note), stage);
}
