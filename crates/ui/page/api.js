// Asks the command that serves this page.

import { query } from "./route.js";

const PATIENCE_MS = 20_000;

/** What the last answer said of its source. */
export const source = { name: "", clockOffset: 0 };

/** The time by the server's clock, which may be another machine's. */
export const now = () => Date.now() + source.clockOffset;

/** Why there is no data, in words for the reader. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {boolean} isMissing whether the source did answer, that there is no such thing
   */
  constructor(message, isMissing = false) {
    super(message);
    this.isMissing = isMissing;
  }
}

/**
 * @template {keyof Topics} T
 * @param {T} topic
 * @param {import("./route.js").Route} subject
 * @returns {Promise<Topics[T]>}
 */
export async function get(topic, subject = {}) {
  const request = fetch(`api/${topic}?${query(subject)}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
  const response = await request.catch((error) => {
    throw new Refusal(
      error.name === "TimeoutError"
        ? `No answer came in ${PATIENCE_MS / 1000} seconds.`
        : "The command that serves this page does not answer. If it has ended, start it and open its new address.",
    );
  });
  if (response.headers.get("content-type") !== "application/json") throw new Refusal(await response.text());
  const body = await response.json();
  Object.assign(source, { name: body.source, clockOffset: Date.parse(body.now) - Date.now() });
  if (!response.ok) throw new Refusal(body.error, response.status === 404);
  return body.data;
}

/** @param {unknown} error */
export const explain = (error) => (error instanceof Error ? error.message : String(error));
