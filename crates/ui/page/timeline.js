// An instance's attempts, newest first, each with its steps.
//
// Hours may pass between two attempts of seconds, so each is drawn from its own start. All share one scale.

import { html, svg } from "./dom.js";
import { absolute, between, counted, duration } from "./format.js";
import { empty, icon, panel, prose } from "./parts.js";

const OPEN_ATTEMPTS = 3;

/** @param {Instance} instance */
export function timelinePanel({ attempts, withheld }) {
  const longest = Math.max(1, ...attempts.map((attempt) => lengthOf(attempt)));
  const sections = attempts.map((attempt, index) =>
    section(attempt, longest, index >= attempts.length - OPEN_ATTEMPTS),
  );
  const unlisted = (attempts.at(0)?.attempt ?? 1) - 1;
  return panel(
    "timeline",
    "Attempts",
    attempts.length > 0 && `full width is ${duration(longest)}`,
    ...sections.reverse(),
    !attempts.length && empty("It has not started."),
    unlisted > 0 && empty(`Not shown: ${counted(unlisted, "earlier attempt")}. `, ...prose(withheld ?? "")),
  );
}

/**
 * The time until a runner's death was noticed does not count.
 * @param {Attempt} attempt
 */
const lengthOf = ({ createTime, endTime, lastSeen }) => between(createTime, lastSeen ?? endTime);

/** @type {(attempt: Attempt, longest: number, open: boolean) => Element} */
function section(whole, longest, open) {
  const { attempt, phase, reason, message, detail, createTime, startTime, endTime, lastSeen, steps } = whole;
  /** @type {(name: string, phase: Phase, start: string, end: string | null) => Element} */
  const lane = (name, phase, start, end) => {
    const length = between(start, end);
    const width = Math.max(0.8, (100 * length) / longest);
    const x = Math.min(100 - width, (100 * between(createTime, start)) / longest);
    return html(
      "div",
      { class: "lane", "data-key": name, "data-phase": phase },
      html("span", { title: name }, name),
      svg(
        "svg",
        { role: "img", "aria-label": phase },
        svg("rect", { x: `${x}%`, width: `${width}%`, height: "100%", rx: 3 }),
      ),
      html("span", { class: "number muted" }, duration(length)),
    );
  };
  const waited = between(createTime, startTime ?? endTime) >= 1000;
  return html(
    "details",
    { class: "attempt", "data-key": attempt, open },
    html(
      "summary",
      {},
      icon(phase),
      html("b", {}, `Attempt ${attempt}`),
      html("span", { class: "state", "data-phase": phase }, reason ?? phase),
      html("span", { class: "muted" }, `${absolute(createTime)}, ${duration(lengthOf(whole))}`),
    ),
    html(
      "div",
      { class: "lanes" },
      waited && lane("(starting)", "Pending", createTime, startTime ?? endTime),
      ...steps.map((step) => step.phase !== "Omitted" && lane(step.name, step.phase, step.startTime, step.endTime)),
    ),
    lastSeen && html("p", { class: "ending" }, `Its runner was last seen at ${absolute(lastSeen)}.`),
    message && phase !== "Completed" && html("p", { class: "ending" }, ...prose(message)),
    detail && html("p", { class: "ending" }, html("code", {}, detail)),
  );
}
