/** Runs up to `width` tasks at once, and gives their results in order. None starts unless the reader is waiting. */
export async function* inOrder<Item, Value>(
  items: readonly Item[],
  width: number | (() => number),
  run: (item: Item, at: number) => Promise<Value>,
): AsyncGenerator<Value> {
  const started: Promise<Value>[] = [];
  const running = new Map<number, Promise<void>>();
  let hasFailed = false;
  for (let due = 0; due < items.length; due++) {
    while (due === started.length || running.has(due)) {
      while (
        running.size < (typeof width === "number" ? width : width()) &&
        started.length < items.length &&
        !hasFailed
      ) {
        const at = started.length;
        const end = (failed: boolean) => (): void => {
          hasFailed ||= failed;
          running.delete(at);
        };
        started.push(run(items[at], at));
        running.set(at, started[at].then(end(false), end(true)));
      }
      await Promise.race(running.values());
    }
    yield await started[due];
  }
}

/** A pool of numbered workers, which tasks take in the order in which they ask. */
export class Workers {
  size = 1;
  readonly #busy = new Set<number>();
  readonly #waiting: ((worker: number) => void)[] = [];

  async with<Value>(task: (worker: number) => Promise<Value>): Promise<Value> {
    const worker = await new Promise<number>((resolve) => {
      this.#waiting.push(resolve);
      this.#assign();
    });
    try {
      return await task(worker);
    } finally {
      this.#busy.delete(worker);
      this.#assign();
    }
  }

  #assign(): void {
    for (let worker = 0; worker < this.size && this.#waiting.length > 0; worker++) {
      if (this.#busy.has(worker)) continue;
      this.#busy.add(worker);
      this.#waiting.shift()?.(worker);
    }
  }
}

/** The work need not heed the signal, and its caller still does not wait. */
export function unlessAborted<Value>(work: Promise<Value>, given: AbortSignal | undefined): Promise<Value> {
  if (!given) return work;
  // Node warns of more than ten listeners on one signal.
  const signal = AbortSignal.any([given]);
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
