// The step graph.

import { html, svg } from "./dom.js";
import { count, counted, rough } from "./format.js";
import { layOut } from "./layout.js";
import { icon, progress } from "./parts.js";

/** @typedef {FlowNode & { status: StepStatus, took: string, span?: StepSpan, isGone?: boolean }} Step */

/** A step is as wide as its name and its caption need, but a long condition is cut. */
const WIDTH = { least: 172, caption: 300, aroundName: 48 };
const ruler = new OffscreenCanvas(0, 0).getContext("2d");

/** @type {(text: string, font: string) => number} */
function textWidth(text, font) {
  if (!ruler) return 0;
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return Math.ceil(ruler.measureText(text).width);
}

/**
 * When the step runs, if not always.
 * @param {Step} step
 */
function captionOf({ finally: isFinal, after, condition, isGone }) {
  if (isGone) return "no longer in the spec";
  const exits = after.flatMap(({ exit }) => (exit ? `on ${exit}` : []));
  return [isFinal && "finally", ...exits, condition && `if ${condition}`].filter(Boolean).join(", ");
}

/** @param {Step} step */
function partitionsOf({ partitions, span }) {
  if (!span?.partitions) return partitions ? `up to ${counted(partitions, "partition")}` : "";
  const { all, completed } = span.partitions;
  return completed < all ? `${completed} of ${counted(all, "partition")} done` : counted(all, "partition");
}

/** @param {Step} step */
function widthOf(step) {
  const name = textWidth(step.name, "600 14px") + WIDTH.aroundName;
  return Math.max(WIDTH.least, name, Math.min(WIDTH.caption, textWidth(captionOf(step), "12px") + 2));
}

/** @type {(steps: Step[], current?: string) => Element} */
export function graph(steps, current) {
  const { width, height, boxes, edges } = layOut(steps.map((step) => ({ ...step, width: widthOf(step) })));
  const lines = edges.map(({ from, to, exit, path }) => {
    const isTaken = [from, to].every((end) => !["Pending", "Omitted"].includes(steps[end].status.phase));
    const classes = ["edge", isTaken && "taken", (exit || steps[to].finally) && "dashed"].filter(Boolean).join(" ");
    return svg("path", { class: classes, d: path, "data-from": steps[from].name, "data-to": steps[to].name });
  });
  const nodes = steps.map((step, index) => {
    const [box, caption, shares] = [boxes[index], captionOf(step), partitionsOf(step)];
    return svg(
      "g",
      { "data-key": step.name, "data-current": step.name === current },
      caption &&
        svg(
          "foreignObject",
          { ...box, y: box.y - 18, height: 18 },
          html("small", { class: "caption", title: caption }, caption),
        ),
      shares && svg("rect", { class: "sheet", ...box, x: box.x + 4, y: box.y + 4, rx: 8 }),
      svg("foreignObject", box, card(step)),
      shares && svg("text", { class: "partitions", x: box.x + box.width, y: box.y + box.height + 18 }, shares),
    );
  });
  return html(
    "div",
    { class: "graph", tabindex: 0, role: "group", "aria-label": "Step graph" },
    svg("svg", { width, height }, svg("g", {}, ...lines), ...nodes),
  );
}

/** Scrolls a wide graph to the step that is running, or that ran last. */
export function revealCurrentStep() {
  const [frame, step] = [document.querySelector(".graph"), document.querySelector(".graph [data-current]")];
  if (!frame || !step) return;
  const [outer, inner] = [frame.getBoundingClientRect(), step.getBoundingClientRect()];
  if (inner.right > outer.right) frame.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
  if (inner.bottom > outer.bottom) frame.scrollTop += (inner.top + inner.bottom - outer.top - outer.bottom) / 2;
}

/**
 * The exit code where it says more than the phase does.
 * @param {StepStatus} status
 */
export const ownExitCode = ({ exitCode, phase }) => (exitCode === phase.toUpperCase() ? undefined : exitCode);

/** @param {Step} step */
function card({ name, kind, status, took, span }) {
  const { phase, percent, read, skipped } = status;
  const isPartDone = percent !== undefined && phase !== "Completed";
  const state = ownExitCode(status) ?? (isPartDone ? `${phase} at ${percent}%` : phase);
  const uncommitted = phase === "Running" && span?.uncommitted && `${rough(span.uncommitted)} uncommitted`;
  const counters = read > 0 && `${rough(read)} read${skipped ? `, ${count(skipped)} skipped` : ""}`;
  return html(
    "div",
    { class: "node", "data-step": name, "data-phase": phase, title: `${name}: ${state}` },
    html("b", {}, icon(phase), html("span", {}, name)),
    html("small", { class: "state" }, state),
    html("small", {}, counters || uncommitted || [kind, took].filter(Boolean).join(", ")),
    isPartDone && progress(percent),
  );
}
