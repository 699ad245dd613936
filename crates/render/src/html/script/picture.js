// Draws blocks in columns, each to the right of those that it needs.

import { entriesOfBlock, indexed, page, tally } from "./data.js";
import { element, shape } from "./dom.js";

/** @typedef {import("./data.js").Entry} Entry */
/** @typedef {{column: number, row: number}} Cell */

const BOX = { height: 42, gapAcross: 40, gapDown: 10, margin: 6, padding: 9, letter: 6.95 };
const LABEL_LETTERS = { fewest: 20, crowded: 30, most: 48 };

/**
 * @param {Map<number, number[]>} links each block after those that it needs
 * @returns {Map<number, Cell>}
 */
function layOut(links) {
  /** @type {Map<number, Cell>} */
  const cells = new Map();
  const cellsOfNeeds = (/** @type {number} */ block) =>
    (links.get(block) ?? []).flatMap((need) => cells.get(need) ?? []);
  for (const block of links.keys()) {
    const column = Math.max(0, ...cellsOfNeeds(block).map((cell) => cell.column + 1));
    cells.set(block, { column, row: 0 });
  }
  const needed = new Set([...links.values()].flat());
  const columns = [...indexed(cells, ([, cell]) => [cell.column])].sort(([a], [b]) => a - b);
  for (const [, members] of columns) {
    // Level with the first of its needs if there is room. Blocks without any link go last.
    const wishes = members.map(([block, cell]) => {
      const rows = cellsOfNeeds(block).map((need) => need.row);
      const isAlone = rows.length === 0 && !needed.has(block);
      return { cell, isAlone, row: rows.length ? Math.min(...rows) : 0 };
    });
    wishes.sort((a, b) => Number(a.isAlone) - Number(b.isAlone) || a.row - b.row);
    let free = 0;
    for (const { cell, row } of wishes) {
      cell.row = Math.max(free, row);
      free = cell.row + 1;
    }
  }
  return cells;
}

/**
 * The path between two boxes, given their top left corners. It passes other columns between two rows.
 * @param {{x: number, y: number}} from
 * @param {{x: number, y: number}} to
 * @param {number} width
 * @returns {string}
 */
function arrow(from, to, width) {
  const [start, end, lane] = [from.y + BOX.height / 2, to.y + BOX.height / 2, to.y - BOX.gapDown / 2];
  const [x, span] = [from.x + width, BOX.gapAcross - 6];
  const bend = (/** @type {number} */ drop) => `c${span / 2} 0 ${span / 2} ${drop} ${span} ${drop}`;
  const lastGap = to.x - BOX.gapAcross;
  const way = lastGap > x ? `${bend(lane - start)}H${lastGap}${bend(end - lane)}` : bend(end - start);
  return `M${x} ${start}${way}H${to.x - 1}m-5-4l5 4l-5 4`;
}

/**
 * @param {number} block
 * @param {number} width
 * @param {(entry: Entry) => void} open
 * @returns {SVGElement}
 */
function box(block, width, open) {
  const { name } = page.blocks[block];
  const entries = entriesOfBlock.get(block) ?? [];
  const letters = Math.floor((width - 2 * BOX.padding) / BOX.letter);
  const label = name.length > letters ? `…${name.slice(1 - letters)}` : name;
  const fate = tally(entries) || "unchanged";
  const node = shape("g", { "data-kind": entries[0]?.verb ?? "unchanged" }, [
    shape("title", {}, [`${name}: ${fate}`]),
    shape("rect", { width, height: BOX.height, rx: 6 }),
    shape("text", { x: BOX.padding, y: 17 }, [label]),
    shape("text", { x: BOX.padding, y: 33 }, [fate]),
  ]);
  if (entries.length > 0) {
    node.setAttribute("role", "button");
    node.setAttribute("tabindex", "0");
    node.addEventListener("click", () => open(entries[0]));
    node.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      open(entries[0]);
    });
  }
  return node;
}

/**
 * @param {Map<number, number[]>} links each block after those that it needs
 * @param {{current: number | null, room: number, open: (entry: Entry) => void}} options
 * @returns {HTMLElement}
 */
export function picture(links, { current, room, open }) {
  const cells = layOut(links);
  const columns = 1 + Math.max(...[...cells.values()].map((cell) => cell.column));
  const rows = 1 + Math.max(...[...cells.values()].map((cell) => cell.row));
  const widthOf = (/** @type {number} */ letters) => letters * BOX.letter + 2 * BOX.padding + 1;
  const longest = Math.max(...[...cells.keys()].map((block) => page.blocks[block].name.length));
  const share = (room - 2 * BOX.margin + BOX.gapAcross) / columns - BOX.gapAcross;
  const wanted = widthOf(Math.max(LABEL_LETTERS.fewest, Math.min(longest, LABEL_LETTERS.most)));
  const width = Math.floor(Math.min(wanted, Math.max(share, widthOf(LABEL_LETTERS.crowded))));
  const corner = (/** @type {number} */ block) => {
    const { column, row } = cells.get(block) ?? { column: 0, row: 0 };
    const x = BOX.margin + column * (width + BOX.gapAcross);
    return { x, y: BOX.margin + row * (BOX.height + BOX.gapDown) };
  };

  const edges = [...links].flatMap(([block, needs]) =>
    needs.map((need) => {
      const d = arrow(corner(need), corner(block), width);
      return { ends: [need, block], path: shape("path", { d }) };
    }),
  );
  const light = (/** @type {number | null} */ block) => {
    for (const { ends, path } of edges) path.classList.toggle("lit", ends.some((it) => it === block));
  };
  const boxes = [...cells.keys()].map((block) => {
    const [node, { x, y }] = [box(block, width, open), corner(block)];
    node.setAttribute("transform", `translate(${x} ${y})`);
    node.classList.toggle("current", block === current);
    for (const name of ["mouseenter", "focusin"]) node.addEventListener(name, () => light(block));
    for (const name of ["mouseleave", "focusout"]) node.addEventListener(name, () => light(current));
    return node;
  });
  light(current);
  const size = {
    width: columns * (width + BOX.gapAcross) - BOX.gapAcross + 2 * BOX.margin,
    height: rows * (BOX.height + BOX.gapDown) - BOX.gapDown + 2 * BOX.margin,
  };
  const drawing = shape("svg", size, [...edges.map((edge) => edge.path), ...boxes]);
  return element("div", { class: "picture" }, [drawing]);
}
