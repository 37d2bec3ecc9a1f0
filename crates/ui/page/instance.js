// One instance in full.

import { explain, get, now, Refusal } from "./api.js";
import { html } from "./dom.js";
import { absolute, count } from "./format.js";
import { crumbs, fullName, instanceLink, label, linkTo } from "./names.js";
import { jobsOwnNotice, notice } from "./notice.js";
import { badge, empty, icon, lateBadge, prose, when } from "./parts.js";
import { skipsPanel } from "./skips.js";
import { stepsPanel } from "./steps.js";
import { throughputPanel } from "./throughput.js";
import { timelinePanel } from "./timeline.js";

const POINTED_AT = 5;

/** @typedef {{ job: JobRow, instance?: Instance, missing?: string }} InstanceData */

/** @type {(route: import("./route.js").Route) => Promise<InstanceData>} */
export async function getInstance({ namespace, job: name, instance }) {
  const { job } = await get("job", { namespace, job: name });
  try {
    return { job, instance: await get("instance", { namespace, job: name, instance }) };
  } catch (error) {
    if (error instanceof Refusal && error.isMissing) return { job, missing: explain(error) };
    throw error;
  }
}

/** @param {InstanceData} data */
export function instanceView({ job, instance, missing }) {
  const row = instance?.row;
  const content = instance
    ? [
        notice(job, instance.row.summary, instance),
        pointer(job, instance.row),
        aside(job, instance),
        ...panels(job, instance),
      ]
    : [empty(...prose(missing ?? ""))];
  return html(
    "div",
    { "data-key": `instance ${fullName(job)} ${row?.id}` },
    crumbs(job, false),
    html(
      "div",
      { class: "heading" },
      html("h1", {}, job.name),
      row && badge(row.summary.phase),
      instance && lateness(instance),
      instance && facts(instance),
    ),
    html("div", { class: "stack" }, jobsOwnNotice(job, row?.summary), ...content),
  );
}

/** @param {Instance} instance */
function lateness({ row: { dueTime, summary }, attempts, isRedone }) {
  const isDone = summary.phase === "Completed";
  if (!dueTime || summary.phase === "Abandoned" || (isRedone && !isDone)) return null;
  const late = (isDone ? Date.parse(attempts.at(-1)?.endTime ?? "") : now()) - Date.parse(dueTime);
  return late > 0 ? lateBadge(late) : null;
}

/** @param {Instance} instance */
function facts({ row, parameters }) {
  const others = Object.entries(parameters).filter(([name]) => !Object.hasOwn(row.parameters, name));
  return html(
    "p",
    { class: "facts" },
    html("code", {}, label(row)),
    ...others.map(([name, value]) => html("code", { class: "other", title: "Not identifying" }, `${name}=${value}`)),
    row.summary.attempt > 0 && html("span", {}, `attempt ${row.summary.attempt}`),
    row.dueTime && html("span", {}, `due ${absolute(row.dueTime)}`),
    row.updated && html("span", {}, "updated ", when(row.updated)),
  );
}

/** @type {(job: JobRow, row: InstanceRow) => Element | null} */
function pointer(job, row) {
  const others = job.attention.filter((other) => label(other) !== label(row));
  if (!others.length) return null;
  const all = job.attentionCount - (job.attention.length - others.length);
  return html(
    "p",
    { class: "notice brief", "data-key": "others", "data-phase": others[0].phase },
    icon(others[0].phase),
    all === 1 ? "Another needs attention:" : `${count(all)} others need attention:`,
    ...others.slice(0, POINTED_AT).map((other) => instanceLink(job, other.instance, label(other))),
    all > POINTED_AT && html("a", { href: linkTo(job, { show: "attention" }) }, "and more"),
  );
}

/** @type {(job: JobRow, instance: Instance) => Element | null} */
function aside(job, { row, isRedone, isPruned }) {
  if (!isRedone && !isPruned) return null;
  const [name, value] = Object.entries(row.parameters).at(0) ?? [];
  return html(
    "p",
    { class: "notice brief", "data-key": "aside", "data-phase": "Idle" },
    isRedone && html("span", {}, "A later run has taken this one's place."),
    isRedone && html("a", { href: linkTo(job, { search: name && `${name}=${value}` }) }, "Its runs"),
    isPruned && html("span", {}, "It has been pruned: its earlier attempts and its skipped records are gone."),
  );
}

/** @type {(job: JobRow, instance: Instance) => Element[]} */
function panels(job, instance) {
  const { read, written, filtered, skipped, retries } = instance.row.summary;
  const counters = Object.entries({
    Read: read,
    Written: written,
    Filtered: filtered,
    Skipped: skipped,
    Retries: retries,
  });
  const tiles = counters.map(([name, number]) =>
    html("div", {}, html("span", {}, name), html("strong", {}, count(number))),
  );
  return [
    html("div", { id: "counters", class: "tiles", "data-key": "counters" }, ...tiles),
    stepsPanel(instance),
    html("div", { class: "pair", "data-key": "pair" }, timelinePanel(instance), throughputPanel(instance)),
    skipsPanel(job, instance),
  ];
}
