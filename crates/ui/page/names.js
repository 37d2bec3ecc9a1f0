// What jobs and instances are called, and where they are.

import { html } from "./dom.js";
import { href } from "./route.js";

/** @typedef {Pick<JobRow, "namespace" | "name">} JobName */

/** @param {JobName} job */
export const fullName = (job) => `${job.namespace}/${job.name}`;

/** @param {{ parameters?: Record<string, string>, run: number }} instance */
export function label({ parameters = {}, run }) {
  const values = Object.entries(parameters).map(([name, value]) => `${name}=${value}`);
  return [...values, ...(run > 1 || !values.length ? [`run ${run}`] : [])].join(", ");
}

/** @type {(job: JobName, more?: import("./route.js").Route) => string} */
export const linkTo = (job, more) => href({ namespace: job.namespace, job: job.name, ...more });

/**
 * A link to the instance with this id. A time for which nothing was launched has none.
 * @type {(job: JobName, id: string | null | undefined, text: string) => Element}
 */
export const instanceLink = (job, id, text) =>
  html("a", { class: "name", href: id && linkTo(job, { instance: id }) }, text);

/** @type {(job: JobName, isLeaf: boolean) => Element} */
export function crumbs(job, isLeaf) {
  const up = isLeaf ? [] : [" / ", html("a", { href: linkTo(job) }, `All runs of ${job.name}`)];
  const all = html("a", { href: "#" }, "Jobs");
  return html("nav", { class: "crumbs", "aria-label": "Breadcrumb" }, all, ` / ${job.namespace}`, ...up);
}
