import { unlessAborted } from "./connection.js";
import { Engine } from "./engine.js";
import type { Outcome, Ticket } from "./protocol.js";
import type { Store } from "./store.js";

/** Long enough to span the gaps within an audit. After it, a model's memory is given back. */
const IDLE_MS = 60_000;

interface Loaded {
  /** Undefined if Redis does not have the model. */
  readonly engine: Promise<Engine | undefined>;
  users: number;
  idleTimer?: NodeJS.Timeout;
}

/** The models that a worker has fetched, by hash. */
export class Engines {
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
    let engine: Engine | undefined;
    try {
      engine = await unlessAborted(loaded.engine, signal);
      const question = await unlessAborted(this.#store.fetchBlob(ticket.question), signal);
      return question && (await engine?.answer(new TextDecoder().decode(question), queries, signal));
    } finally {
      if (--loaded.users === 0) {
        // A cancelled search runs on to its next record, so ending the thread frees the cores sooner.
        if (!engine || engine.failure !== undefined || signal.aborted) this.#unload(ticket.model);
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
      engine: fetching.then((bytes) => bytes && new Engine({ modelBytes: bytes, jobs: this.#jobs })),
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
    loaded?.engine.then((engine) => engine?.close()).catch(() => {});
  }
}
