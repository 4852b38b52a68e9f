import { setTimeout as sleep } from "node:timers/promises";

/** A person's requests come in runs, so the audit waits for a pause this long. */
const PAUSE_MS = 200;

/** Decides who has the threads: a person's requests first, and background work in the pauses. */
export class Turns {
  #active = 0;
  #lastEnd = Number.NEGATIVE_INFINITY;
  #background?: AbortController;

  async forPerson<Value>(work: () => Promise<Value>): Promise<Value> {
    this.#active++;
    this.#background?.abort();
    try {
      return await work();
    } finally {
      this.#active--;
      this.#lastEnd = performance.now();
    }
  }

  /** Waits for a pause and does the work, unless it has to give way midway. One at a time. */
  async inPause(work: (signal: AbortSignal) => Promise<void>, stop: AbortSignal): Promise<void> {
    while (this.#active > 0 || performance.now() - this.#lastEnd < PAUSE_MS) {
      await sleep(PAUSE_MS / 4, undefined, { signal: stop });
    }
    stop.throwIfAborted();
    const background = new AbortController();
    const abort = () => background.abort();
    this.#background = background;
    stop.addEventListener("abort", abort);
    try {
      await work(background.signal);
    } catch (error) {
      if (stop.aborted || !background.signal.aborted) throw error;
    } finally {
      stop.removeEventListener("abort", abort);
      this.#background = undefined;
    }
  }
}
