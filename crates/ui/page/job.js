// One job: its instances, and one of them in full.

import { explain, get, Refusal } from "./api.js";
import { html } from "./dom.js";
import { count, counted } from "./format.js";
import { notice } from "./notice.js";
import { badge, empty, icon, prose, when } from "./parts.js";
import { href } from "./route.js";
import { skipsPanel } from "./skips.js";
import { stepsPanel } from "./steps.js";
import { throughputPanel } from "./throughput.js";
import { timelinePanel } from "./timeline.js";

/** With these, an edit of the job cannot run, though its last instance may have gone well. */
const JOBS_OWN_REASONS = ["InvalidSpec", "AlreadyCompleted", "InstanceNotCreated"];

/** @typedef {Topics["job"] & { instance?: Instance, missing?: string }} JobData */

/**
 * Without an instance in the route, it is the one that the job's status is about.
 * @type {(route: import("./route.js").Route) => Promise<JobData>}
 */
export async function getJob({ namespace, job, instance: chosen }) {
  const data = await get("job", { namespace, job });
  const instance = chosen || data.job.instance || data.instances.at(0)?.id;
  try {
    return instance ? { ...data, instance: await get("instance", { namespace, job, instance }) } : data;
  } catch (error) {
    if (error instanceof Refusal && error.isMissing) return { ...data, missing: explain(error) };
    throw error;
  }
}

/** @param {JobData} data */
export function jobView({ job, instances, instance, missing }) {
  const summary = instance?.row.summary ?? job.summary;
  const hasOwnTrouble = JOBS_OWN_REASONS.includes(job.summary.reason) && job.summary.message !== summary.message;
  const { phase } = hasOwnTrouble && job.instance === instance?.row.id ? job.summary : summary;
  const otherFailures = instances.filter((row) => row.summary.phase === "Failed" && row.id !== instance?.row.id);
  const content = [
    (hasOwnTrouble || !instance) && notice(job.summary),
    instance && notice(summary, instance),
    otherFailures.length > 0 && pointer(job, otherFailures),
    ...(instance ? panels(instance) : [empty(...prose(missing ?? "It has no instance."))]),
  ];
  const hasList = instances.some((row) => row.id !== instance?.row.id);
  return html(
    "div",
    { "data-key": `job ${job.namespace}/${job.name}` },
    html(
      "nav",
      { class: "crumbs", "aria-label": "Breadcrumb" },
      html("a", { href: "#" }, "Jobs"),
      ` / ${job.namespace}`,
    ),
    html("div", { class: "heading" }, html("h1", {}, job.name), badge(phase), facts(job, instance?.row)),
    html(
      "div",
      { class: hasList && "columns" },
      html("div", { class: "stack", "data-key": instance?.row.id }, ...content),
      hasList && instanceList(job, instances, instance?.row.id),
    ),
  );
}

/** @param {InstanceRow} row */
function label({ parameters, run }) {
  const values = Object.entries(parameters).map(([name, value]) => `${name}=${value}`);
  return [...values, ...(run > 1 || !values.length ? [`run ${run}`] : [])].join(", ");
}

/** @type {(job: JobRow, row: InstanceRow) => string} */
const linkTo = (job, row) => href({ namespace: job.namespace, job: job.name, instance: row.id });

/** @type {(job: JobRow, row?: InstanceRow) => Element} */
function facts(job, row) {
  return html(
    "p",
    { class: "facts" },
    row && html("code", {}, label(row)),
    row && row.summary.attempt > 0 && html("span", {}, `attempt ${row.summary.attempt}`),
    row?.updated && html("span", {}, "updated ", when(row.updated)),
    job.next && html("span", {}, "next instance ", when(job.next)),
  );
}

/** @type {(job: JobRow, failed: InstanceRow[]) => Element} */
function pointer(job, failed) {
  const links = failed.slice(0, 5).map((row) => html("a", { href: linkTo(job, row) }, label(row)));
  const words = `${counted(failed.length, "other instance")} failed:`;
  return html("p", { class: "notice brief", "data-phase": "Failed" }, icon("Failed"), words, ...links);
}

/** @type {(job: JobRow, rows: InstanceRow[], current?: string) => Element} */
function instanceList(job, rows, current) {
  const links = rows.map((row) =>
    html(
      "a",
      { "data-key": row.id, href: linkTo(job, row), "aria-current": row.id === current && "true" },
      icon(row.summary.phase),
      html(
        "span",
        {},
        label(row),
        html("small", { class: "muted" }, row.summary.reason, row.updated && ", ", when(row.updated)),
      ),
    ),
  );
  const title = html("header", {}, html("h2", {}, "Instances"));
  return html("nav", { class: "panel instances", "aria-label": "Instances" }, title, html("div", {}, ...links));
}

/** @param {Instance} instance */
function panels(instance) {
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
    skipsPanel(instance),
  ];
}
