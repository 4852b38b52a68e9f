import { parentPort, workerData } from "node:worker_threads";
import { auditPrepared } from "../../api/audit.js";
import { InputError } from "../../errors.js";
import type { FlipRecord } from "../../flip/record.js";
import { modelFromBytes } from "../../io/model-file.js";
import type { Order, Reply, Setup } from "./engine.js";
import { decodeQueries, type Outcome, type Question } from "./protocol.js";

const { modelBytes, jobs }: Setup = workerData;
const model = await modelFromBytes(modelBytes, "the queued model");
const running = new Map<number, AbortController>();

async function answer(questionJson: string, queries: string, signal: AbortSignal): Promise<Outcome> {
  try {
    const question: Question = JSON.parse(questionJson);
    const records: FlipRecord[] = [];
    const options = { ...question, jobs, signal };
    for await (const record of auditPrepared(model, decodeQueries(queries), options)) records.push(record);
    return { records };
  } catch (error) {
    return { failure: (error as Error).message, code: error instanceof InputError ? error.code : undefined };
  }
}

parentPort?.on("message", async (order: Order) => {
  if ("cancel" in order) return running.get(order.cancel)?.abort();
  const cancel = new AbortController();
  running.set(order.id, cancel);
  const outcome = await answer(order.question, order.queries, cancel.signal);
  running.delete(order.id);
  parentPort?.postMessage({ id: order.id, outcome } satisfies Reply);
});
