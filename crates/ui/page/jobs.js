// The list of jobs, with those that need a person on top.

import { html } from "./dom.js";
import { count, counted } from "./format.js";
import { badge, countCell, empty, isActive, progress, prose, table, when } from "./parts.js";
import { href } from "./route.js";

/** @typedef {import("./route.js").Route} Route */

const PAGE_SIZE = 100;

/**
 * A job is in the first group that it fits.
 * @type {{ name: string, phase: Phase, fits: (job: JobRow) => boolean }[]}
 */
const GROUPS = [
  { name: "Failed", phase: "Failed", fits: (job) => job.summary.phase === "Failed" || job.failedInstances > 0 },
  { name: "Active", phase: "Running", fits: (job) => isActive(job.summary.phase) },
  { name: "Stopped", phase: "Stopped", fits: (job) => job.summary.phase === "Stopped" },
  { name: "Completed", phase: "Completed", fits: (job) => job.summary.phase === "Completed" },
  { name: "Other", phase: "Idle", fits: () => true },
];

/** @param {JobRow} job */
const rank = (job) => GROUPS.findIndex((group) => group.fits(job));
/** @param {JobRow} job */
const fullName = (job) => `${job.namespace}/${job.name}`;

/** @type {(jobs: JobRow[], route: Route) => Element} */
export function jobsView(jobs, route) {
  const words = (route.search ?? "").toLowerCase().split(" ");
  const found = jobs.filter((job) => {
    const text = `${fullName(job)} ${job.summary.reason}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const chosen = found.filter((job) => !route.show || GROUPS[rank(job)].name === route.show);
  chosen.sort((one, other) => rank(one) - rank(other) || fullName(one).localeCompare(fullName(other)));
  const search = html("input", {
    id: "search",
    type: "search",
    value: route.search ?? "",
    placeholder: "Name, namespace or reason",
    "aria-label": "Find jobs",
    "aria-keyshortcuts": "/",
  });
  const nothing = jobs.length ? "No job fits." : "There is no job here yet. The first will appear by itself.";
  return html(
    "div",
    { "data-key": "jobs" },
    html("div", { class: "heading" }, html("h1", {}, "Jobs"), search),
    filters(found, route),
    html("div", { class: "panel jobs" }, ...(chosen.length ? onePage(chosen, route) : [empty(nothing)])),
  );
}

/** @type {(jobs: JobRow[], route: Route) => Element} */
function filters(jobs, route) {
  /** @type {(show: string, number: number, phase?: Phase) => Element} */
  const filter = (show, number, phase) => {
    const isCurrent = show === (route.show ?? "");
    return html(
      "a",
      {
        href: href({ search: route.search, show }),
        "aria-current": isCurrent && "true",
        "data-phase": number && phase,
      },
      html("span", {}, show || "All"),
      html("strong", {}, count(number)),
    );
  };
  const groups = GROUPS.map(({ name, phase }, at) =>
    filter(name, jobs.filter((job) => rank(job) === at).length, phase),
  );
  return html("nav", { class: "tiles", "aria-label": "Filter by status" }, filter("", jobs.length), ...groups);
}

/** @type {(jobs: JobRow[], route: Route) => Element[]} */
function onePage(jobs, route) {
  const pages = Math.ceil(jobs.length / PAGE_SIZE);
  const page = Math.max(1, Math.min(pages, Math.trunc(Number(route.page)) || 1));
  const list = table(
    [
      ["Job"],
      ["Status"],
      ["Step", "wide"],
      ["Read", "number wide"],
      ["Written", "number wide"],
      ["Skipped", "number wide"],
      ["Attempt", "number wide"],
      ["Updated", "number wide"],
    ],
    jobs.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(row),
  );
  /** @type {(label: string, to: number) => Element} */
  const link = (label, to) => html("a", { href: to >= 1 && to <= pages && href({ ...route, page: `${to}` }) }, label);
  const links = [link("Previous", page - 1), `Page ${page} of ${pages}`, link("Next", page + 1)];
  return pages > 1 ? [list, html("nav", { class: "pages", "aria-label": "Pages" }, ...links)] : [list];
}

/** @param {JobRow} job */
function row(job) {
  const { summary } = job;
  const otherFailures = job.failedInstances - Number(summary.phase === "Failed");
  const isNotable = summary.message && !["Completed", "Idle"].includes(summary.phase);
  return html(
    "tr",
    { "data-key": fullName(job) },
    html(
      "td",
      { class: "job" },
      html("a", { href: href({ namespace: job.namespace, job: job.name }) }, job.name),
      html("span", { class: "muted namespace" }, ` ${job.namespace}`),
      isNotable && html("p", { class: "why" }, html("b", {}, summary.reason), " ", ...prose(summary.message)),
      otherFailures > 0 && html("p", { class: "why" }, html("b", {}, counted(otherFailures, "other failed instance"))),
    ),
    html("td", {}, badge(summary.phase)),
    html(
      "td",
      { class: "wide", "data-phase": summary.phase },
      summary.step,
      summary.phase !== "Completed" && summary.progress && progress(Number.parseInt(summary.progress, 10)),
    ),
    ...[summary.read, summary.written, summary.skipped, summary.attempt].map((number) => countCell(number, "wide")),
    html("td", { class: "number wide muted" }, when(job.updated)),
  );
}
