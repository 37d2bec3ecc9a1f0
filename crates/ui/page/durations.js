// How long a job's completed instances have worked, over time.

import { html, svg } from "./dom.js";
import { absolute, counted, duration } from "./format.js";
import { label, linkTo } from "./names.js";
import { panel } from "./parts.js";

/** With fewer days, the latest instances say more than their days do. */
const LEAST_DAYS = 7;
const DAY_MS = 86_400_000;
const PLOT_HEIGHT = 110;
/** Keeps a few bars from becoming slabs. */
const LEAST_SLOTS = 30;

/** @typedef {{ slot: number, seconds: number, most: number, tick: string, words: string, link: string }} Bar */

/** @param {Topics["days"]} days */
const timedDays = ({ groups }) =>
  Map.groupBy(
    groups.filter((group) => group.outcome === "Completed" && group.meanSeconds !== null),
    (group) => group.day,
  );

/** @param {Topics["days"]} [days] */
export const isTimedByDay = (days) => days !== undefined && timedDays(days).size >= LEAST_DAYS;

/** @type {(job: JobRow, days: Topics["days"]) => Bar[]} */
function barsOfDays(job, days) {
  const bars = [...timedDays(days)].map(([day, groups]) => {
    const runs = groups.reduce((sum, group) => sum + group.count, 0);
    const seconds = groups.reduce((sum, group) => sum + (group.meanSeconds ?? 0) * group.count, 0) / runs;
    const most = Math.max(...groups.map((group) => group.mostSeconds ?? 0));
    const several = runs > 1 ? ` on average in ${counted(runs, "run")}, and ${duration(most * 1000)} at most` : "";
    const link = linkTo(job, runs === 1 && groups[0].id ? { instance: groups[0].id } : { day });
    const words = `${day}: ${duration(seconds * 1000)}${several}`;
    return { slot: Date.parse(day) / DAY_MS, seconds, most, tick: day, words, link };
  });
  return bars.filter((bar) => Number.isFinite(bar.slot)).sort((one, other) => one.slot - other.slot);
}

/** @type {(job: JobRow, latestFirst: Entry[]) => Bar[]} */
function barsOfEntries(job, latestFirst) {
  const timed = latestFirst.filter((entry) => entry.seconds !== null).reverse();
  return timed.map((entry, slot) => {
    const seconds = entry.seconds ?? 0;
    const [words, link] = [`${label(entry)}: ${duration(seconds * 1000)}`, linkTo(job, { instance: entry.id ?? "" })];
    return { slot, seconds, most: seconds, tick: entry.value ?? absolute(entry.time), words, link };
  });
}

/** @type {(job: JobRow, days: Topics["days"], latest?: Topics["durations"]) => Element | null} */
export function durationsPanel(job, days, latest) {
  const bars = isTimedByDay(days) ? barsOfDays(job, days) : barsOfEntries(job, latest?.entries ?? []);
  if (bars.length < 2) return null;
  const [first, last] = [bars[0], bars[bars.length - 1]];
  const median = bars.map((bar) => bar.seconds).sort((one, other) => one - other)[Math.floor(bars.length / 2)];
  const longest = Math.max(...bars.map((bar) => bar.most));
  const used = last.slot - first.slot + 1;
  const width = 100 / Math.max(LEAST_SLOTS, used);
  /** @param {number} seconds */
  const heightOf = (seconds) => Math.max(1, (PLOT_HEIGHT * seconds) / (longest || 1));
  /** @type {(bar: Bar, kind: string, height: number) => Element} */
  const rect = ({ slot }, kind, height) => {
    const x = (slot - first.slot + 0.12) * width;
    return svg("rect", { class: kind, x: `${x}%`, width: `${0.76 * width}%`, y: PLOT_HEIGHT - height, height });
  };
  const shapes = bars.map((bar) =>
    svg(
      "a",
      { href: bar.link, tabindex: -1, "data-key": bar.slot },
      svg("title", {}, bar.words),
      rect(bar, "target", PLOT_HEIGHT),
      bar.most > bar.seconds && rect(bar, "most", heightOf(bar.most)),
      rect(bar, "bar", heightOf(bar.seconds)),
    ),
  );
  const y = PLOT_HEIGHT - heightOf(median);
  const figures = Object.entries({ Latest: last.seconds, Median: median, Longest: longest }).map(([name, seconds]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, duration(seconds * 1000))),
  );
  const [tickY, isFull] = [PLOT_HEIGHT + 16, used >= LEAST_SLOTS];
  const plot = svg(
    "svg",
    { height: tickY + 4, role: "img", "aria-label": `Durations from ${first.tick} to ${last.tick}` },
    ...shapes,
    svg("line", { class: "median", x2: "100%", y1: y, y2: y }),
    svg("text", { y: tickY }, isFull ? first.tick : `${first.tick} to ${last.tick}`),
    isFull && svg("text", { y: tickY, x: "100%", "text-anchor": "end" }, last.tick),
  );
  const what = isTimedByDay(days)
    ? "of completed runs, by day"
    : `of the latest ${counted(bars.length, "completed run")}`;
  return panel(
    "durations",
    "Durations",
    `${what}; the line is the median`,
    html("div", { class: "durations" }, html("dl", {}, ...figures), plot),
  );
}
