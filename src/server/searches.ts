import { InputError } from "../base/errors.js";
import { Recent } from "../base/memo.js";
import type { FindOptions, RetrainingProgress } from "../judge/judge.js";
import type { FlipRecord } from "../record/record.js";
import { Refusal } from "./guards.js";

type Search = (options: Required<Pick<FindOptions, "stop" | "onRetraining">>) => Promise<FlipRecord>;

interface Run {
  readonly stop: AbortController;
  readonly record: Promise<FlipRecord>;
  waiting: number;
  progress?: RetrainingProgress;
}

export const forgottenSet = (): InputError =>
  new InputError("bad-option", "flipset does not remember finding this set. Search again, then report.");

const REMEMBERED = 64;

/** A costly judge's searches, by question. Each can be watched, and stopped for its best set. */
export class Searches {
  readonly #running = new Map<string, Run>();
  readonly #finished = new Recent<FlipRecord>(REMEMBERED);
  // Stopped ones too, since a report must be about the set that its reader saw.
  readonly #answered = new Recent<FlipRecord>(REMEMBERED);

  /** Clients with the same question share one search, which ends when the last of them leaves. */
  async answer(key: string, search: Search, signal: AbortSignal): Promise<FlipRecord> {
    signal.throwIfAborted();
    const record = this.#finished.peek(key) ?? (await this.#waitFor(key, search, signal));
    signal.throwIfAborted();
    this.#answered.set(JSON.stringify([key, record.ids]), record);
    return record;
  }

  progress(key: string): RetrainingProgress | null {
    return this.#running.get(key)?.progress ?? null;
  }

  /** Whether there was such a search to stop. */
  stop(key: string): boolean {
    this.#running.get(key)?.stop.abort();
    return this.#running.delete(key);
  }

  answered(key: string, ids: readonly string[]): FlipRecord {
    const record = this.#answered.peek(JSON.stringify([key, ids]));
    if (record) return record;
    throw forgottenSet();
  }

  async #waitFor(key: string, search: Search, signal: AbortSignal): Promise<FlipRecord> {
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

  #start(key: string, search: Search): Run {
    const stop = new AbortController();
    const onRetraining = (progress: RetrainingProgress): void => {
      run.progress = progress;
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
    const run: Run = { stop, record, waiting: 0 };
    this.#running.set(key, run);
    return run;
  }
}
