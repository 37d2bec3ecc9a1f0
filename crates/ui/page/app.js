// Keeps the page up to date with its address and its source.

import { explain, get, now, Refusal, source } from "./api.js";
import { html, show } from "./dom.js";
import { absolute } from "./format.js";
import { revealCurrentStep } from "./graph.js";
import { getJob, jobView } from "./job.js";
import { jobsView } from "./jobs.js";
import { empty, prose } from "./parts.js";
import { currentRoute, href, query } from "./route.js";
import { refreshSkips } from "./skips.js";
import { sample } from "./throughput.js";

const POLL_MS = { least: 1000, most: 10_000 };

/**
 * What is being followed, and the last that was heard of it.
 * @typedef {{ subject: string, job?: string, view?: () => Element, heard?: number, outage?: string }} Watch
 */

/** @type {Watch | undefined} */
let current;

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
  };
  try {
    if (route.job) {
      const data = await getJob(route);
      if (watch !== current) return;
      if (data.instance) sample(data.instance);
      arrive(() => jobView(data));
      if (data.instance) await refreshSkips(data.job, data.instance.row);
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

function navigate() {
  const { namespace, job, instance } = currentRoute();
  const subject = query({ namespace, job, instance });
  if (current?.subject !== subject) {
    // Between a job's instances the view stays until the next arrives, and so does the reader's place in their list.
    const view = job && job === current?.job ? current.view : undefined;
    current = { subject, job, view };
    document.title = job ? `${job} · Tranche` : "Tranche";
    if (!view) document.getElementById("main")?.focus({ preventScroll: true });
    follow(current);
  }
  draw();
}

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  navigate();
});
addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  history.replaceState(null, "", href({ show: currentRoute().show, search: target.value }));
  draw();
});
addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key !== "/" || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
});
navigate();
