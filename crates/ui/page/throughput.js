// Records a second: as they are read while the page is open, and on average for each step in each attempt.

import { now } from "./api.js";
import { html, svg } from "./dom.js";
import { counted, duration, rough } from "./format.js";
import { empty, isActive, panel } from "./parts.js";

const KEPT_MS = 120_000;
/** Counters move a chunk at a time, so a rate is taken over several samples. */
const SMOOTHED_MS = 4000;
const LISTED_STINTS = 12;

/** @type {{ subject: string, samples: { time: number, read: number }[] }} */
let watched = { subject: "", samples: [] };

/** @param {InstanceRow} row */
export function sample({ id, summary }) {
  const [subject, time] = [`${id} ${summary.attempt}`, now()];
  const kept = watched.samples.filter((old) => old.time > time - KEPT_MS && old.read <= summary.read);
  watched = { subject, samples: [...(watched.subject === subject ? kept : []), { time, read: summary.read }] };
}

/** @param {Instance} instance */
export function throughputPanel({ row, stints }) {
  const listed = stints.slice(-LISTED_STINTS).reverse();
  const fastest = Math.max(...listed.map(({ read, seconds }) => read / seconds));
  const bars = listed.map(({ step, attempt, read, seconds }) =>
    html(
      "div",
      { class: "stint", "data-key": `${attempt} ${step}` },
      html("b", {}, step),
      html("span", { class: "number" }, `${rough(read / seconds)}/s`),
      html("progress", { max: fastest, value: read / seconds, "aria-hidden": "true" }),
      html(
        "small",
        { class: "muted" },
        `attempt ${attempt}: ${counted(read, "record")} in ${duration(seconds * 1000)}`,
      ),
    ),
  );
  const live = isActive(row.summary.phase) && row.summary.read > 0 && chart();
  const nothing = row.summary.read ? "No step has run for long enough to be timed." : "No record has been read.";
  return panel("throughput", "Throughput", "records a second", live, ...bars, !live && !bars.length && empty(nothing));
}

function chart() {
  const { samples } = watched;
  const points = samples.slice(1).map(({ time, read }) => {
    const base = samples.findLast((old) => old.time <= time - SMOOTHED_MS) ?? samples[0];
    return { time, rate: (1000 * (read - base.read)) / Math.max(1, time - base.time) };
  });
  if (points.length < 2) return null;
  const [first, last] = [points[0], points[points.length - 1]];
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
    html("strong", {}, `${rough(last.rate)}/s`, html("span", { class: "muted rate-label" }, " now")),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
      svg("polygon", { points: `0,100 ${line} 100,100` }),
      svg("polyline", { points: line }),
    ),
    html("figcaption", { class: "muted" }, caption),
  );
}
