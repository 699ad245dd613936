// The pane beside the list: one change in full, or the map of all that the filters leave.

import { entriesOfBlock, followers, sourcesOf, tally } from "./data.js";
import { badge, element, highlighted, remark } from "./dom.js";
import { linksAmong, neighbours } from "./graph.js";
import { picture } from "./picture.js";

/** @typedef {import("./data.js").Entry} Entry */
/**
 * @typedef {object} Pane
 * @property {string[]} words the ones to mark
 * @property {number} room its width in pixels
 * @property {(entry: Entry) => void} open
 */

/** How many of each are shown at most. */
const MOST = { links: 8, followers: 8, neighbours: 8, mapped: 150 };

/** @param {string} text */
function heading(text) {
  return element("h3", {}, [text]);
}

/**
 * @param {Entry} entry
 * @param {Pane} pane
 */
function link(entry, pane) {
  const address = element("span", { class: "address" }, [entry.address]);
  const button = element("button", { class: "link", type: "button" }, [badge(entry.verb), address]);
  button.addEventListener("click", () => pane.open(entry));
  return button;
}

/**
 * All that `next` leads to from an entry, nearest first.
 * @param {Entry} entry
 * @param {(entry: Entry) => Entry[]} next
 * @returns {Entry[]}
 */
function reachable(entry, next) {
  const found = new Set([entry]);
  for (const known of found) for (const other of next(known)) found.add(other);
  return [...found].slice(1);
}

/** @param {{text: string}} step */
function isCause({ text }) {
  return /^(Cause|Possible cause): /.test(text);
}

/**
 * Where the chain of causes ends, to be read before a long diff.
 * @param {Entry} entry
 * @returns {Node[]}
 */
function rootCause(entry) {
  const chain = [entry, ...reachable(entry, sourcesOf)];
  const roots = chain.filter((it) => it.steps.some(isCause));
  if (roots.length === 0 || entry.verb === "create") return [];
  const [root] = roots;
  const found = root.steps.filter(isCause).map((step) => element("div", {}, [step.text]));
  const others = roots.length > 1 ? `, and ${roots.length - 1} more further back` : "";
  if (root !== entry || others) found.push(remark(`in ${root.address}${others}`));
  return [element("div", { class: "root", "data-kind": "plain" }, found)];
}

/** @param {Entry} entry */
function steps(entry) {
  const lines = entry.steps.map(({ text, place }) =>
    element("li", isCause({ text }) ? { class: "cause" } : {}, [
      text,
      " ",
      element("span", { class: "place" }, [place]),
    ]),
  );
  return element("ul", { class: "steps" }, lines);
}

/**
 * The explanation of a change, then of those behind it. A long chain keeps its two ends.
 * @param {Entry} entry
 * @param {Pane} pane
 * @returns {Node[]}
 */
function causes(entry, pane) {
  if (entry.steps.length === 0) return [];
  const item = (/** @type {Entry} */ it) =>
    element("li", { "data-kind": it.verb }, it === entry ? [steps(it)] : [link(it, pane), steps(it)]);
  const chain = [entry, ...reachable(entry, sourcesOf)];
  const between = chain.splice(MOST.links / 2, Math.max(0, chain.length - MOST.links));
  const items = chain.map(item);
  if (between.length > 0) {
    const gap = remark(`${between.length} more: ${tally(between)}`);
    items.splice(MOST.links / 2, 0, element("li", { "data-kind": "unchanged" }, [gap]));
  }
  return [heading("Why"), element("ol", { class: "chain" }, items)];
}

/**
 * @param {Entry} entry
 * @param {Pane} pane
 * @returns {Node[]}
 */
function consequences(entry, pane) {
  const all = reachable(entry, (it) => followers.get(it) ?? []);
  if (all.length === 0) return [];
  const items = all.slice(0, MOST.followers).map((it) => element("li", {}, [link(it, pane)]));
  const rest = all.length > items.length ? [remark(`and ${all.length - items.length} more`)] : [];
  return [heading(`Leads to ${tally(all)}`), element("ul", {}, items), ...rest];
}

/**
 * @param {Entry} entry
 * @param {Pane} pane
 * @returns {Node[]}
 */
function diff(entry, pane) {
  if (entry.diff === "") return [];
  const lines = entry.diff.split("\n").map((line) => {
    const kind = line[0] === " " ? undefined : { "data-kind": line[0] };
    return element("div", kind, highlighted(line.slice(1), pane.words));
  });
  return [heading("Diff"), element("div", { class: "diff" }, lines)];
}

/**
 * @param {Entry} entry
 * @param {Pane} pane
 * @returns {Node[]}
 */
function surroundings({ block }, pane) {
  if (block === null) return [];
  const { needs, neededBy } = neighbours(block);
  if (needs.length + neededBy.length === 0) return [];
  const changedFirst = (/** @type {number[]} */ blocks) =>
    blocks
      .sort((a, b) => Number(entriesOfBlock.has(b)) - Number(entriesOfBlock.has(a)))
      .slice(0, MOST.neighbours);
  const [before, after] = [changedFirst(needs), changedFirst(neededBy)];
  /** @type {Map<number, number[]>} */
  const links = new Map(before.map((need) => [need, []]));
  links.set(block, before);
  for (const dependent of after) links.set(dependent, [block]);
  const left = needs.length + neededBy.length - before.length - after.length;
  return [
    heading(`Depends on ${needs.length}, needed by ${neededBy.length}`),
    picture(links, { current: block, ...pane }),
    ...(left > 0 ? [remark(`and ${left} more`)] : []),
  ];
}

/**
 * @param {import("./list.js").Row} row
 * @param {Pane} pane
 * @returns {Node[]}
 */
export function changeView({ entry, fold }, pane) {
  const address = element("span", { class: "address" }, highlighted(entry.address, pane.words));
  const facts = [
    fold && `The first of ${fold.length} instances, whose values may differ`,
    entry.why,
    entry.cause && `cause: ${entry.cause}`,
    entry.place,
  ];
  return [
    element("h2", {}, [badge(entry.verb), address]),
    remark(facts.filter(Boolean).join(" · ")),
    ...[rootCause, diff, causes, consequences, surroundings].flatMap((section) => section(entry, pane)),
  ];
}

/**
 * @param {Entry[]} entries
 * @param {Entry} selected
 * @param {Pane} pane
 * @returns {Node[]}
 */
export function mapView(entries, selected, pane) {
  const all = [...new Set(entries.flatMap((entry) => entry.block ?? []))];
  if (all.length === 0) return [remark("None of these changes belongs to a resource.")];
  const position = selected.block === null ? 0 : all.indexOf(selected.block);
  const first = position - (position % MOST.mapped);
  const drawn = new Set(all.slice(first, first + MOST.mapped));
  const limit = ` These are blocks ${first + 1} to ${first + drawn.size} of ${all.length}; select or filter for others.`;
  const legend = "An arrow leads to a block that depends on it, directly or through others.";
  return [
    remark(legend + (drawn.size < all.length ? limit : "")),
    picture(linksAmong(drawn), { current: selected.block, ...pane }),
  ];
}
