// Making elements. Strings only ever become text nodes or the values of fixed attributes.

/** @typedef {Record<string, string | number | boolean>} Attributes */

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 * @returns {T}
 */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  for (const child of children) node.append(child);
  return node;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 * @returns {HTMLElement}
 */
export function element(tag, attributes = {}, children = []) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 * @returns {SVGElement}
 */
export function shape(tag, attributes = {}, children = []) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * An element of `body.html`.
 * @param {string} id
 * @returns {HTMLElement}
 */
export function part(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no ${id}.`);
  return found;
}

/**
 * @param {string} kind
 * @returns {HTMLElement}
 */
export function badge(kind) {
  return element("span", { class: "badge", "data-kind": kind }, [kind]);
}

/**
 * @param {string} text
 * @returns {HTMLElement}
 */
export function remark(text) {
  return element("p", { class: "dim" }, [text]);
}

/**
 * The text, with each of the words marked wherever it occurs.
 * @param {string} text
 * @param {string[]} words
 * @returns {(Node | string)[]}
 */
export function highlighted(text, words) {
  if (words.length === 0) return [text];
  const literals = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pieces = text.split(new RegExp(`(${literals.join("|")})`, "i"));
  return pieces.map((piece, at) => (at % 2 ? element("mark", {}, [piece]) : piece));
}
