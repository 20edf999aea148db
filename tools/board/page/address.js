// What is shown, kept in the address so that a link to it shows the same.

/** @returns {URLSearchParams} */
export function choices() {
  return new URLSearchParams(location.hash.slice(1));
}

/** Replaces these choices, and tells the page. An empty list removes one. @param {Record<string, string[]>} changes */
export function choose(changes) {
  const next = choices();
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of values) next.append(name, value);
  }
  history.replaceState(null, "", `#${next}`);
  dispatchEvent(new Event("choice"));
}

/** @param {"run" | "sweep"} kind @param {string} id @returns {string} */
export function linkTo(kind, id) {
  return `#${new URLSearchParams({ [kind]: id })}`;
}

/** @param {string} id @returns {string} */
export function folderOf(id) {
  return id.slice(0, Math.max(id.lastIndexOf("/"), 0));
}

/** A pick is a run's id, or a folder with a slash after it. @param {string} pick @param {boolean} isTicked @returns {string[]} */
export function picksWith(pick, isTicked) {
  const others = choices()
    .getAll("pick")
    .filter((other) => other !== pick);
  return isTicked ? [...others, pick] : others;
}
