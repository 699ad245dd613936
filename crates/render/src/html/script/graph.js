// Which blocks depend on which, seen through the locals, variables and outputs between them.

import { indexed, page } from "./data.js";

const dependents = indexed(page.blocks.keys(), (block) => page.blocks[block].needs);

/**
 * The first blocks that `isWanted` accepts on each way from `start`.
 * @param {number} start
 * @param {(block: number) => number[]} next
 * @param {(block: number) => boolean} isWanted
 * @returns {number[]}
 */
function nearest(start, next, isWanted) {
  const seen = new Set([start]);
  const found = [];
  // A set's iterator also visits what is added on the way.
  for (const block of seen) {
    if (block !== start && isWanted(block)) found.push(block);
    else for (const other of next(block)) seen.add(other);
  }
  return found;
}

/**
 * The resources that a block needs, and those that need it.
 * @param {number} block
 * @returns {{needs: number[], neededBy: number[]}}
 */
export function neighbours(block) {
  const isResource = (/** @type {number} */ other) => page.blocks[other].name !== "";
  return {
    needs: nearest(block, (other) => page.blocks[other].needs, isResource),
    neededBy: nearest(block, (other) => dependents.get(other) ?? [], isResource),
  };
}

/**
 * What each of these blocks needs among them, without the links that others imply.
 * @param {Set<number>} blocks
 * @returns {Map<number, number[]>} each block after those that it needs
 */
export function linksAmong(blocks) {
  /** @type {Map<number, number[]>} */
  const links = new Map();
  /** @type {Map<number, Set<number>>} */
  const ancestors = new Map();
  /** @param {number} block */
  const visit = (block) => {
    if (ancestors.has(block)) return;
    const all = new Set();
    ancestors.set(block, all);
    const found = nearest(block, (it) => page.blocks[it].needs, (it) => blocks.has(it));
    found.forEach(visit);
    // Links that the state recorded may go round; one that closes a circle is left out.
    const needs = found.filter((need) => links.has(need));
    for (const need of needs) ancestors.get(need)?.forEach((it) => all.add(it));
    links.set(block, needs.filter((need) => !all.has(need)));
    for (const need of needs) all.add(need);
  };
  blocks.forEach(visit);
  return links;
}
