// Why something failed or is waiting, and what to do about it.

import { html } from "./dom.js";
import { icon, prose } from "./parts.js";
import { waits } from "./waits.js";

/** No restart helps with these. */
const NOT_FOR_RESTART = ["AlreadyCompleted", "NotRestartable", "InvalidSpec"];
/** With these, the job itself is in trouble, though its last instance may have gone well. */
const JOBS_OWN_REASONS = ["InvalidSpec", "AlreadyCompleted", "InstanceNotCreated", "InboxFailed", "WatcherLost"];

/** @type {(job: JobRow, summary: Summary, instance?: Instance) => Element | null} */
export function notice(job, summary, instance) {
  const { phase, reason, message, cause = message, remedy, attempt } = summary;
  if (!message || phase === "Completed") return null;
  const latest = instance?.attempts.find((one) => one.attempt === attempt);
  const mayRestart = instance && !instance.isRedone && phase === "Failed" && !NOT_FOR_RESTART.includes(reason);
  const advice = [remedy && html("p", {}, ...prose(remedy)), mayRestart && howToRestart(instance)];
  return html(
    "section",
    { class: "notice", "data-key": instance ? "notice" : "job-notice", "data-phase": phase, "aria-label": "Status" },
    html("h2", {}, icon(phase), reason),
    html("p", { class: "cause" }, ...prose(cause)),
    latest?.detail && latest.phase === phase && html("pre", {}, latest.detail),
    waits(job, summary),
    advice.some(Boolean) && html("div", { class: "remedy" }, html("h3", {}, "What to do"), html("div", {}, ...advice)),
  );
}

/**
 * What is wrong with the job, unless the instance that is shown says the same.
 * @type {(job: JobRow, shown?: Summary) => Element | null}
 */
export function jobsOwnNotice(job, shown) {
  const isOwn = JOBS_OWN_REASONS.includes(job.summary.reason) && job.summary.message !== shown?.message;
  return isOwn ? notice(job, job.summary) : null;
}

/** @param {Instance} instance */
function howToRestart({ restart }) {
  const how = restart
    ? ["To go on from the last checkpoint: ", html("code", { class: "command" }, restart)]
    : prose("To go on from the last checkpoint, use `tranche run` again with the same parameters.");
  return html("p", { class: "muted" }, ...how);
}
