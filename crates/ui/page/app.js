// Keeps the page up to date with its address and its source.

import { explain, get, now, Refusal, source } from "./api.js";
import { html, show } from "./dom.js";
import { absolute } from "./format.js";
import { revealCurrentStep } from "./graph.js";
import { getInstance, instanceView } from "./instance.js";
import { jobView, refreshJob } from "./job.js";
import { jobsView } from "./jobs.js";
import { empty, prose } from "./parts.js";
import { currentRoute, href, query, routeOf } from "./route.js";
import { refreshSkips } from "./skips.js";
import { sample } from "./throughput.js";

const POLL_MS = { least: 1000, most: 10_000 };
const TYPING_MS = 200;

/**
 * What is being followed, and the last that was heard of it.
 * @typedef {{ subject: string, view?: () => Element, refresh?: () => Promise<unknown>, heard?: number, outage?: string }} Watch
 */

/** @type {Watch | undefined} */
let current;
let typing = 0;

function draw() {
  if (!current) return;
  const { view, heard, outage } = current;
  const state = html(
    "span",
    { class: "pulse", "data-phase": outage ? "Failed" : "Completed" },
    outage ? "Offline" : "Live",
  );
  show("status", html("span", { class: "source", title: source.name }, source.name), source.name && state);
  const since = heard ? `This is how things stood at ${absolute(heard)}. Trying again.` : "Trying again.";
  show("outage", outage && html("p", {}, html("b", {}, "Not live. "), ...prose(outage), html("small", {}, since)));
  show("main", view ? view() : !outage && empty("Loading…"));
  document.getElementById("main")?.classList.toggle("stale", Boolean(outage));
}

/** @param {Watch} watch */
async function poll(watch) {
  const route = currentRoute();
  /** @param {() => Element} view */
  const arrive = (view) => {
    const isFirst = !watch.heard;
    Object.assign(watch, { view, heard: now(), outage: undefined });
    draw();
    if (isFirst) revealCurrentStep();
    return isFirst;
  };
  try {
    if (route.job && route.instance) {
      const data = await getInstance(route);
      if (watch !== current) return;
      if (data.instance) keepAddress(watch, data.instance.row.id);
      if (data.instance) sample(data.instance);
      arrive(() => instanceView(data));
      if (data.instance) await refreshSkips(data.job, data.instance.row);
    } else if (route.job) {
      const data = await get("job", { namespace: route.namespace, job: route.job });
      if (watch !== current) return;
      watch.refresh = () => refreshJob(data, currentRoute());
      const isFirst = arrive(() => jobView(data, currentRoute()));
      await watch.refresh();
      draw();
      if (isFirst && watch === current && (route.search || route.show || route.day)) revealHistory();
    } else {
      const jobs = await get("jobs");
      arrive(() => jobsView(jobs, currentRoute()));
    }
  } catch (error) {
    const back = () => html("a", { href: "#" }, "All jobs");
    if (error instanceof Refusal && error.isMissing) arrive(() => empty(...prose(explain(error)), " ", back()));
    else watch.outage = explain(error);
  }
  draw();
}

/** @param {Watch} watch */
async function follow(watch) {
  while (watch === current) {
    const started = performance.now();
    await poll(watch);
    // A slow source is asked less often, and a hidden page asks nothing.
    const pause = Math.min(POLL_MS.most, Math.max(POLL_MS.least, 3 * (performance.now() - started)));
    await new Promise((resume) => setTimeout(resume, pause));
    if (document.hidden) await new Promise((resume) => addEventListener("visibilitychange", resume, { once: true }));
  }
}

/** @param {import("./route.js").Route} route */
const subjectOf = ({ namespace, job, instance }) => query({ namespace, job, instance });

/**
 * A link may name a JobInstance. The address gets the instance's own id, which still works when that is gone.
 * @type {(watch: Watch, instance: string) => void}
 */
function keepAddress(watch, instance) {
  if (instance === currentRoute().instance) return;
  history.replaceState(null, "", href({ ...currentRoute(), instance }));
  watch.subject = subjectOf(currentRoute());
}

const revealHistory = () => document.getElementById("history")?.scrollIntoView();

/** @param {import("./route.js").Route} before */
async function navigate(before) {
  const route = currentRoute();
  if (current?.subject !== subjectOf(route)) {
    current = { subject: subjectOf(route) };
    document.title = route.job ? `${route.job} · Tranche` : "Tranche";
    document.getElementById("main")?.focus({ preventScroll: true });
    scrollTo(0, 0);
    follow(current);
    return draw();
  }
  draw();
  if (!current.refresh) return scrollTo(0, 0);
  await current.refresh();
  draw();
  if (route.until === before.until) revealHistory();
}

addEventListener("hashchange", ({ oldURL }) => navigate(routeOf(new URL(oldURL))));
addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  history.replaceState(null, "", href({ ...currentRoute(), search: target.value, page: "", after: "" }));
  draw();
  clearTimeout(typing);
  typing = setTimeout(() => current?.refresh?.().then(draw), TYPING_MS);
});
addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key !== "/" || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
});
navigate({});
