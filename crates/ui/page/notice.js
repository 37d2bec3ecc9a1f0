// Why something failed or is waiting, and what to do about it.

import { html } from "./dom.js";
import { icon, prose } from "./parts.js";

/** No restart helps with these. */
const NOT_FOR_RESTART = ["AlreadyCompleted", "NotRestartable", "InvalidSpec"];

/** @type {(summary: Summary, instance?: Instance) => Element | null} */
export function notice({ phase, reason, message, cause = message, remedy, attempt }, instance) {
  if (!message || phase === "Completed") return null;
  const latest = instance?.attempts.find((one) => one.attempt === attempt);
  const restart = instance && phase === "Failed" && !NOT_FOR_RESTART.includes(reason) && howToRestart(instance);
  const advice = [remedy && html("p", {}, ...prose(remedy)), restart];
  return html(
    "section",
    { class: "notice", "data-key": instance ? "notice" : "job-notice", "data-phase": phase, "aria-label": "Status" },
    html("h2", {}, icon(phase), reason),
    html("p", { class: "cause" }, ...prose(cause)),
    latest?.detail && latest.phase === phase && html("pre", {}, latest.detail),
    advice.some(Boolean) && html("div", { class: "remedy" }, html("h3", {}, "What to do"), html("div", {}, ...advice)),
  );
}

/** @param {Instance} instance */
function howToRestart({ restart }) {
  const how = restart
    ? ["To go on from the last checkpoint: ", html("code", { class: "command" }, restart)]
    : prose("To go on from the last checkpoint, use `tranche run` again with the same parameters.");
  return html("p", { class: "muted" }, ...how);
}
