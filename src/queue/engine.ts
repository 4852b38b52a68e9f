import { Worker } from "node:worker_threads";
import { unlessAborted } from "./connection.js";
import type { Outcome } from "./protocol.js";

export interface Setup {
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
export class Engine {
  /** Set once the thread has ended. */
  failure?: string;
  readonly #thread: Worker;
  readonly #waiting = new Map<number, (outcome: Outcome) => void>();
  #lastId = 0;

  constructor(setup: Setup) {
    const transferList = [setup.modelBytes.buffer];
    this.#thread = new Worker(new URL("./engine-thread.js", import.meta.url), { workerData: setup, transferList });
    this.#thread.on("message", ({ id, outcome }: Reply) => this.#waiting.get(id)?.(outcome));
    this.#thread.on("error", (error: Error) => this.#fail(error.message));
    this.#thread.on("exit", () => this.#fail("The search thread ended."));
  }

  async answer(question: string, queries: string, signal: AbortSignal): Promise<Outcome> {
    if (this.failure !== undefined) return { failure: this.failure };
    const id = ++this.#lastId;
    const reply = new Promise<Outcome>((resolve) => this.#waiting.set(id, resolve));
    this.#thread.postMessage({ id, question, queries } satisfies Order);
    try {
      return await unlessAborted(reply, signal);
    } finally {
      this.#waiting.delete(id);
      if (signal.aborted) this.#thread.postMessage({ cancel: id } satisfies Cancellation);
    }
  }

  async close(): Promise<void> {
    await this.#thread.terminate();
  }

  #fail(reason: string): void {
    this.failure ??= reason;
    for (const resolve of this.#waiting.values()) resolve({ failure: this.failure });
  }
}
