import { once } from "node:events";
import { availableParallelism } from "node:os";
import { MessageChannel } from "node:worker_threads";
import { ConvergenceError, InputError, type InputErrorCode } from "../base/errors.js";
import type { Shared } from "../engine/one-thread.js";
import type { Pool } from "../engine/work.js";

/** An error loses its class between threads, so ours travel as data. */
export interface Failure {
  readonly message: string;
  readonly code?: InputErrorCode;
}

/** A long search must not hold up a short one, so a thread takes turns among its work. */
const WORK_PER_THREAD = 8;

export const cores = (): number => availableParallelism();

/** Threads start on demand, and while idle do not keep the process alive. */
export async function openPool(shared: Shared, threads: number): Promise<Pool> {
  const { Piscina } = await import("piscina");
  const piscina = new Piscina({
    filename: new URL("./worker.js", import.meta.url).href,
    workerData: shared,
    minThreads: 0,
    maxThreads: threads,
    // A thread that ended would take its part of the shared memory with it.
    idleTimeout: Number.POSITIVE_INFINITY,
    concurrentTasksPerWorker: WORK_PER_THREAD,
    atomics: "disabled",
    recordTiming: false,
    execArgv: [],
  });
  // Only for a thread that dies idle, which loses no work: the next task starts another. A busy one rejects its tasks.
  piscina.on("error", () => {});
  return {
    async run(work, report) {
      const { port1, port2 } = new MessageChannel();
      port1.on("message", report);
      const drained = once(port1, "close");
      try {
        const failure: Failure | undefined = await piscina.run(
          { work, port: port2 },
          { transferList: [port2] as never },
        );
        if (failure)
          throw failure.code ? new InputError(failure.code, failure.message) : new ConvergenceError(failure.message);
        await drained;
      } finally {
        port1.close();
      }
    },
    close: () => void piscina.destroy(),
  };
}
