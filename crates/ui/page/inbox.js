// The files that lie in a job's inbox.

import { openRow } from "./attention.js";
import { html } from "./dom.js";
import { count, counted } from "./format.js";
import { instanceLink } from "./names.js";
import { empty, panel, prose, unanswered } from "./parts.js";

/** @type {(job: JobRow, answer: { data?: Topics["inbox"], refusal?: string }) => Element} */
export function inboxPanel(job, { data, refusal }) {
  if (!data) return panel("inbox", "Inbox", null, unanswered(refusal));
  const { files, open, unmoved, unready } = data;
  const parts = [
    `${count(open)} to load`,
    unready > 0 && `${count(unready)} not ready yet`,
    unmoved > 0 && `${count(unmoved)} finished and still there`,
  ];
  const more = open + unmoved - files.length;
  return panel(
    "inbox",
    "Inbox",
    parts.filter(Boolean).join(", "),
    files.length > 0 &&
      html(
        "div",
        { class: "files", tabindex: 0, role: "group", "aria-label": "Files" },
        ...files.map((file) => row(job, file)),
      ),
    !files.length && empty("No file is ready. Those that have left are in the history."),
    more > 0 && html("p", { class: "more muted" }, `And ${counted(more, "other file")}.`),
  );
}

/**
 * A file's state, its name for that, and a few words on it.
 * @type {(file: InboxFile) => [State, string, string]}
 */
function describe({ outcome, entry, isGone }) {
  if (outcome === "Repeated") return ["PassedOver", outcome, "Its content had been loaded before."];
  if (outcome === "Loaded") return ["Completed", outcome, entry ? `${counted(entry.written, "record")} written.` : ""];
  const gone = isGone ? "The file is no longer there." : "";
  if (!entry) return ["Pending", "Waiting", gone];
  return [entry.outcome, entry.reason ?? entry.outcome, gone];
}

/** @type {(job: JobRow, file: InboxFile) => Element} */
function row(job, file) {
  const [state, name, words] = describe(file);
  const title = [
    instanceLink(job, file.entry?.id, file.path),
    html("span", { class: "state", "data-phase": state }, name),
    html("span", { class: "muted" }, words),
  ];
  // The cause of a failure is above, among what needs attention.
  const cause = state === "Abandoned" && file.entry?.cause;
  return openRow(
    `${file.path} ${file.entry?.run}`,
    state,
    title,
    cause && html("p", { class: "muted" }, ...prose(cause)),
  );
}
