// An instance's bad records, grouped by cause.

import { html } from "./dom.js";
import { count } from "./format.js";
import { Kept } from "./kept.js";
import { fullName } from "./names.js";
import { empty, isActive, panel, prose, unanswered } from "./parts.js";

/** As many as the server sends. */
const MOST_CAUSES = 100;

const kept = new Kept("skips");

/**
 * Grouping reads every skip, so it is asked for only when the instance has moved on or the answer has grown old.
 * @type {(job: JobRow, row: InstanceRow) => Promise<void>}
 */
export async function refreshSkips(job, { id, summary }) {
  const [subject, state] = [
    { namespace: job.namespace, job: job.name, instance: id },
    `${summary.attempt} ${summary.phase} ${summary.skipped}`,
  ];
  const owner = `${fullName(job)} ${id}`;
  if (summary.attempt) await kept.refresh(owner, subject, state, isActive(summary.phase) ? 5000 : 60_000);
}

/** @type {(job: JobRow, instance: Instance) => Element} */
export function skipsPanel(job, { row: { id, summary } }) {
  const { data: causes, refusal } = summary.attempt ? kept.of(`${fullName(job)} ${id}`) : { data: [] };
  const most = Math.max(...(causes ?? []).map((cause) => cause.skipped + cause.uncommitted));
  const uncommitted = (causes ?? []).reduce((sum, cause) => sum + cause.uncommitted, 0);
  const nothing = summary.skipped ? "The skipped records are no longer kept." : "No record has been skipped.";
  return panel(
    "skips",
    "Skips by cause",
    `${count(summary.skipped)} skipped${uncommitted ? `, and ${count(uncommitted)} in the failed chunk` : ""}`,
    ...(causes ?? []).map((cause, index) => section(cause, most, index === 0)),
    !causes && unanswered(refusal),
    causes?.length === 0 && empty(nothing),
    causes?.length === MOST_CAUSES && empty(`These are the ${MOST_CAUSES} commonest causes.`),
  );
}

/** @type {(cause: SkipCause, most: number, open: boolean) => Element} */
function section({ step, class: kind, field, skipped, uncommitted, examples }, most, open) {
  const message = examples.at(0)?.message ?? "";
  const unlisted = skipped + uncommitted - examples.length;
  return html(
    "details",
    { class: "skip-cause", "data-key": `${step} ${kind} ${field} ${message}`, open },
    html(
      "summary",
      {},
      html("b", {}, kind),
      html(
        "span",
        { class: "words" },
        field && html("code", {}, field),
        field && " ",
        ...prose(message),
        html("span", { class: "muted" }, ` in ${step}`),
      ),
      uncommitted > 0 &&
        html("span", { class: "badge", "data-phase": "Failed" }, `${count(uncommitted)} in the failed chunk`),
      html("progress", { class: "wide", max: most, value: skipped + uncommitted, "aria-hidden": "true" }),
      html("strong", { class: "number" }, count(skipped + uncommitted)),
    ),
    ...examples.map((one) => example(one, message)),
    unlisted > 0 &&
      html("p", { class: "muted" }, ...prose(`And ${count(unlisted)} more, which the \`skips\` command lists.`)),
  );
}

/** @type {(example: SkipExample, heading: string) => Element} */
function example({ committed, file, line, message, detail, text }, heading) {
  return html(
    "div",
    { class: "example" },
    html(
      "p",
      {},
      html("span", { class: "muted" }, `${file}, line ${line}${committed ? "" : ", not committed"}`),
      ...(message === heading ? [] : prose(`: ${message}`)),
    ),
    text && html("pre", {}, text),
    detail && html("small", { class: "muted" }, detail),
  );
}
