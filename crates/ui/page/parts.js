// Small pieces that several views share.

import { html, svg } from "./dom.js";
import { absolute, count, duration, relative } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * Each phase has a shape, so that colour is never the only sign.
 * @type {Record<State, string>}
 */
const SHAPES = {
  Idle: "M8 5v3l2 1.5",
  Pending: "M5 8h.1M8 8h.1M11 8h.1",
  Running: "M6.8 5.6v4.8L10.4 8z",
  Stopping: "M6.5 5.5v5M9.5 5.5v5",
  Stopped: "M6.5 5.5v5M9.5 5.5v5",
  Completed: "M5 8.3l2 2 4-4.4",
  Failed: "M5.7 5.7l4.6 4.6M10.3 5.7l-4.6 4.6",
  Abandoned: "M3.5 12.5l9-9",
  Omitted: "M5.5 8h5",
  PassedOver: "M5.5 8h5",
  Owed: "M8 4.5V8l2.5 1.7",
  Missing: "M8 4.5v4.2M8 11.4v.1",
};

/** @param {Phase} phase */
export const isActive = (phase) => ["Pending", "Running", "Stopping"].includes(phase);

/** @param {State} state */
export const stateName = (state) => (state === "PassedOver" ? "Passed over" : state);

/**
 * A state's shape without the circle around it.
 * @param {State} state
 */
export const glyph = (state) =>
  svg("svg", { viewBox: "2 2 12 12", "aria-hidden": "true" }, svg("path", { d: SHAPES[state] }));

/** @param {State} phase */
export function icon(phase) {
  return svg(
    "svg",
    { class: "icon", "data-phase": phase, viewBox: "0 0 16 16", role: "img", "aria-label": stateName(phase) },
    svg("circle", { cx: 8, cy: 8, r: 7 }),
    svg("path", { d: SHAPES[phase] }),
  );
}

/** @type {(phase: State, text?: string) => Element} */
export function badge(phase, text = stateName(phase)) {
  const shape = html("span", { "aria-hidden": "true" }, icon(phase));
  return html("span", { class: "badge", "data-phase": phase }, shape, text);
}

/** @param {number} milliseconds */
export const lateBadge = (milliseconds) => badge("Owed", `${duration(milliseconds)} late`);

export const suspendedBadge = () => badge("Stopped", "Suspended");

/** @param {number} percent */
export const progress = (percent) => html("progress", { max: 100, value: percent, "aria-label": "Input committed" });

/** @param {string | null} time */
export const when = (time) => time && html("time", { datetime: time, title: absolute(time) }, relative(time));

/**
 * One of Tranche's messages, in which backticks stand around names and commands.
 * @param {string} message
 */
export function prose(message) {
  return message.split(/`([^`]+)`/).map((text, index) => (index % 2 ? html("code", {}, text) : text));
}

/** @type {(number: number, more?: string) => Element} */
export const countCell = (number, more = "") =>
  html("td", { class: `number ${more} ${number ? "" : "zero"}` }, count(number));

/**
 * @param {[title: string, classes?: string][]} columns
 * @param {Child[]} rows
 */
export function table(columns, rows) {
  const titles = columns.map(([title, classes]) => html("th", { scope: "col", class: classes }, title));
  return html("table", {}, html("thead", {}, html("tr", {}, ...titles)), html("tbody", {}, ...rows));
}

/** @type {(id: string, title: string, aside: Child, ...content: Child[]) => Element} */
export function panel(id, title, aside, ...content) {
  return html(
    "section",
    { id, class: "panel", "data-key": id, "aria-label": title },
    html("header", {}, html("h2", {}, title), aside && html("span", { class: "muted" }, aside)),
    ...content,
  );
}

/** @param {...Child} words */
export const empty = (...words) => html("p", { class: "empty" }, ...words);

/**
 * Stands in for an answer that was refused, or has not come yet.
 * @param {string} [refusal]
 */
export const unanswered = (refusal) => empty(...prose(refusal || "Loading…"));

/** @type {(route: import("./route.js").Route, name: string, placeholder: string) => Element} */
export const searchBox = ({ search = "" }, name, placeholder) =>
  html("input", {
    id: "search",
    type: "search",
    value: search,
    placeholder,
    "aria-label": name,
    "aria-keyshortcuts": "/",
  });

/** @typedef {[text: string, href: string | false | null]} PageLink */

/** @type {(back: PageLink, place: string, on: PageLink) => Element} */
export function pager(back, place, on) {
  const [before, after] = [back, on].map(([text, href]) => html("a", { href }, text));
  return html("nav", { class: "pages", "aria-label": "Pages" }, before, place, after);
}
