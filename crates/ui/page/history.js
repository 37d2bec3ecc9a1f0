// A job's whole history, searched and a page at a time.

import { html } from "./dom.js";
import { absolute, count, duration } from "./format.js";
import { instanceLink, label } from "./names.js";
import { badge, countCell, empty, lateBadge, pager, panel, prose, searchBox, table, unanswered } from "./parts.js";
import { href } from "./route.js";

/** @typedef {import("./route.js").Route} Route */

/** As many as the server sends. */
const PAGE_SIZE = 25;
const FILTERS = {
  "": "All",
  attention: "Needs attention",
  late: "Late",
  gaps: "Gaps",
  skips: "With skips",
  abandoned: "Abandoned",
};

/** @type {(job: JobRow, answer: { data?: Topics["history"], refusal?: string }, route: Route) => Element} */
export function historyPanel(job, { data, refusal }, route) {
  const anew = { ...route, after: "" };
  const filters = Object.entries(FILTERS).map(([show, name]) =>
    html("a", { href: href({ ...anew, show }), "aria-current": show === (route.show ?? "") && "true" }, name),
  );
  const day =
    route.day &&
    html("a", { href: href({ ...anew, day: "" }), "aria-current": "true", title: "Show all days" }, `${route.day} ✕`);
  const tools = html(
    "div",
    { class: "tools", "data-key": "tools" },
    html("nav", { class: "chips", "aria-label": "Filter the history" }, ...filters, day),
    searchBox(route, "Find runs", "Parameter, reason or message"),
  );
  const content = data ? list(job, data, route) : [unanswered(refusal)];
  return panel("history", "History", data && count(data.total), tools, ...content);
}

/** @type {(job: JobRow, page: Topics["history"], route: Route) => import("./dom.js").Child[]} */
function list(job, { entries, total, next, withheld }, route) {
  const note =
    withheld && html("p", { class: "more muted" }, "Only what the cluster still has is listed. ", ...prose(withheld));
  const numbers = ["Read", "Written", "Skipped", "Attempt", "Took", "Ended"];
  const rows = table(
    [["Instance"], ["Outcome"], ...numbers.map((title) => /** @type {[string, string]} */ ([title, "number wide"]))],
    entries.map((entry) => row(job, entry)),
  );
  // The address holds where each page so far began, so that there is a way back.
  const starts = route.after?.split(",") ?? [];
  const skipped = starts.length * PAGE_SIZE;
  const pages = pager(
    ["Newer", starts.length > 0 && href({ ...route, after: starts.slice(0, -1).join() })],
    `${count(skipped + 1)} to ${count(skipped + entries.length)} of ${count(total)}`,
    ["Older", next && href({ ...route, after: [...starts, next].join() })],
  );
  const nothing = empty(
    route.search || route.show ? "No run fits." : `Nothing has run${route.day ? " for this day" : " yet"}.`,
  );
  return [entries.length ? rows : nothing, (total > entries.length || starts.length > 0) && pages, note];
}

/** @type {(job: JobRow, entry: Entry) => Element} */
function row(job, entry) {
  const { id, outcome, reason, cause, isRedone, lateSeconds, attempt, seconds, endTime } = entry;
  const isNotable = cause && outcome !== "Completed";
  const counters = [entry.read, entry.written, entry.skipped, attempt];
  return html(
    "tr",
    { "data-key": `${entry.key} ${entry.run} ${entry.value}`, class: isRedone && "redone" },
    html(
      "td",
      { class: "subject" },
      instanceLink(job, id, label(entry)),
      isNotable && html("p", { class: "why" }, reason !== outcome && html("b", {}, `${reason} · `), ...prose(cause)),
    ),
    html(
      "td",
      {},
      html(
        "div",
        { class: "badges" },
        badge(outcome),
        lateSeconds !== null && lateBadge(lateSeconds * 1000),
        isRedone && html("span", { class: "muted" }, "redone"),
      ),
    ),
    ...counters.map((number) => (attempt ? countCell(number, "wide") : html("td", { class: "wide" }))),
    html("td", { class: "number wide" }, seconds !== null && duration(seconds * 1000)),
    html("td", { class: "number wide muted" }, endTime && absolute(endTime)),
  );
}
