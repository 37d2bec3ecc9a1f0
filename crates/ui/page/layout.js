// Lays steps out in layers from left to right, each to the right of all that it waits for.

export const NODE_HEIGHT = 78;
const GAP = { x: 44, y: 38 };
const LANE_HEIGHT = 4;
const MARGIN = { x: 16, y: 28 };

/**
 * A place in a layer: a step, or the lane in which a step's edges cross a layer without running behind another step.
 * @typedef {{ x: number, width: number, middle: number, height: number, sources: Slot[] }} Slot
 */

/** @param {Pick<FlowNode, "after">[]} nodes */
function depths(nodes) {
  /** @type {number[]} */
  const known = [];
  /** @type {(index: number) => number} */
  const depth = (index) => {
    known[index] ??= Math.max(-1, ...nodes[index].after.map(({ step }) => depth(step))) + 1;
    return known[index];
  };
  return nodes.map((_, index) => depth(index));
}

/**
 * Puts each slot as near as it can be to the mean height of its sources.
 * @param {Slot[]} layer
 */
function place(layer) {
  for (const slot of layer) {
    slot.middle = slot.sources.reduce((sum, source) => sum + source.middle, 0) / (slot.sources.length || 1);
  }
  layer.sort((one, other) => one.middle - other.middle);
  const wanted = layer.map((slot) => slot.middle);
  let top = Number.NEGATIVE_INFINITY;
  for (const slot of layer) {
    slot.middle = Math.max(slot.middle, top + slot.height / 2);
    top = slot.middle + slot.height / 2 + GAP.y;
  }
  const drift = layer.reduce((sum, slot, index) => sum + slot.middle - wanted[index], 0) / layer.length;
  for (const slot of layer) slot.middle -= drift;
}

/** @param {Slot[]} slots */
function path(slots) {
  const hops = slots.slice(1).map(({ x, middle }, index) => {
    const bend = x - GAP.x / 2;
    return `H${x - GAP.x}C${bend} ${slots[index].middle} ${bend} ${middle} ${x} ${middle}`;
  });
  return `M${slots[0].x + slots[0].width} ${slots[0].middle}${hops.join("")}`;
}

/**
 * A layer is as wide as its widest step.
 * @param {(Pick<FlowNode, "after"> & { width: number })[]} nodes in which no step waits for itself, however indirectly
 */
export function layOut(nodes) {
  const depthOf = depths(nodes);
  /** @type {number[]} */
  const widths = [];
  for (const [index, depth] of depthOf.entries()) widths[depth] = Math.max(widths[depth] ?? 0, nodes[index].width);
  /** @param {number} depth */
  const leftOf = (depth) => widths.slice(0, depth).reduce((x, width) => x + width + GAP.x, MARGIN.x);
  /** @type {Slot[][]} */
  const layers = [];
  /** @type {(depth: number, height: number, sources: Slot[]) => Slot} */
  const add = (depth, height, sources) => {
    const slot = { x: leftOf(depth), width: widths[depth], middle: 0, height, sources };
    layers[depth] ??= [];
    layers[depth].push(slot);
    return slot;
  };
  // Each step's own slot, and then its lanes, which all of its edges share.
  const trails = nodes.map((_, index) => [add(depthOf[index], NODE_HEIGHT, [])]);
  const edges = nodes.flatMap((node, to) =>
    node.after.map(({ step: from, exit }) => {
      const [trail, length] = [trails[from], depthOf[to] - depthOf[from]];
      while (trail.length < length) trail.push(add(depthOf[from] + trail.length, LANE_HEIGHT, trail.slice(-1)));
      trails[to][0].sources.push(trail[length - 1]);
      return { from, to, exit, slots: [...trail.slice(0, length), trails[to][0]] };
    }),
  );
  layers.forEach(place);
  const slots = layers.flat();
  const top = Math.min(...slots.map((slot) => slot.middle - slot.height / 2));
  for (const slot of slots) slot.middle = Math.round(slot.middle - top + MARGIN.y);
  return {
    width: leftOf(layers.length) - GAP.x + MARGIN.x,
    height: Math.max(...slots.map((slot) => slot.middle + slot.height / 2)) + MARGIN.y,
    boxes: trails.map(([{ x, width, middle }]) => ({ x, y: middle - NODE_HEIGHT / 2, width, height: NODE_HEIGHT })),
    edges: edges.map(({ slots, ...edge }) => ({ ...edge, path: path(slots) })),
  };
}
