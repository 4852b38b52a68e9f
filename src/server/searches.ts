import { Recent } from "../base/memo.js";
import type { FindOptions, RetrainingProgress } from "../judge/judge.js";
import { Refusal } from "./guards.js";
import type { SearchProgress } from "./protocol.js";

type Search<Result> = (options: Required<Pick<FindOptions, "stop" | "onRetraining">>) => Promise<Result>;

interface Run<Result> {
  readonly stop: AbortController;
  readonly record: Promise<Result>;
  waiting: number;
  progress?: RetrainingProgress;
}

const REMEMBERED = 64;

/** A costly judge's searches, by question. Each can be watched, and stopped for its best set. */
export class Searches<Result> {
  readonly #running = new Map<string, Run<Result>>();
  readonly #finished = new Recent<Result>(REMEMBERED);
  // It outlasts a search that fails or is left.
  readonly #best = new Recent<string[]>(REMEMBERED);

  /** Clients with the same question share one search, which ends when the last of them leaves. */
  async answer(key: string, search: Search<Result>, signal: AbortSignal): Promise<Result> {
    signal.throwIfAborted();
    const record = this.#finished.peek(key) ?? (await this.#waitFor(key, search, signal));
    signal.throwIfAborted();
    return record;
  }

  progress(key: string): SearchProgress {
    return { progress: this.#running.get(key)?.progress ?? null, best: this.#best.peek(key) ?? null };
  }

  /** Whether there was such a search to stop. */
  stop(key: string): boolean {
    this.#running.get(key)?.stop.abort();
    return this.#running.delete(key);
  }

  async #waitFor(key: string, search: Search<Result>, signal: AbortSignal): Promise<Result> {
    const run = this.#running.get(key) ?? this.#start(key, search);
    const leave = () => --run.waiting === 0 && this.#running.get(key) === run && this.stop(key);
    run.waiting++;
    signal.addEventListener("abort", leave);
    try {
      return await run.record;
    } finally {
      signal.removeEventListener("abort", leave);
    }
  }

  #start(key: string, search: Search<Result>): Run<Result> {
    const stop = new AbortController();
    const onRetraining = (progress: RetrainingProgress): void => {
      run.progress = progress;
      if (progress.best) this.#best.set(key, progress.best);
    };
    const record = search({ stop: stop.signal, onRetraining })
      .then((found) => {
        if (!stop.signal.aborted) this.#finished.set(key, found);
        return found;
      })
      .catch((error: unknown) => {
        // As when doubt was still being measured.
        throw stop.signal.aborted
          ? new Refusal(409, "stopped", "The search was stopped before it tried a set.")
          : error;
      })
      .finally(() => stop.signal.aborted || this.#running.delete(key));
    const run: Run<Result> = { stop, record, waiting: 0 };
    this.#running.set(key, run);
    return run;
  }
}
