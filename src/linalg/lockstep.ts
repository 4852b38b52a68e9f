// One matrix-vector product is bound by memory; many at once are bound by arithmetic. So solvers are
// generators that yield each product they need, and `lockstep` answers many solvers with one kernel call.
import type { Vector } from "./vectors.js";

export interface Operator {
  /** The most products worth running at once. */
  readonly width: number;
  /** Cheap beside a pass over the rows, and so run first, for its jobs to fill that pass's batch. */
  readonly isMinor?: boolean;
  /** Each result must be the same whatever else is in the batch. */
  run(batch: readonly Product[]): void;
}

export interface Product {
  readonly operator: Operator;
  readonly input: Vector;
  readonly output: Vector;
}

/** Work that yields the products it needs, or nothing to let other work run. */
export type Task<Result> = Generator<Product | readonly Product[] | undefined, Result, void>;

export type LinearMap = (input: Vector, output: Vector) => Task<void>;

export interface BothWays {
  /** output = X · input */
  readonly forward: LinearMap;
  /** output = Xᵀ · input */
  readonly backward: LinearMap;
}

export interface Products extends BothWays {
  /** output = Xᵀ · diag(weights) · X · input. On the way, image = X · input. */
  roundTrip(input: Vector, output: Vector, through: Record<"weights" | "image", Vector>): Task<void>;
}

export function mapOf(operator: Operator): LinearMap {
  return function* (input, output) {
    yield { operator, input, output };
  };
}

export const minor = (operator: Operator): LinearMap => mapOf({ ...operator, isMinor: true });

/** Runs tasks of the same shape side by side, so that their products share a batch. */
export function* together(tasks: readonly Task<void>[]): Task<void> {
  try {
    for (;;) {
      const products = tasks.flatMap((task) => task.next().value ?? []);
      if (products.length === 0) return;
      yield products;
    }
  } finally {
    for (const task of tasks) task.return();
  }
}

/** The time spent on one task, counting only its share of each batch. */
export class Stopwatch {
  private banked = 0;
  private started: number | undefined;

  get seconds(): number {
    return (this.banked + (this.started === undefined ? 0 : performance.now() - this.started)) / 1000;
  }

  start(): void {
    this.started = performance.now();
  }

  stop(): void {
    this.banked = this.seconds * 1000;
    this.started = undefined;
  }

  add(milliseconds: number): void {
    this.banked += milliseconds;
  }
}

export interface Job {
  readonly task: Task<void>;
  readonly stopwatch?: Stopwatch;
}

interface Queue {
  readonly jobs: Job[];
  readonly products: Product[];
  /** The turn since which its first job has waited. */
  since: number;
}

/** A rare kind of product runs after this many turns even if its batch is not the fullest. */
const PATIENCE = 24;

/** Runs the jobs, `lanes` at a time, starting a new one as soon as one ends. Yields between batches. */
export function* lockstep(jobs: Iterable<Job>, lanes: number): Task<void> {
  const waiting = jobs[Symbol.iterator]();
  const queues = new Map<Operator, Queue>();
  /** Each job that has started, with the number of its products still to run. */
  const live = new Map<Job, number>();
  const paused: Job[] = [];
  let turn = 0;

  const enqueue = (job: Job, product: Product): void => {
    let queue = queues.get(product.operator);
    if (!queue) {
      queue = { jobs: [], products: [], since: turn };
      queues.set(product.operator, queue);
    }
    if (queue.jobs.length === 0) queue.since = turn;
    queue.jobs.push(job);
    queue.products.push(product);
  };

  const resume = (job: Job): void => {
    job.stopwatch?.start();
    const { done, value } = job.task.next();
    job.stopwatch?.stop();
    if (done) live.delete(job);
    else if (!value) paused.push(job);
    else if ("operator" in value) enqueue(job, value);
    else {
      live.set(job, value.length);
      for (const product of value) enqueue(job, product);
    }
  };

  const runMostUrgent = (): void => {
    let [chosen, highest]: [Operator | undefined, number] = [undefined, 0];
    for (const [operator, queue] of queues) {
      const fullness = operator.isMinor ? Number.POSITIVE_INFINITY : Math.min(queue.jobs.length / operator.width, 1);
      const urgency = queue.jobs.length && fullness + (turn - queue.since) / PATIENCE;
      if (urgency > highest) [chosen, highest] = [operator, urgency];
    }
    const queue = chosen && queues.get(chosen);
    if (!chosen || !queue) return;
    const batch = queue.jobs.splice(0, chosen.width);
    const started = batch[0].stopwatch ? performance.now() : 0;
    chosen.run(queue.products.splice(0, chosen.width));
    queue.since = chosen.isMinor ? turn : ++turn;
    const share = started && (performance.now() - started) / batch.length;
    for (const job of batch) {
      job.stopwatch?.add(share);
      const left = live.get(job) ?? 1;
      if (left > 1) live.set(job, left - 1);
      else resume(job);
    }
  };

  try {
    for (;;) {
      while (live.size < lanes) {
        const { done, value } = waiting.next();
        if (done) break;
        live.set(value, 1);
        paused.push(value);
      }
      if (live.size === 0) return;
      if (paused.length > 0) for (const job of paused.splice(0)) resume(job);
      runMostUrgent();
      yield;
    }
  } finally {
    for (const job of live.keys()) job.task.return();
  }
}

/** Runs one task to its end, on the spot. */
export function runAlone<Result>(task: Task<Result>): Result {
  for (;;) {
    const step = task.next();
    if (step.done) return step.value;
    const products = [step.value ?? []].flat();
    while (products.length > 0) {
      const { operator } = products[0];
      operator.run(products.splice(0, operator.width));
    }
  }
}
