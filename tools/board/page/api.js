// What the board's server gives and takes.

/** @typedef {number[][]} Points Each a step and a value, and in a band its low and high. */
/** @typedef {Record<string, string | number | boolean>} Settings */
/**
 * @typedef {object} Summary
 * @property {string} id
 * @property {string} status
 * @property {number} step
 * @property {number | null} budget
 * @property {number | null} score
 * @property {string} [task]
 * @property {string} [metric]
 * @property {string} [problem]
 */
/** @typedef {{key: string, value: number, edited: boolean}} Knob */
/** @typedef {{step: number, paused: boolean, knobs: Knob[]}} Live */
/** @typedef {{step: number, action: string, key?: string, value?: number | null}} Edit */
/** @typedef {Summary & {settings: Settings, live: Live | null, edits: Edit[], seconds_per_step: number, curves: Record<string, Points>}} Run */
/** @typedef {{nodes: Node[], update: (runs: Summary[]) => Promise<void>}} View */

const token = new URLSearchParams(location.search).get("token") ?? "";

/** @template T @param {Response} response @returns {Promise<T>} */
async function read(response) {
  const json = await response.json();
  if (!response.ok) throw new Error(json.error);
  return json;
}

/** @template T @param {string} name @param {Record<string, string>} [query] @returns {Promise<T>} */
export async function get(name, query) {
  return read(await fetch(`api/${name}?${new URLSearchParams(query)}`, { headers: { "X-Knurl-Token": token } }));
}

/** @template T @param {string} name @param {object} wish @returns {Promise<T>} */
export async function post(name, wish) {
  const headers = { "X-Knurl-Token": token, "Content-Type": "application/json" };
  return read(await fetch(`api/${name}`, { method: "POST", headers, body: JSON.stringify(wish) }));
}

/** @param {Summary} run @returns {number} From 0 to 1. */
export function shareOf(run) {
  if (["finished", "reached_goal", "stopped_early", "pruned"].includes(run.status)) return 1;
  return run.budget ? Math.min(run.step / run.budget, 1) : 0;
}
