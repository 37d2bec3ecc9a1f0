// An instance's bad records, grouped by cause.

import { explain, get } from "./api.js";
import { html } from "./dom.js";
import { count } from "./format.js";
import { empty, isActive, panel, prose } from "./parts.js";

/** As many as the server sends. */
const MOST_CAUSES = 100;

/** @type {{ id: string, state: string, expires: number, causes?: SkipCause[], refusal?: string } | undefined} */
let known;

/**
 * Grouping reads every skip, so it is asked for only when the instance has moved on or the answer has grown old.
 * @type {(job: JobRow, row: InstanceRow) => Promise<void>}
 */
export async function refreshSkips({ namespace, name }, { id, summary }) {
  const state = `${summary.attempt} ${summary.phase} ${summary.skipped}`;
  if (!summary.attempt || (known?.id === id && known.state === state && Date.now() < known.expires)) return;
  try {
    const causes = await get("skips", { namespace, job: name, instance: id });
    known = { id, state, causes, expires: Date.now() + (isActive(summary.phase) ? 5000 : 60_000) };
  } catch (error) {
    known = { id, state, refusal: explain(error), expires: Date.now() + 5000 };
  }
}

/** @param {Instance} instance */
export function skipsPanel({ row: { id, summary } }) {
  const { causes, refusal } = known?.id === id ? known : { causes: summary.attempt ? undefined : [], refusal: "" };
  const most = Math.max(...(causes ?? []).map((cause) => cause.skipped + cause.uncommitted));
  const uncommitted = (causes ?? []).reduce((sum, cause) => sum + cause.uncommitted, 0);
  const nothing = summary.skipped ? "The skipped records are no longer kept." : "No record has been skipped.";
  return panel(
    "skips",
    "Skips by cause",
    `${count(summary.skipped)} skipped${uncommitted ? `, and ${count(uncommitted)} in the failed chunk` : ""}`,
    ...(causes ?? []).map((cause, index) => section(cause, most, index === 0)),
    !causes && empty(...prose(refusal || "Loading…")),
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
