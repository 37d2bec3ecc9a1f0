// A job's runs by day: a row for each month, newest first, and in each day the worst of its outcomes.

import { now } from "./api.js";
import { html } from "./dom.js";
import { count, rough } from "./format.js";
import { linkTo } from "./names.js";
import { empty, glyph, panel, prose, stateName, unanswered } from "./parts.js";
import { href } from "./route.js";

/** @typedef {import("./route.js").Route} Route */
/** @typedef {{ outcome: State, isLate: boolean, count: number, id?: string | null, reason?: string | null }} Share */

/**
 * The worst first.
 * @type {State[]}
 */
const ORDER = [
  "Failed",
  "Stopped",
  "Missing",
  "Owed",
  "Stopping",
  "Running",
  "Pending",
  "Abandoned",
  "Completed",
  "PassedOver",
];
const MONTHS_SHOWN = 6;
const MONTH_NAME = new Intl.DateTimeFormat("en", { month: "short", year: "numeric", timeZone: "UTC" });
const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

/**
 * The month that is so many after this one, both such as `2027-01`.
 * @type {(month: string, months: number) => string}
 */
function shifted(month, months) {
  const first = new Date(`${month}-01`);
  first.setUTCMonth(first.getUTCMonth() + months);
  return first.toISOString().slice(0, 7);
}

/** @type {(job: JobRow, answer: { data?: Topics["days"], refusal?: string }, route: Route) => Element} */
export function gridPanel(job, { data, refusal }, route) {
  if (!data) return panel("grid", "Runs by day", null, unanswered(refusal));
  const { extent, window, groups, missing, parameter, withheld } = data;
  if (!extent || !window) return panel("grid", "Runs by day", null, empty("Nothing has run yet."));
  const gaps = missing.map((day) => ({ day, outcome: /** @type {State} */ ("Missing"), isLate: false, count: 1 }));
  const shares = [...groups, ...gaps].sort((one, other) => ORDER.indexOf(one.outcome) - ORDER.indexOf(other.outcome));
  const byDay = Map.groupBy(shares, (share) => share.day);
  const [first, last, end] = [extent[0], extent[1], window[1]].map((day) => day.slice(0, 7));
  const all = Array.from({ length: MONTHS_SHOWN }, (_, back) => shifted(end, -back));
  const months = all.filter((month) => month >= first || month === end);
  // The latest months need no `until`, and so move on with the job.
  const later = route.until && shifted(end, MONTHS_SHOWN) >= last ? "" : shifted(end, MONTHS_SHOWN);
  const turn = html(
    "span",
    { class: "turn" },
    html("span", { class: "wide" }, parameter ? `by ${parameter}` : "days in UTC"),
    html(
      "a",
      { href: first < all[MONTHS_SHOWN - 1] && href({ ...route, until: shifted(end, -MONTHS_SHOWN) }) },
      "‹ Earlier",
    ),
    html("a", { href: (route.until || last > end) && href({ ...route, until: later }) }, "Later ›"),
  );
  const rows = months.map((month) => monthRow(month, (day) => cell(job, day, byDay.get(day) ?? [], route)));
  return panel(
    "grid",
    "Runs by day",
    turn,
    html("div", { class: "months" }, ...rows),
    legend(shares),
    withheld &&
      html("p", { class: "more muted" }, "Only the days that still have a JobInstance are shown. ", ...prose(withheld)),
  );
}

/** @type {(month: string, cellOf: (day: string) => Element) => Element} */
function monthRow(month, cellOf) {
  const length = new Date(Date.parse(`${shifted(month, 1)}-01`) - 1).getUTCDate();
  const days = Array.from({ length }, (_, index) => `${month}-${String(index + 1).padStart(2, "0")}`);
  const name = MONTH_NAME.format(new Date(days[0]));
  return html(
    "div",
    { class: "month", "data-key": month, role: "group", "aria-label": name },
    html("h3", {}, name),
    html("div", {}, ...days.map(cellOf)),
  );
}

/** @type {(job: JobRow, day: string, worstFirst: Share[], route: Route) => Element} */
function cell(job, day, worstFirst, route) {
  const [worst, weekday] = [worstFirst.at(0), WEEKDAYS[new Date(day).getUTCDay()]];
  const common = {
    class: "day",
    "data-day": day,
    "data-weekday": weekday,
    "data-today": day === new Date(now()).toISOString().slice(0, 10),
  };
  const number = html("small", {}, String(Number(day.slice(8))));
  if (!worst) return html("span", { ...common, title: `${weekday} ${day}`, "aria-hidden": "true" }, number);
  const [total, isLate] = [sum(worstFirst), worstFirst.some((share) => share.isLate)];
  const words = `${weekday} ${day}: ${worstFirst.map((share) => describe(share, total)).join("; ")}`;
  const ofWorst = sum(worstFirst.filter((share) => share.outcome === worst.outcome));
  return html(
    "a",
    {
      ...common,
      href: linkTo(job, total === 1 && worst.id ? { instance: worst.id } : { until: route.until, day }),
      title: words,
      "aria-label": words,
      "aria-current": route.day === day && "date",
      "data-phase": worst.outcome,
      "data-late": isLate,
      // The keyboard goes from one notable day to the next. The history has the others.
      tabindex: worst.outcome === "Completed" && !isLate && -1,
    },
    number,
    html("span", {}, glyph(worst.outcome), total > 1 && worst.outcome !== "Completed" && rough(ofWorst)),
  );
}

/** @param {Share[]} shares */
const sum = (shares) => shares.reduce((total, share) => total + share.count, 0);

/** @type {(share: Share, total: number) => string} */
function describe({ outcome, isLate, count: number, reason }, total) {
  const why = number === 1 && reason && reason !== outcome ? ` (${reason})` : "";
  return `${total > 1 ? `${count(number)} ` : ""}${stateName(outcome)}${why}${isLate ? ", late" : ""}`;
}

/** @param {Share[]} worstFirst */
function legend(worstFirst) {
  /** @type {(state: State, name: string, shares: Share[], isLate?: boolean) => Element} */
  const item = (state, name, shares, isLate) =>
    html(
      "li",
      { "data-key": name },
      html("span", { class: "day", "data-phase": state, "data-late": isLate }, !isLate && glyph(state)),
      html("span", {}, html("b", {}, count(sum(shares))), ` ${name}`),
    );
  const states = [...Map.groupBy(worstFirst, (share) => share.outcome)];
  const late = worstFirst.filter((share) => share.isLate);
  return html(
    "ul",
    { class: "legend" },
    ...states.map(([state, shares]) => item(state, stateName(state).toLowerCase(), shares)),
    late.length > 0 && item("Idle", "late", late, true),
  );
}
