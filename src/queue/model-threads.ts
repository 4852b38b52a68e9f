import { Worker } from "node:worker_threads";
import { unlessAborted } from "./connection.js";
import type { Outcome, Ticket } from "./protocol.js";
import type { Store } from "./store.js";

export interface ThreadSetup {
  modelBytes: Uint8Array<ArrayBuffer>;
  jobs: number;
}

export interface Order {
  id: number;
  question: string;
  queries: string;
}

export interface Cancellation {
  cancel: number;
}

export interface Reply {
  id: number;
  outcome: Outcome;
}

/** One model, searched on another thread: this one must stay free to renew its locks, however long a query takes. */
class ModelThread {
  /** Set once the thread has ended. */
  failure?: string;
  readonly #worker: Worker;
  readonly #waiting = new Map<number, (outcome: Outcome) => void>();
  #lastId = 0;

  constructor(setup: ThreadSetup) {
    const transferList = [setup.modelBytes.buffer];
    this.#worker = new Worker(new URL("./thread-entry.js", import.meta.url), { workerData: setup, transferList });
    this.#worker.on("message", ({ id, outcome }: Reply) => this.#waiting.get(id)?.(outcome));
    this.#worker.on("error", (error: Error) => this.#fail(error.message));
    this.#worker.on("exit", () => this.#fail("The search thread ended."));
  }

  async answer(question: string, queries: string, signal: AbortSignal): Promise<Outcome> {
    if (this.failure !== undefined) return { failure: this.failure };
    const id = ++this.#lastId;
    const reply = new Promise<Outcome>((resolve) => this.#waiting.set(id, resolve));
    this.#worker.postMessage({ id, question, queries } satisfies Order);
    try {
      return await unlessAborted(reply, signal);
    } finally {
      this.#waiting.delete(id);
      if (signal.aborted) this.#worker.postMessage({ cancel: id } satisfies Cancellation);
    }
  }

  async close(): Promise<void> {
    await this.#worker.terminate();
  }

  #fail(reason: string): void {
    this.failure ??= reason;
    for (const resolve of this.#waiting.values()) resolve({ failure: this.failure });
  }
}

/** Long enough to span the gaps within an audit. After it, a model's memory is given back. */
const IDLE_MS = 60_000;

interface Loaded {
  /** Undefined if Redis does not have the model. */
  readonly thread: Promise<ModelThread | undefined>;
  users: number;
  idleTimer?: NodeJS.Timeout;
}

/** The models that a worker has fetched, by hash. */
export class ModelThreads {
  readonly #store: Store;
  readonly #jobs: number;
  readonly #loaded = new Map<string, Loaded>();

  constructor(store: Store, jobs: number) {
    this.#store = store;
    this.#jobs = jobs;
  }

  /** Undefined if Redis no longer has the model or the question. */
  async answer(ticket: Ticket, queries: string, signal: AbortSignal): Promise<Outcome | undefined> {
    const loaded = this.#loaded.get(ticket.model) ?? this.#load(ticket.model);
    clearTimeout(loaded.idleTimer);
    loaded.users++;
    let thread: ModelThread | undefined;
    try {
      thread = await unlessAborted(loaded.thread, signal);
      const question = await unlessAborted(this.#store.fetchBlob(ticket.question), signal);
      return question && (await thread?.answer(new TextDecoder().decode(question), queries, signal));
    } finally {
      if (--loaded.users === 0) {
        // A cancelled search runs on to its next record, so ending the thread frees the cores sooner.
        if (!thread || thread.failure !== undefined || signal.aborted) this.#unload(ticket.model);
        else loaded.idleTimer = setTimeout(() => this.#unload(ticket.model), IDLE_MS);
      }
    }
  }

  close(): void {
    for (const hash of this.#loaded.keys()) this.#unload(hash);
  }

  #load(hash: string): Loaded {
    const idle = [...this.#loaded].filter(([, { users }]) => users === 0);
    // One idle model stays, so that two audits can share the workers without reloading at every block.
    for (const [other] of idle.slice(0, -1)) this.#unload(other);
    const fetching = this.#store.fetchBlob(hash);
    const loaded = {
      thread: fetching.then((bytes) => bytes && new ModelThread({ modelBytes: bytes, jobs: this.#jobs })),
      users: 0,
    };
    this.#loaded.set(hash, loaded);
    return loaded;
  }

  #unload(hash: string): void {
    const loaded = this.#loaded.get(hash);
    this.#loaded.delete(hash);
    clearTimeout(loaded?.idleTimer);
    // A failure to fetch has already reached whoever waited for it.
    loaded?.thread.then((thread) => thread?.close()).catch(() => {});
  }
}
