import { randomUUID } from "node:crypto";
import { once, setMaxListeners } from "node:events";
import { availableParallelism, hostname } from "node:os";
import type { Job } from "bullmq";
import { InputError } from "../base/errors.js";
import { counted } from "../base/wording.js";
import {
  connect,
  importLibraries,
  type Notice,
  parseAddress,
  QUEUE_OPTIONS,
  troubleReporter,
  unlessAborted,
} from "./connection.js";
import { ModelThreads } from "./model-threads.js";
import { type Outcome, type Ticket, VERSION } from "./protocol.js";
import { Store } from "./store.js";

export interface WorkerOptions {
  /** Threads to use. Default: all cores. */
  jobs?: number;
  /** Ends the worker, which hands its unfinished blocks back. */
  signal: AbortSignal;
  onNotice: Notice;
  /** Told of each block that was answered. */
  onOutcome: (outcome: Outcome) => void;
}

/** How long the blocks of a worker that died wait before another takes them. */
const LOCK_MS = 10_000;
const HEARTBEAT_MS = 2000;
const LEAVE_MS = 3000;
/** A block that has outlived this many workers is probably what kills them. */
const MOST_DEATHS = 5;

/** Undefined if the block is no longer wanted, or if Redis lost its parts, which its coordinator will send again. */
async function outcomeOf(job: Job<Ticket>, store: Store, threads: ModelThreads, stop: AbortSignal) {
  const queries = await store.unansweredQueries(job.data.block);
  if (queries === undefined) return undefined;
  if (job.stalledCounter >= MOST_DEATHS) {
    return { failure: `${MOST_DEATHS} workers died on the same queries. Check that they have enough memory.` };
  }
  const cancel = new AbortController();
  const leave = () => cancel.abort();
  const cancelIfUnwanted = async () => (await store.hasBlock(job.data.block).catch(() => true)) || cancel.abort();
  const timer = setInterval(cancelIfUnwanted, HEARTBEAT_MS);
  stop.addEventListener("abort", leave);
  try {
    stop.throwIfAborted();
    const outcome = await threads.answer(job.data, queries, cancel.signal);
    return outcome && "failure" in outcome
      ? { ...outcome, failure: `Worker ${hostname()}: ${outcome.failure}` }
      : outcome;
  } catch (error) {
    if (cancel.signal.aborted || stop.aborted) return undefined;
    throw error;
  } finally {
    clearInterval(timer);
    stop.removeEventListener("abort", leave);
  }
}

/** Answers blocks of queries from the queue at `url` until the signal aborts. */
export async function serveQueue(url: string, options: WorkerOptions): Promise<void> {
  const { jobs = availableParallelism(), signal, onNotice } = options;
  if (!Number.isSafeInteger(jobs) || jobs < 1) {
    throw new InputError("bad-option", `--jobs is ${jobs}, but must be a whole number from 1.`);
  }
  // Each running block listens to it.
  setMaxListeners(0, signal);
  const address = parseAddress(url);
  const { bullmq } = await importLibraries();
  const redis = await connect(address, {
    onLost: (reason) => onNotice(`Lost Redis at ${address.shown} (${reason}). Trying again until it is back.`),
    onBack: () => onNotice("Redis is back."),
  });
  const store = new Store(redis);
  const threads = new ModelThreads(store, jobs);
  const report = troubleReporter(redis, address, onNotice, signal);

  // A job that ends without an outcome is queued again by its coordinator, so leaving needs no more than that.
  const take = async (job: Job<Ticket>) => {
    const outcome = await outcomeOf(job, store, threads, signal);
    if (!outcome) return;
    await store.putOutcome(job.data.block, JSON.stringify(outcome));
    options.onOutcome(outcome);
  };
  const worker = new bullmq.Worker<Ticket>(VERSION, take, {
    connection: redis,
    ...QUEUE_OPTIONS,
    concurrency: jobs,
    lockDuration: LOCK_MS,
    lockRenewTime: 2 * HEARTBEAT_MS,
    stalledInterval: 1000,
    maxStalledCount: 2 * MOST_DEATHS,
    runRetryDelay: 1000,
  });
  worker.on("error", report).on("failed", (_, error) => report(error));

  const id = randomUUID();
  const announce = () => redis.status === "ready" && store.announceWorker(id, jobs).catch(report);
  const heartbeat = setInterval(announce, HEARTBEAT_MS);
  await announce();
  onNotice(`Waiting for work from ${address.shown}, with ${counted(jobs, "thread")}.`);
  if (!signal.aborted) await once(signal, "abort");

  clearInterval(heartbeat);
  const isConnected = redis.status === "ready";
  const leaving = Promise.all([isConnected && store.withdrawWorker(id, jobs), worker.close(!isConnected)]);
  // Without Redis there is nobody to tell, and the locks run out by themselves.
  await unlessAborted(leaving, AbortSignal.timeout(LEAVE_MS)).catch(() => {});
  threads.close();
  redis.disconnect();
}
