// The work that any thread can do on a stored optimum, described as plain data.
import type { SearchResult, SearchSpec } from "../goal/spec.js";
import { type Effects, effectsEach } from "../influence/effects.js";
import { type Solves, solveEach } from "../influence/solves.js";
import type { Arena } from "../linalg/arena.js";
import { type Divisible, partsIn, runPart } from "../linalg/divisible.js";
import type { Task } from "../linalg/lockstep.js";
import type { Stage } from "../proof/intervals.js";
import { findNeighbours } from "../proof/neighbours.js";
import { sweepEach } from "../proof/sweep.js";
import { answerEach, type Block } from "../search/answer.js";
import type { Optimum } from "../solver/optimum.js";
import type { Edit } from "../solver/problem.js";
import type { Rebuilding } from "../solver/rebuilt.js";
import { retrainEach } from "../solver/retrain.js";

/** Counters that the threads on one piece of work share. */
export type Control = Int32Array;
const [NEXT, STOPPED] = [0, 1];

export function newControl(): Control {
  // A page that is not cross-origin isolated has no SharedArrayBuffer, and has one thread.
  return new Int32Array(new (globalThis.SharedArrayBuffer ?? ArrayBuffer)(8));
}

export const stop = (control: Control): void => void Atomics.store(control, STOPPED, 1);

export type Work =
  | { kind: "answer"; control: Control; spec: SearchSpec; block: Block; threads: number }
  | { kind: "retrain"; control: Control; edits: readonly Edit[]; rebuilding?: Rebuilding; threads: number }
  | { kind: "effects"; control: Control; effects: Effects; threads: number }
  | { kind: "intervals"; control: Control; stage: Stage; threads: number }
  | { kind: "solve"; control: Control; solves: Solves; threads: number };

/** Work on the memory alone, before there is a stored optimum. */
export interface Parts {
  readonly kind: "parts";
  readonly control: Control;
  readonly job: Divisible;
}

/** The result for the query, edit or point at `index`. */
export interface Finished {
  readonly index: number;
  readonly value: SearchResult | Float64Array | Float32Array;
}

const SLICE_MS = 8;

/** Threads take one item at a time from the same counter, so none idles while another has a backlog. */
function* claim(control: Control, total: number): Generator<number> {
  for (let item = Atomics.add(control, NEXT, 1); item < total; item = Atomics.add(control, NEXT, 1)) yield item;
}

export function runParts(arena: Arena, { control, job }: Parts): void {
  for (const part of claim(control, partsIn(job))) runPart(arena, job, part);
}

function* taskOf(optimum: Optimum, work: Work, report: (item: Finished) => void): Task<void> {
  const { control, threads } = work;
  const tell = (index: number, value: Finished["value"]): void => report({ index, value });
  if (work.kind === "answer") {
    yield* answerEach(optimum, work.spec, work.block, claim(control, work.block.goals.length), tell, threads);
  } else if (work.kind === "effects") {
    const total = work.effects.goals.length;
    const lanes = Math.min(optimum.lanesFor(threads), Math.ceil(total / threads));
    yield* effectsEach(optimum, work.effects, claim(control, total), tell, lanes);
  } else if (work.kind === "intervals") {
    const { stage } = work;
    const claimed = claim(control, stage.total);
    yield* "guesses" in stage
      ? sweepEach(optimum, stage, claimed, tell)
      : findNeighbours(optimum, stage.linearisation, claimed, tell, optimum.lanesFor(threads));
  } else if (work.kind === "solve") {
    const total = work.solves.points.shape[0];
    const lanes = Math.min(optimum.lanesFor(threads), Math.ceil(total / threads));
    yield* solveEach(optimum, work.solves, claim(control, total), tell, lanes);
  } else {
    for (const share of claim(control, threads)) {
      const edits = work.edits.filter((_, index) => index % threads === share);
      for (const [at, value] of (yield* retrainEach(optimum, edits, work.rebuilding)).entries())
        tell(share + at * threads, value);
    }
  }
}

/** Does the work a few milliseconds at a time, yielding what each slice finished. */
export function* inSlices(optimum: Optimum, work: Work): Generator<Finished[], void> {
  const finished: Finished[] = [];
  const task = taskOf(optimum, work, (item) => finished.push(item));
  try {
    let done = false;
    while (!done && !Atomics.load(work.control, STOPPED)) {
      const end = performance.now() + SLICE_MS;
      do done = task.next().done === true;
      while (!done && performance.now() < end);
      yield finished.splice(0);
    }
  } finally {
    task.return();
  }
}

/** Lets timers, messages and signals through. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => (typeof setImmediate === "function" ? setImmediate(resolve) : setTimeout(resolve)));
}

export interface Pool {
  /** Resolves once another thread has done its part of the work and reported all of it. */
  run(work: Work | Parts, report: (finished: Finished[]) => void): Promise<void>;
  close(): void;
}
