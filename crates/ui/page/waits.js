// What keeps a pending instance from starting.

import { html } from "./dom.js";
import { absolute, relative } from "./format.js";
import { instanceLink, label, linkTo } from "./names.js";
import { prose } from "./parts.js";

/** @type {(job: JobRow, summary: Summary) => Element | null} */
export function waits(job, { waitingFor = [] }) {
  if (!waitingFor.length) return null;
  const items = waitingFor.map((wait) => html("li", {}, ...describe(job, wait)));
  return html("div", { class: "waits" }, html("span", { class: "muted" }, "Waits for"), html("ul", {}, ...items));
}

/** @type {(job: JobRow, wait: WaitingFor) => import("./dom.js").Child[]} */
function describe(job, { kind, name = "", parameters = {}, until }) {
  const first = Object.entries(parameters).at(0);
  const values = first ? label({ parameters, run: 1 }) : "";
  switch (kind) {
    case "Job": {
      const link = linkTo({ namespace: job.namespace, name }, { search: first?.join("=") });
      return ["the job ", html("a", { href: link }, `${name} ${values}`.trim())];
    }
    case "Instance":
      return ["the earlier instance ", instanceLink(job, name, values || name)];
    case "Semaphore":
      return prose(`a place in the semaphore \`${name}\``);
    case "Restart":
      return ["its restart ", until && html("time", { datetime: until, title: absolute(until) }, relative(until))];
    case "Concurrency":
      return prose("a place under the job's `concurrency`");
    default:
      return prose(`a place under the operator's \`m${kind.slice(1)}\``);
  }
}
