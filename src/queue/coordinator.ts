import { setTimeout as sleep } from "node:timers/promises";
import { InputError } from "../base/errors.js";
import { withResamples } from "../cause/resamples.js";
import { modelToBytes } from "../io/model-file.js";
import type { Model } from "../model/model.js";
import { type Queries, sliceQueries } from "../model/queries.js";
import type { AuditOptions } from "../query/options.js";
import { settingsOf } from "../query/plan.js";
import type { FlipRecord } from "../record/record.js";
import {
  type Address,
  connect,
  importLibraries,
  isOutage,
  isRefusal,
  type Notice,
  parseAddress,
  QUEUE_OPTIONS,
  reasonOf,
  troubleReporter,
  unlessAborted,
} from "./connection.js";
import { Dispatcher, type Work } from "./dispatcher.js";
import { encodeQuestion, type Outcome, type Ticket, VERSION } from "./protocol.js";
import { blobOf, Store } from "./store.js";

export interface QueueOptions extends AuditOptions {
  /** Told when workers come or go, when there is none, and when Redis is lost or back. */
  onNotice?: Notice;
}

const OUTAGE_SECONDS = 60;
const REMINDER_MS = 60_000;
const RETRY_MS = 100;
const CLEAN_UP_MS = 5000;
const SIGNALS = ["SIGINT", "SIGTERM"] as const;

function workOf(model: Model, queries: Queries, options: QueueOptions): Work {
  const { jobs, signal, matrix, limit, onProgress, onNotice, ...rest } = options;
  return {
    model: blobOf(modelToBytes(model)),
    question: blobOf(Buffer.from(encodeQuestion(rest, queries))),
    queries: limit !== undefined && limit < queries.records.length ? sliceQueries(queries, 0, limit) : queries,
  };
}

function workerReporter({ shown }: Address, onNotice: Notice): (count: number) => void {
  let last = { count: -1, at: 0 };
  return (count) => {
    if (count === last.count && (count > 0 || performance.now() - last.at < REMINDER_MS)) return;
    last = { count, at: performance.now() };
    onNotice(
      count > 0
        ? `${count} ${count === 1 ? "worker is" : "workers are"} on the queue.`
        : `No worker of flipset ${VERSION} is on the queue. Waiting for one: flipset worker --queue ${shown}`,
    );
  };
}

/** Aborts `stop` when Redis has been away too long. */
function outageWatcher({ shown }: Address, onNotice: Notice, stop: AbortController) {
  let timer: NodeJS.Timeout | undefined;
  const giveUp = (reason: string) =>
    stop.abort(new Error(`Redis at ${shown} has been away for ${OUTAGE_SECONDS} s (${reason}).`));
  stop.signal.addEventListener("abort", () => clearTimeout(timer));
  return {
    onLost(reason: string) {
      if (stop.signal.aborted) return;
      onNotice(`Lost Redis at ${shown} (${reason}). Trying again for ${OUTAGE_SECONDS} s.`);
      timer = setTimeout(giveUp, OUTAGE_SECONDS * 1000, reason);
    },
    onBack() {
      clearTimeout(timer);
      onNotice("Redis is back.");
    },
  };
}

/** Holds back death by Ctrl-C or SIGTERM until `cleanUp` has ended. Returns a function that withdraws it. */
function beforeDying(cleanUp: () => Promise<void>): () => void {
  const withdraw = () => {
    for (const name of SIGNALS) process.off(name, onSignal);
  };
  function onSignal(name: NodeJS.Signals): void {
    cleanUp().finally(() => {
      withdraw();
      process.kill(process.pid, name);
    });
  }
  for (const name of SIGNALS) process.on(name, onSignal);
  return withdraw;
}

function recordsOf(outcome: Outcome): FlipRecord[] {
  if ("records" in outcome) return outcome.records;
  throw outcome.code ? new InputError(outcome.code, outcome.failure) : new Error(outcome.failure);
}

/** The records of `auditPrepared`, in the same order, computed by whichever workers are on the queue at `url`. */
export async function* auditOverQueue(
  model: Model,
  queries: Queries,
  url: string,
  options: QueueOptions = {},
): AsyncGenerator<FlipRecord> {
  const { onNotice = () => {}, onProgress } = options;
  const address = parseAddress(url);
  // A bad option is refused here, not by some worker later.
  settingsOf(model, options);
  const work = workOf(model, await withResamples(model, queries, options), options);
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, ...(options.signal ? [options.signal] : [])]);
  const { bullmq } = await importLibraries();
  const redis = await connect(address, outageWatcher(address, onNotice, stop));
  const queue = new bullmq.Queue<Ticket>(VERSION, {
    connection: redis,
    ...QUEUE_OPTIONS,
    streams: { events: { maxLen: 100 } },
  });
  queue.on("error", troubleReporter(redis, address, onNotice, signal));
  const dispatcher = new Dispatcher(new Store(redis), queue, work, workerReporter(address, onNotice));
  const close = async () => {
    stop.abort();
    const cleaning = redis.status === "ready" ? dispatcher.cleanUp() : Promise.reject(new Error("not connected"));
    await unlessAborted(cleaning, AbortSignal.timeout(CLEAN_UP_MS)).catch((error: unknown) => {
      const reason = error instanceof DOMException ? "no answer" : reasonOf(error, address);
      onNotice(`Could not remove this audit's data from Redis (${reason}). It expires within an hour.`);
    });
    redis.disconnect();
  };
  let closing: Promise<void> | undefined;
  const closeOnce = () => (closing ??= close());
  const withdraw = beforeDying(closeOnce);
  try {
    for (let done = 0, total = work.queries.records.length; done < total; ) {
      const outcome = await unlessAborted(dispatcher.next(signal), signal).catch((error: unknown) => {
        signal.throwIfAborted();
        // The dispatcher sends again whatever did not arrive.
        if (isOutage(error)) return sleep(RETRY_MS, { records: [] });
        const reason = reasonOf(error, address);
        throw new Error(
          isRefusal(error) ? `Redis at ${address.shown} refused the work: ${reason}` : `The queue failed: ${reason}`,
        );
      });
      for (const record of recordsOf(outcome)) {
        signal.throwIfAborted();
        done++;
        onProgress?.({ done, total });
        yield record;
      }
    }
  } finally {
    await closeOnce();
    withdraw();
  }
}
