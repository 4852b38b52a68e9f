import type { MessagePort } from "node:worker_threads";
import { Piscina } from "piscina";
import { ConvergenceError, InputError } from "../base/errors.js";
import type { Shared } from "../engine/one-thread.js";
import { inSlices, nextTurn, type Parts, runParts, type Work } from "../engine/work.js";
import { Arena } from "../linalg/arena.js";
import { Optimum } from "../solver/optimum.js";
import type { StoredOptimum } from "../solver/stored-optimum.js";
import type { Failure } from "./pool.js";

const { memory, stored }: Shared = Piscina.workerData;
const arena = new Arena(memory);
let optimum: Optimum | undefined;

export default async function run({
  work,
  port,
}: {
  work: Work | Parts;
  port: MessagePort;
}): Promise<Failure | undefined> {
  try {
    if (work.kind === "parts") return void runParts(arena, work);
    optimum ??= new Optimum(arena, stored as StoredOptimum);
    for (const finished of inSlices(optimum, work)) {
      if (finished.length > 0) port.postMessage(finished);
      await nextTurn();
    }
    return undefined;
  } catch (error) {
    if (error instanceof InputError) return { message: error.message, code: error.code };
    if (error instanceof ConvergenceError) return { message: error.message };
    throw error;
  } finally {
    port.close();
  }
}
