// What a ModelThread runs.

import { parentPort, workerData } from "node:worker_threads";
import { auditPrepared } from "../api/audit.js";
import { InputError } from "../base/errors.js";
import { modelFromBytes } from "../io/model-file.js";
import { frozenAsAsked } from "../judge/choose.js";
import { withThreshold } from "../query/threshold.js";
import type { FlipRecord } from "../record/record.js";
import type { Cancellation, Order, Reply, ThreadSetup } from "./model-threads.js";
import { decodeQueries, type Outcome, type SharedQuestion } from "./protocol.js";

const { modelBytes, jobs }: ThreadSetup = workerData;
const model = await modelFromBytes(modelBytes, "the queued model");
/** The orders not yet answered or cancelled, oldest first. */
const open = new Map<number, Order>();
let isBusy = false;

function reply({ id }: Order, outcome: Outcome): void {
  if (open.delete(id)) parentPort?.postMessage({ id, outcome } satisfies Reply);
}

/** Blocks of one question run as one audit, which knows how to share the threads and the memory among them. */
async function answerTogether(orders: readonly Order[]): Promise<void> {
  try {
    const { options }: SharedQuestion = JSON.parse(orders[0].question);
    const { queries, sizes } = decodeQueries(orders.map((order) => order.queries));
    let records: FlipRecord[] = [];
    let at = 0;
    for await (const record of auditPrepared(withThreshold(frozenAsAsked(model, options), options), queries, {
      ...options,
      jobs,
    })) {
      if (records.push(record) === sizes[at]) {
        reply(orders[at++], { records });
        records = [];
      }
      if (!orders.some(({ id }) => open.has(id))) return;
    }
    throw new Error("A block came with no queries.");
  } catch (error) {
    const code = error instanceof InputError ? error.code : undefined;
    for (const order of orders) reply(order, { failure: (error as Error).message, code });
  }
}

parentPort?.on("message", async (message: Order | Cancellation) => {
  if ("cancel" in message) open.delete(message.cancel);
  else open.set(message.id, message);
  if (isBusy) return;
  isBusy = true;
  while (open.size > 0) {
    const orders = [...open.values()];
    await answerTogether(orders.filter(({ question }) => question === orders[0].question));
  }
  isBusy = false;
});
