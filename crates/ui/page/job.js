// One job: what needs a person, what is under way, and its whole history.

import { activePanel, attentionPanel } from "./attention.js";
import { html } from "./dom.js";
import { durationsPanel, isTimedByDay } from "./durations.js";
import { gridPanel } from "./grid.js";
import { historyPanel } from "./history.js";
import { inboxPanel } from "./inbox.js";
import { Kept } from "./kept.js";
import { crumbs, fullName } from "./names.js";
import { jobsOwnNotice, notice } from "./notice.js";
import { badge, isActive, suspendedBadge, when } from "./parts.js";

/** @typedef {import("./route.js").Route} Route */

/** How long an answer lasts if the job's status shows no change. */
const LIFETIME_MS = { live: 3000, history: 10_000 };

const kept = {
  active: new Kept("active"),
  inbox: new Kept("inbox"),
  days: new Kept("days"),
  durations: new Kept("durations"),
  history: new Kept("history"),
};

/** @type {(data: Topics["job"], route: Route) => Promise<unknown>} */
export function refreshJob({ job, hasInbox }, { until, day, search, show, after }) {
  const [owner, subject] = [fullName(job), { namespace: job.namespace, job: job.name }];
  const { phase, attempt, read } = job.summary;
  const state = [job.instance, phase, attempt, job.attentionCount, job.next, isActive(phase) || job.updated].join();
  const page = { ...subject, day, search, show, after: after?.split(",").at(-1) };
  const days = async () => {
    await kept.days.refresh(owner, { ...subject, until }, state, LIFETIME_MS.history);
    if (!isTimedByDay(kept.days.of(owner).data))
      await kept.durations.refresh(owner, subject, state, LIFETIME_MS.history);
  };
  return Promise.all([
    days(),
    kept.history.refresh(owner, page, state, LIFETIME_MS.history),
    kept.active.refresh(owner, subject, `${state} ${isActive(phase) && read}`, LIFETIME_MS.live),
    hasInbox && kept.inbox.refresh(owner, subject, state, LIFETIME_MS.live),
  ]);
}

/** @type {(data: Topics["job"], route: Route) => Element} */
export function jobView({ job, schedule, hasInbox }, route) {
  const owner = fullName(job);
  const [active, days] = [kept.active.of(owner).data, kept.days.of(owner)];
  const present = [active && activePanel(job, active), hasInbox && inboxPanel(job, kept.inbox.of(owner))];
  const isOfAnInstance = job.attention.some(({ reason }) => reason === job.summary.reason);
  return html(
    "div",
    { "data-key": `job ${owner}` },
    crumbs(job, true),
    html(
      "div",
      { class: "heading" },
      html("h1", {}, job.name),
      badge(job.summary.phase),
      job.isSuspended && suspendedBadge(),
      facts(job, schedule),
    ),
    html(
      "div",
      { class: "stack" },
      !isOfAnInstance && (job.instance ? jobsOwnNotice(job) : notice(job, job.summary)),
      attentionPanel(job),
      present.some(Boolean) && html("div", { class: "side-by-side", "data-key": "present" }, ...present),
      gridPanel(job, days, route),
      days.data && durationsPanel(job, days.data, kept.durations.of(owner).data),
      historyPanel(job, kept.history.of(owner), route),
    ),
  );
}

/** @type {(job: JobRow, schedule: Schedule | null) => Element} */
function facts(job, schedule) {
  return html(
    "p",
    { class: "facts" },
    schedule && html("span", {}, html("code", {}, schedule.cron), ` ${schedule.timeZone ?? "UTC"}`),
    schedule?.dueWithin && html("span", {}, `due within ${schedule.dueWithin}`),
    job.next && !job.isSuspended && html("span", {}, "next ", when(job.next)),
    job.updated && html("span", {}, "updated ", when(job.updated)),
  );
}
