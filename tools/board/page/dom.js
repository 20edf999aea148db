// Making elements. Text only ever becomes text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties Or its class.
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  element.append(...children);
  return element;
}

/** @param {string} text @param {() => unknown} onclick @returns {HTMLButtonElement} */
export function button(text, onclick) {
  return make("button", { type: "button", onclick }, text);
}

/** @param {string[]} heads @param {(Node | string)[][]} rows @returns {HTMLElement} */
export function table(heads, rows) {
  const lines = rows.map((row) => make("tr", "", ...row.map((cell) => make("td", "", cell))));
  const top = make("tr", "", ...heads.map((head) => make("th", { scope: "col" }, head)));
  return make("div", "scroll", make("table", "", top, ...lines));
}

/** @type {WeakMap<Element, Map<string, Element>>} */
const children = new WeakMap();

/**
 * Gives `parent` a child for each item. One that is already there is kept, with its focus and any typing.
 * @template Item
 * @template {Element} Child
 * @param {Element} parent
 * @param {Map<string, Item>} items
 * @param {(item: Item, key: string) => Child} create
 * @param {(child: Child, item: Item) => void} [update]
 */
export function keep(parent, items, create, update) {
  const known = children.get(parent) ?? new Map();
  children.set(parent, known);
  for (const [key, child] of known) {
    if (!items.has(key) && known.delete(key)) child.remove();
  }
  let next = parent.firstElementChild;
  for (const [key, item] of items) {
    const child = known.get(key) ?? create(item, key);
    known.set(key, child);
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
    update?.(child, item);
  }
}

/** @param {Node} node @param {string} text */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @param {HTMLSelectElement} select @param {string[]} names */
export function offer(select, names) {
  keep(select, new Map(names.map((name) => [name, name])), (name) => new Option(name, name));
}

const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 });
const whole = new Intl.NumberFormat("en");

/** @param {number | null} value @returns {string} */
export function number(value) {
  if (value === null) return "";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) return Number(value.toPrecision(3)).toExponential();
  return (Number.isInteger(value) ? whole : plain).format(value);
}

/** @param {unknown} error @returns {string} */
export function causeOf(error) {
  return error instanceof Error ? error.message : String(error);
}
