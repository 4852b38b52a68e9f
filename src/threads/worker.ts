import type { MessagePort } from "node:worker_threads";
import { Piscina } from "piscina";
import { ConvergenceError, InputError } from "../base/errors.js";
import { inSlices, nextTurn, type Work } from "../engine/work.js";
import { Arena } from "../linalg/arena.js";
import { Workspace } from "../solver/optimum.js";
import type { Failure, Shared } from "./pool.js";

const { memory, layout }: Shared = Piscina.workerData;
let workspace: Workspace | undefined;

export default async function run({ work, port }: { work: Work; port: MessagePort }): Promise<Failure | undefined> {
  try {
    workspace ??= new Workspace(new Arena(memory), layout);
    for (const outcomes of inSlices(workspace, work)) {
      if (outcomes.length > 0) port.postMessage(outcomes);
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
