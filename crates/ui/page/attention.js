// A job's open instances: those that need a person, and those that are running or waiting.

import { html } from "./dom.js";
import { between, count, counted } from "./format.js";
import { instanceLink, label, linkTo } from "./names.js";
import { icon, lateBadge, panel, progress, prose } from "./parts.js";
import { waits } from "./waits.js";

const LISTED = 5;

/** @param {JobRow} job */
export function attentionPanel(job) {
  if (!job.attention.length) return null;
  const listed = job.attention.slice(0, LISTED);
  // One outage fails many instances in the same words, which are said once.
  const alike = Map.groupBy(listed, ({ phase, cause, remedy }) => JSON.stringify([phase, cause, remedy]));
  const rows = [...alike.values()].map(([one, ...others]) =>
    openRow(
      label(one),
      one.phase,
      attentionTitle(job, one),
      ...others.map((other) => html("p", { class: "title" }, ...attentionTitle(job, other))),
      one.cause && html("p", {}, ...prose(one.cause)),
      one.remedy && html("p", { class: "muted" }, html("b", {}, "What to do: "), ...prose(one.remedy)),
    ),
  );
  const more = job.attentionCount - listed.length;
  const rest = html("a", { href: linkTo(job, { show: "attention" }) }, `And ${count(more)} more`);
  return panel(
    "attention",
    "Needs attention",
    count(job.attentionCount),
    ...rows,
    more > 0 && html("p", { class: "more" }, rest),
  );
}

/**
 * Which instance it is, why it needs a person, and how late it is.
 * @type {(job: JobRow, one: Attention) => Element[]}
 */
export const attentionTitle = (job, one) => [
  instanceLink(job, one.instance, label(one)),
  html("span", { class: "state", "data-phase": one.phase }, one.reason),
  ...(one.lateSince ? [lateBadge(between(one.lateSince, null))] : []),
];

/** @type {(job: JobRow, active: Topics["active"]) => Element | null} */
export function activePanel(job, { rows, total }) {
  if (!rows.length) return null;
  const more = total - rows.length;
  return panel(
    "active",
    "Running and waiting",
    count(total),
    ...rows.map((row) => activeRow(job, row)),
    more > 0 && html("p", { class: "more muted" }, `And ${counted(more, "other")}, later in the queue.`),
  );
}

/** @type {(job: JobRow, row: InstanceRow) => Element} */
function activeRow(job, row) {
  const { summary } = row;
  const { phase, reason, message, step, read } = summary;
  const isAtWork = phase !== "Pending";
  const title = [
    instanceLink(job, row.id, label(row)),
    html("span", { class: "state", "data-phase": phase }, reason || phase),
    isAtWork && step && html("span", { class: "muted" }, `step ${step}${read ? `, ${count(read)} read` : ""}`),
    isAtWork && summary.progress && progress(Number.parseInt(summary.progress, 10)),
  ];
  return openRow(
    row.id,
    phase,
    title,
    waits(job, summary) ?? (message && html("p", { class: "muted" }, ...prose(message))),
  );
}

/** @typedef {import("./dom.js").Child} Child */

/** @type {(key: string, phase: State, title: Child[], ...lines: Child[]) => Element} */
export const openRow = (key, phase, title, ...lines) =>
  html(
    "div",
    { class: "open-row", "data-key": key, "data-phase": phase },
    icon(phase),
    html("div", {}, html("p", { class: "title" }, ...title), ...lines),
  );
