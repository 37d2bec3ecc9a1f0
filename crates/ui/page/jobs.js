// The list of jobs, with those that need a person on top.

import { attentionTitle } from "./attention.js";
import { html } from "./dom.js";
import { count } from "./format.js";
import { fullName, linkTo } from "./names.js";
import {
  badge,
  countCell,
  empty,
  icon,
  isActive,
  pager,
  progress,
  prose,
  searchBox,
  suspendedBadge,
  table,
  when,
} from "./parts.js";
import { href } from "./route.js";

/** @typedef {import("./route.js").Route} Route */

const PAGE_SIZE = 100;

/**
 * The list is in the order of the first group that each job fits. One that has failed may be late or active too.
 * @type {{ name: string, phase: State, fits: (job: JobRow) => boolean }[]}
 */
const GROUPS = [
  { name: "Failed", phase: "Failed", fits: (job) => has(job, "Failed") },
  { name: "Late", phase: "Owed", fits: (job) => job.attention.some((one) => one.lateSince) },
  { name: "Stopped", phase: "Stopped", fits: (job) => has(job, "Stopped") || job.isSuspended },
  { name: "Active", phase: "Running", fits: (job) => isActive(job.summary.phase) },
  { name: "Completed", phase: "Completed", fits: (job) => job.summary.phase === "Completed" && isCalm(job) },
  { name: "Other", phase: "Idle", fits: (job) => ["Idle", "Abandoned"].includes(job.summary.phase) && isCalm(job) },
];

/** @param {JobRow} job */
const rank = (job) => GROUPS.findIndex((group) => group.fits(job));
/** @param {JobRow} job */
const isCalm = (job) => !job.attention.length && !job.isSuspended;
/** @type {(job: JobRow, phase: Phase) => boolean} */
const has = (job, phase) => [job.summary, ...job.attention].some((one) => one.phase === phase);

/** @type {(jobs: JobRow[], route: Route) => Element} */
export function jobsView(jobs, route) {
  const words = (route.search ?? "").toLowerCase().split(" ");
  const found = jobs.filter((job) => {
    const text = [fullName(job), ...[job.summary, ...job.attention].map((one) => one.reason)].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const chosen = found.filter(GROUPS.find(({ name }) => name === route.show)?.fits ?? (() => true));
  chosen.sort((one, other) => rank(one) - rank(other) || fullName(one).localeCompare(fullName(other)));
  const search = searchBox(route, "Find jobs", "Name, namespace or reason");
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
  /** @type {(show: string, number: number, phase?: State) => Element} */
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
  const groups = GROUPS.map(({ name, phase, fits }) => filter(name, jobs.filter(fits).length, phase));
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
      [jobs.some((job) => job.next) ? "Next" : "", "number wide"],
      ["Updated", "number wide"],
    ],
    jobs.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(row),
  );
  /** @param {number} to */
  const link = (to) => to >= 1 && to <= pages && href({ ...route, page: `${to}` });
  return pages > 1
    ? [list, pager(["Previous", link(page - 1)], `Page ${page} of ${pages}`, ["Next", link(page + 1)])]
    : [list];
}

/** @param {JobRow} job */
function row(job) {
  const { summary, attention } = job;
  const isListed = job.hasSeveral || job.attentionCount > Number(["Failed", "Stopped"].includes(summary.phase));
  const ofInstance = linkTo(job, { instance: job.instance ?? "" });
  return html(
    "tr",
    { "data-key": fullName(job) },
    html(
      "td",
      { class: "job" },
      html("a", { class: "name", href: job.hasSeveral ? linkTo(job) : ofInstance }, job.name),
      html("span", { class: "muted namespace" }, ` ${job.namespace}`),
      ...(isListed ? [ownWords(job, attention), ...needs(job)] : [ownWords(job, [])]),
    ),
    html(
      "td",
      {},
      html(
        "div",
        { class: "badges" },
        html("a", { href: job.hasSeveral && job.instance && ofInstance, tabindex: -1 }, badge(summary.phase)),
        job.isSuspended && summary.reason !== "Suspended" && suspendedBadge(),
      ),
    ),
    html(
      "td",
      { class: "wide", "data-phase": summary.phase },
      summary.step,
      summary.phase !== "Completed" && summary.progress && progress(Number.parseInt(summary.progress, 10)),
    ),
    ...[summary.read, summary.written, summary.skipped].map((number) => countCell(number, "wide")),
    html("td", { class: "number wide muted" }, !job.isSuspended && when(job.next)),
    html("td", { class: "number wide muted" }, when(job.updated)),
  );
}

/**
 * The job's reason and cause, unless all is well or one of the instances that are listed has them.
 * @type {(job: JobRow, listed: Attention[]) => Element | null}
 */
function ownWords({ summary: { phase, reason, message, cause = message } }, listed) {
  if (!message || ["Completed", "Idle"].includes(phase) || listed.some((one) => one.reason === reason)) return null;
  return html("p", { class: "why" }, html("b", {}, reason), " · ", ...prose(cause));
}

/** @param {JobRow} job */
function needs(job) {
  const lines = job.attention.map((one) =>
    html(
      "div",
      { class: "need" },
      icon(one.phase),
      html(
        "div",
        {},
        html("p", { class: "badges" }, ...attentionTitle(job, one)),
        html("p", { class: "why" }, ...prose(one.cause)),
      ),
    ),
  );
  const more = job.attentionCount - lines.length;
  const rest = html("a", { href: linkTo(job, { show: "attention" }) }, `And ${count(more)} more`);
  return [...lines, more > 0 && html("p", { class: "need" }, rest)];
}
