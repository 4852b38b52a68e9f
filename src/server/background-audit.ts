import { availableParallelism } from "node:os";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { auditPrepared } from "../api/audit.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { gatherQueries } from "./cases.js";
import type { Predictions } from "./predictions.js";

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

/** Blocks are sized to take about this long, so that little is lost when one has to give way. */
const BLOCK_MS = 500;
const MAX_BLOCK = 256;
/** One core is left for the person. */
const JOBS = Math.max(1, availableParallelism() - 1);

/** Finds a set for every test row, a small block at a time, starting with the rows on a person's screen. */
export class BackgroundAudit {
  /** Why it stopped early. */
  error?: string;
  readonly #model: Model;
  readonly #tests: Queries;
  readonly #predictions: Predictions;
  readonly #turns: Turns;
  readonly #stop = new AbortController();
  #running?: Promise<void>;
  #preferred: readonly number[] = [];
  #firstPending = 0;
  #blockSize = 4;

  constructor(model: Model, tests: Queries, predictions: Predictions, turns: Turns) {
    this.#model = model;
    this.#tests = tests;
    this.#predictions = predictions;
    this.#turns = turns;
  }

  start(): void {
    this.#running = this.#run().catch((error: Error) => {
      if (!this.#stop.signal.aborted) this.error = error.message;
    });
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await this.#running;
  }

  prefer(positions: readonly number[]): void {
    this.#preferred = positions;
  }

  async #run(): Promise<void> {
    for (let block = this.#nextBlock(); block.length > 0; block = this.#nextBlock()) {
      await setImmediate();
      await this.#turns.inPause((signal) => this.#audit(block, signal), this.#stop.signal);
    }
  }

  #nextBlock(): number[] {
    const total = this.#tests.records.length;
    const isPending = (position: number) => this.#predictions.isPending(position);
    const block = new Set(this.#preferred.filter(isPending).slice(0, this.#blockSize));
    while (this.#firstPending < total && !isPending(this.#firstPending)) this.#firstPending++;
    for (let position = this.#firstPending; position < total && block.size < this.#blockSize; position++) {
      if (isPending(position)) block.add(position);
    }
    return [...block];
  }

  async #audit(block: readonly number[], signal: AbortSignal): Promise<void> {
    const places = block.map((position) => [this.#tests, position] as const);
    const queries = gatherQueries(this.#model, places);
    const started = performance.now();
    const options = { signal, background: true, jobs: JOBS };
    let next = 0;
    for await (const record of auditPrepared(this.#model, queries, options))
      this.#predictions.add(block[next++], record);
    const fitting = Math.floor((block.length * BLOCK_MS) / (performance.now() - started));
    this.#blockSize = Math.max(1, Math.min(fitting, 2 * block.length, MAX_BLOCK));
  }
}
