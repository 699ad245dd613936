// The list of changes. Instances that change alike fold into a row, and only rows in view exist.

import { indexed } from "./data.js";
import { badge, element, highlighted, part } from "./dom.js";

/** @typedef {import("./data.js").Entry} Entry */
/**
 * A change, or the head of a fold, which stands for its first.
 * @typedef {{entry: Entry, fold?: Entry[], isInside?: boolean}} Row
 */

const ROW_HEIGHT = 50;
const FOLD_FROM = 4;

/** @param {Entry} entry */
function foldKey(entry) {
  return [entry.verb, entry.group, entry.why, entry.cause].join("\n");
}

export class ChangeList {
  /** @param {(row: Row | undefined) => void} onSelect */
  constructor(onSelect) {
    this.onSelect = onSelect;
    this.frame = part("list");
    /** @type {Map<string, Entry[]>} */
    this.groups = new Map();
    /** @type {Set<string>} */
    this.unfolded = new Set();
    /** @type {Row[]} */
    this.rows = [];
    /** @type {string[]} */
    this.words = [];
    this.position = 0;
    this.frame.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.frame);
  }

  /** @returns {Row | undefined} */
  get current() {
    return this.rows[this.position];
  }

  /**
   * @param {Entry[]} entries
   * @param {string[]} words the ones to mark
   */
  show(entries, words) {
    this.groups = indexed(entries, (entry) => [foldKey(entry)]);
    this.words = words;
    this.arrange();
    this.select(0);
  }

  arrange() {
    this.rows = [...this.groups].flatMap(([key, alike]) => {
      if (alike.length < FOLD_FROM) return alike.map((entry) => ({ entry }));
      const inside = this.unfolded.has(key) ? alike : [];
      return [{ entry: alike[0], fold: alike }, ...inside.map((entry) => ({ entry, isInside: true }))];
    });
    part("rows").style.height = `${this.rows.length * ROW_HEIGHT}px`;
  }

  /** @param {number} position */
  select(position) {
    this.position = Math.max(0, Math.min(position, this.rows.length - 1));
    const top = this.position * ROW_HEIGHT;
    const least = top + ROW_HEIGHT - this.frame.clientHeight;
    this.frame.scrollTop = Math.min(top, Math.max(least, this.frame.scrollTop));
    this.draw();
    this.onSelect(this.current);
  }

  /** @param {Entry} entry one of those shown */
  reveal(entry) {
    this.unfolded.add(foldKey(entry));
    this.arrange();
    this.select(this.rows.findIndex((row) => row.entry === entry && !row.fold));
  }

  /**
   * Opens or closes the fold that the selected row belongs to.
   * @param {boolean} isOpen
   */
  setFold(isOpen) {
    const row = this.current;
    if (!row?.fold && (isOpen || !row?.isInside)) return;
    const key = foldKey(row.entry);
    if (isOpen) this.unfolded.add(key);
    else this.unfolded.delete(key);
    this.arrange();
    this.select(this.rows.findIndex(({ fold }) => fold === this.groups.get(key)));
  }

  get rowsInView() {
    return Math.ceil(this.frame.clientHeight / ROW_HEIGHT);
  }

  draw() {
    const first = Math.max(0, Math.floor(this.frame.scrollTop / ROW_HEIGHT) - this.rowsInView);
    const near = this.rows.slice(first, first + 3 * this.rowsInView + 1);
    part("rows").replaceChildren(...near.map((row, at) => this.rowElement(row, first + at)));
    this.frame.setAttribute("aria-activedescendant", `row-${this.position}`);
  }

  /**
   * @param {Row} row
   * @param {number} position
   * @returns {HTMLElement}
   */
  rowElement({ entry, fold, isInside }, position) {
    const name = fold ? entry.group : entry.address;
    const isOpen = this.unfolded.has(foldKey(entry));
    const attributes = {
      id: `row-${position}`,
      class: "row",
      role: "treeitem",
      title: name,
      "aria-level": isInside ? 2 : 1,
      "aria-selected": position === this.position,
      ...(fold && { "aria-expanded": isOpen }),
    };
    const node = element("div", attributes, [
      badge(entry.verb),
      element("div", { class: "words" }, [
        element("div", { class: "address" }, [element("bdi", {}, highlighted(name, this.words))]),
        element("div", { class: "dim" }, highlighted(entry.why, this.words)),
      ]),
    ]);
    if (entry.cause) node.append(badge(entry.cause));
    if (fold) node.append(element("span", { class: "dim" }, [`×${fold.length} ${isOpen ? "▾" : "▸"}`]));
    node.style.top = `${position * ROW_HEIGHT}px`;
    node.style.height = `${ROW_HEIGHT}px`;
    node.addEventListener("click", () => {
      this.select(position);
      if (fold) this.setFold(!isOpen);
    });
    return node;
  }
}
