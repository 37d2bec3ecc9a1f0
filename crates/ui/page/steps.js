// An instance's steps: the graph, and the same as a table.

import { html } from "./dom.js";
import { between, count, duration } from "./format.js";
import { graph, ownExitCode } from "./graph.js";
import { badge, countCell, empty, icon, panel, prose, table } from "./parts.js";

/** @typedef {import("./graph.js").Step} Step */

/** @type {Counters} */
const NOTHING = { read: 0, written: 0, filtered: 0, skipped: 0, retries: 0 };
const UNPLANNED = { kind: "", condition: null, partitions: null, finally: false, after: [], isGone: true };

/** @param {Instance} instance */
export function stepsPanel(instance) {
  const steps = stepsOf(instance);
  if (!steps.length) return panel("steps", "Steps", null, empty("No step has been planned."));
  const done = steps.filter(({ status }) => ["Completed", "Omitted"].includes(status.phase));
  const numbers = ["Read", "Written", "Filtered", "Skipped", "Retries", "Attempt", "Took"];
  const list = table(
    [["Step"], ["Status"], ...numbers.map((title) => /** @type {[string, string]} */ ([title, "number"]))],
    steps.map((step) => row(step, steps)),
  );
  return panel(
    "steps",
    "Steps",
    `${count(done.length)} of ${count(steps.length)} done`,
    graph(steps, instance.row.summary.step),
    ...steps.map((step) => otherFailure(step, instance)),
    html(
      "details",
      {},
      html("summary", {}, "Counters and conditions"),
      html("div", { class: "scrolls", tabindex: 0, role: "group", "aria-label": "Steps' counters" }, list),
    ),
  );
}

/**
 * A failure that the instance went on from, or one of several. The notice has only that which it ended with.
 * @type {(step: Step, instance: Instance) => Element | null}
 */
function otherFailure({ name, status, span }, { attempts }) {
  const ending = attempts.at(-1);
  const isInNotice = ending?.message?.endsWith(span?.message ?? "") && ending.detail === span?.detail;
  if (status.phase !== "Failed" || !span?.message || (isInNotice && ending?.phase !== "Completed")) return null;
  return html(
    "div",
    { class: "step-failure", "data-key": `failure ${name}` },
    icon("Failed"),
    html("div", {}, html("p", {}, ...prose(span.message)), span.detail && html("pre", {}, span.detail)),
  );
}

/**
 * The steps of the spec, and any that ran but have since been taken out of it.
 * @type {(instance: Instance) => Step[]}
 */
function stepsOf({ flow, row, attempts }) {
  const statuses = new Map(row.summary.steps.map((status) => [status.name, status]));
  const spans = new Map(attempts.flatMap((attempt) => attempt.steps).map((span) => [span.name, span]));
  const gone = [...statuses.keys()].filter((name) => !flow.some((node) => node.name === name));
  const nodes = [...flow, ...gone.map((name) => ({ name, ...UNPLANNED }))];
  return nodes.map((node) => {
    const status = statuses.get(node.name) ?? { name: node.name, phase: "Pending", ...NOTHING };
    const span = ["Omitted", "Pending"].includes(status.phase) ? undefined : spans.get(node.name);
    const took = span ? duration(between(span.startTime, span.endTime)) : "";
    return { ...node, status, took, span };
  });
}

/** @type {(step: Step, steps: Step[]) => Element} */
function row({ name, status, took, after, condition, finally: isFinal }, steps) {
  const waits = after.map(({ step, exit }) => steps[step].name + (exit ? ` on ${exit}` : ""));
  const conditions = [
    isFinal ? "finally" : waits.length && `after ${waits.join(", ")}`,
    condition && `if ${condition}`,
  ];
  return html(
    "tr",
    { "data-key": name },
    html("td", {}, html("b", {}, name), html("small", { class: "muted" }, conditions.filter(Boolean).join("; "))),
    html("td", {}, badge(status.phase), html("small", { class: "muted" }, ownExitCode(status))),
    ...[status.read, status.written, status.filtered, status.skipped, status.retries].map((n) => countCell(n)),
    countCell(status.attempt ?? 0),
    html("td", { class: "number" }, took),
  );
}
