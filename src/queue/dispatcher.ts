import { setTimeout as sleep } from "node:timers/promises";
import type { Queue } from "bullmq";
import { type Queries, sliceQueries } from "../model/queries.js";
import { encodeQueries, type Outcome, sha256, type Ticket } from "./protocol.js";
import type { HashedBlob, Store } from "./store.js";

/** Enough to fill one thread's batches. */
const BLOCK_QUERIES = 64;
/** Enough that the others stay busy while a dead worker's block waits to be handed on. */
const BLOCKS_A_SLOT = 16;
const POLL_MS = 25;
const CHECK_MS = 1000;

export interface Work {
  readonly model: HashedBlob;
  readonly question: HashedBlob;
  readonly queries: Queries;
}

interface Block {
  readonly hash: string;
  readonly start: number;
  readonly end: number;
}

/**
 * Keeps a window of blocks in the queue, and takes their outcomes in order. Redis is trusted to keep nothing:
 * whatever goes missing, through a restart, an eviction or another audit's cleaning up, is sent again.
 */
export class Dispatcher {
  readonly #store: Store;
  readonly #queue: Queue<Ticket>;
  readonly #work: Work;
  readonly #onWorkers: (count: number) => void;
  readonly #window: Block[] = [];
  #sent = 0;
  #slots = 0;
  #checkedAt = Number.NEGATIVE_INFINITY;

  constructor(store: Store, queue: Queue<Ticket>, work: Work, onWorkers: (count: number) => void) {
    this.#store = store;
    this.#queue = queue;
    this.#work = work;
    this.#onWorkers = onWorkers;
  }

  /** The next block's outcome. Call it only while queries remain. */
  async next(signal: AbortSignal): Promise<Outcome> {
    for (;;) {
      if (performance.now() - this.#checkedAt >= CHECK_MS) await this.#check(signal);
      await this.#fill(signal);
      const { hash } = this.#window[0];
      const outcome = await this.#store.outcomeOf(hash);
      if (outcome !== null) {
        await this.#store.remove({ blocks: [hash] });
        this.#window.shift();
        return JSON.parse(outcome);
      }
      await sleep(POLL_MS, undefined, { signal });
    }
  }

  /** A job that a worker holds cannot be removed. That worker drops it on finding its block gone. */
  async cleanUp(): Promise<void> {
    const blocks = this.#window.map(({ hash }) => hash);
    await this.#store.remove({ blobs: [this.#work.model.hash, this.#work.question.hash], blocks });
    await Promise.all(blocks.map((hash) => this.#queue.remove(hash)));
  }

  async #check(signal: AbortSignal): Promise<void> {
    await this.#store.keepBlob(this.#work.model, signal);
    await this.#store.keepBlob(this.#work.question, signal);
    const isLost = await this.#store.keepBlocks(this.#window.map(({ hash }) => hash));
    const lost = this.#window.filter((_, at) => isLost[at]);
    await Promise.all(lost.map(({ hash, start, end }) => this.#send(hash, this.#encode(start, end), signal)));
    const slots = await this.#store.workerSlots();
    this.#slots = slots.reduce((sum, count) => sum + count, 0);
    this.#onWorkers(slots.length);
    this.#checkedAt = performance.now();
  }

  async #fill(signal: AbortSignal): Promise<void> {
    const { model, question, queries } = this.#work;
    const total = queries.records.length;
    const sending = [];
    while (this.#sent < total && this.#window.length < BLOCKS_A_SLOT * (this.#slots + 1)) {
      // Blocks are counted from the end and named by their content. A resumed audit, which lacks only the first
      // queries, thus cuts the same blocks, and finds those that were answered while it was away.
      const start = this.#sent;
      this.#sent += (total - start) % BLOCK_QUERIES || BLOCK_QUERIES;
      const encoded = this.#encode(start, this.#sent);
      const hash = sha256(model.hash + question.hash + encoded);
      this.#window.push({ hash, start, end: this.#sent });
      sending.push(this.#send(hash, encoded, signal));
    }
    await Promise.all(sending);
  }

  #encode(start: number, end: number): string {
    return encodeQueries(sliceQueries(this.#work.queries, start, end));
  }

  async #send(block: string, encoded: string, signal: AbortSignal): Promise<void> {
    // Nothing may be written once the cleaning up has begun.
    signal.throwIfAborted();
    await this.#store.putBlock(block, encoded);
    signal.throwIfAborted();
    const ticket = { model: this.#work.model.hash, question: this.#work.question.hash, block };
    await this.#queue.add("block", ticket, { jobId: block, removeOnComplete: true, removeOnFail: true });
  }
}
