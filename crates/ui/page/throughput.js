// Records a second: as they are read while the page is open, and on average for each step in each attempt.

import { now } from "./api.js";
import { html, svg } from "./dom.js";
import { count, counted, duration, rough } from "./format.js";
import { empty, panel } from "./parts.js";

const KEPT_SAMPLES = 120;
/** Counters move a chunk at a time, so a rate is taken from one chunk to another that is at least this much later. */
const SMOOTHED_MS = 4000;
const LISTED_STINTS = 12;

/** @type {{ subject: string, samples: { time: number, read: number }[] }} */
let watched = { subject: "", samples: [] };

/**
 * Keeps how much the latest attempt has read each time that grows, with the time at which it was recorded.
 * @param {Instance} instance
 */
export function sample({ row, attempts, stints }) {
  const latest = attempts.at(-1);
  const subject = `${row.id} ${latest?.attempt}`;
  const read = stints.reduce((sum, stint) => sum + (stint.attempt === latest?.attempt ? stint.read : 0), 0);
  const kept = watched.subject === subject ? watched.samples.filter((old) => old.read <= read) : [];
  const time = Date.parse(latest?.lastUpdated ?? "");
  const last = kept.at(-1) ?? { time: 0, read: 0 };
  if (read > last.read && time > last.time) kept.push({ time, read });
  watched = { subject, samples: kept.slice(-KEPT_SAMPLES) };
}

/** @param {Instance} instance */
export function throughputPanel({ row, attempts, stints }) {
  const listed = stints.slice(-LISTED_STINTS).reverse();
  const fastest = Math.max(...listed.map(({ read, seconds }) => read / seconds));
  const latest = attempts.at(-1);
  /** @param {Stint} stint */
  const isUnderWay = ({ attempt, step }) =>
    attempt === latest?.attempt && latest.steps.some((span) => span.name === step && !span.endTime);
  const bars = listed.map((stint) => {
    const { step, attempt, read, uncommitted, seconds } = stint;
    const share = uncommitted < read ? `${count(uncommitted)} ` : "";
    const fate = uncommitted ? `, ${share}${isUnderWay(stint) ? "not yet committed" : "rolled back"}` : "";
    return html(
      "div",
      { class: "stint", "data-key": `${attempt} ${step}` },
      html("b", {}, step),
      html("span", { class: "number" }, `${rough(read / seconds)}/s`),
      html("progress", { max: fastest, value: read / seconds, "aria-hidden": "true" }),
      html(
        "small",
        { class: "muted" },
        `attempt ${attempt}: ${counted(read, "record")} in ${duration(seconds * 1000)}${fate}`,
      ),
    );
  });
  const live = stints.some(isUnderWay) && chart();
  return panel(
    "throughput",
    "Throughput",
    "records a second",
    live,
    ...bars,
    !bars.length && empty(nothing(row.summary)),
  );
}

/** @param {Summary} summary */
function nothing({ read, steps }) {
  if (read) return "No step has run for long enough to be timed.";
  return steps.some((step) => step.phase !== "Completed" && step.percent)
    ? "No record is committed yet."
    : "No record has been read.";
}

function chart() {
  const { samples } = watched;
  const points = samples.slice(1).map(({ time, read }) => {
    const base = samples.findLast((old) => old.time <= time - SMOOTHED_MS) ?? samples[0];
    return { time, rate: (1000 * (read - base.read)) / Math.max(1, time - base.time) };
  });
  if (!points.length) return null;
  // The first rate holds from the first sample on.
  points.unshift({ ...points[0], time: samples[0].time });
  const [first, last] = [points[0], points[points.length - 1]];
  const silence = now() - last.time;
  const peak = Math.max(...points.map(({ rate }) => rate));
  const line = points
    .map(
      ({ time, rate }) => `${(100 * (time - first.time)) / (last.time - first.time)},${99 - (90 * rate) / (peak || 1)}`,
    )
    .join(" ");
  const caption = `The last ${duration(last.time - first.time)}, with a peak of ${rough(peak)}/s`;
  return html(
    "figure",
    { class: "rate" },
    html(
      "strong",
      {},
      `${rough(last.rate)}/s`,
      html(
        "span",
        { class: "muted rate-label" },
        silence < SMOOTHED_MS ? " now" : ` until the last chunk, ${duration(silence)} ago`,
      ),
    ),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
      svg("polygon", { points: `0,100 ${line} 100,100` }),
      svg("polyline", { points: line }),
    ),
    html("figcaption", { class: "muted" }, caption),
  );
}
