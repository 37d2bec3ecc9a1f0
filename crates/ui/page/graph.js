// The step graph.

import { html, svg } from "./dom.js";
import { count, rough } from "./format.js";
import { layOut, NODE } from "./layout.js";
import { icon, progress } from "./parts.js";

/** @typedef {FlowNode & { status: StepStatus, took: string, failure?: string | null }} Step */

/** @type {(steps: Step[], current?: string) => Element} */
export function graph(steps, current) {
  const { width, height, boxes, edges } = layOut(steps);
  const lines = edges.map(({ from, to, exit, path }) => {
    const isTaken = [from, to].every((end) => !["Pending", "Omitted"].includes(steps[end].status.phase));
    const classes = ["edge", isTaken && "taken", (exit || steps[to].finally) && "dashed"].filter(Boolean).join(" ");
    return svg("path", { class: classes, d: path, "data-from": steps[from].name, "data-to": steps[to].name });
  });
  const nodes = steps.map((step, index) => {
    const { x, y } = boxes[index];
    const caption = step.finally ? "finally" : step.after.flatMap(({ exit }) => (exit ? `on ${exit}` : [])).join(", ");
    return svg(
      "g",
      { "data-key": step.name, "data-current": step.name === current },
      caption &&
        svg(
          "foreignObject",
          { x, y: y - 18, width: NODE.width, height: 18 },
          html("small", { title: caption }, caption),
        ),
      svg("foreignObject", { x, y, ...NODE }, card(step)),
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
function card({ name, kind, status, took }) {
  const { phase, percent, read, skipped } = status;
  const isPartDone = percent !== undefined && phase !== "Completed";
  const state = ownExitCode(status) ?? (isPartDone ? `${phase} at ${percent}%` : phase);
  const counters = read > 0 && `${rough(read)} read${skipped ? `, ${count(skipped)} skipped` : ""}`;
  return html(
    "div",
    { class: "node", "data-step": name, "data-phase": phase, title: `${name}: ${state}` },
    html("b", {}, icon(phase), html("span", {}, name)),
    html("small", { class: "state" }, state),
    html("small", {}, counters || [kind, took].filter(Boolean).join(", ")),
    isPartDone && progress(percent),
  );
}
