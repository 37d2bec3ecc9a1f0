// Answers that cost their source more than a poll should, and so are asked for only when they may have changed.

import { explain, get } from "./api.js";
import { query } from "./route.js";

const RETRY_MS = 5000;

/** @template {keyof Topics} T */
export class Kept {
  /** @type {{ owner: string, question: string, expires: number, data?: Topics[T], refusal?: string } | undefined} */
  #known;
  #asked = 0;

  /** @param {T} topic */
  constructor(topic) {
    this.topic = topic;
  }

  /**
   * Asks, unless the last answer is about the same subject in the same state, and is not too old.
   * @param {string} owner the job or the instance that the answer is shown for
   * @param {import("./route.js").Route} subject
   * @param {string} state
   * @param {number} lifetime in milliseconds
   */
  async refresh(owner, subject, state, lifetime) {
    const [question, turn] = [`${query(subject)} ${state}`, ++this.#asked];
    if (this.#known?.question === question && Date.now() < this.#known.expires) return;
    const answer = await get(this.topic, subject).then(
      (data) => ({ data, expires: Date.now() + lifetime }),
      (error) => ({ refusal: explain(error), expires: Date.now() + RETRY_MS }),
    );
    // The answer to an earlier keystroke may come last.
    if (turn === this.#asked) this.#known = { owner, question, ...answer };
  }

  /**
   * The last answer or refusal, which stays in sight while the next is on its way.
   * @param {string} owner
   * @returns {{ data?: Topics[T], refusal?: string }}
   */
  of(owner) {
    return this.#known?.owner === owner ? this.#known : {};
  }
}
