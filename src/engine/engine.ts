import { cores, openPool } from "#threads";
import { InputError } from "../base/errors.js";
import type { SearchResult, SearchSpec } from "../goal/spec.js";
import type { Effects } from "../influence/effects.js";
import type { Solves } from "../influence/solves.js";
import { Arena } from "../linalg/arena.js";
import type { Floats } from "../linalg/matrix.js";
import type { Block } from "../search/answer.js";
import { Optimum } from "../solver/optimum.js";
import type { Edit, Problem } from "../solver/problem.js";
import type { Rebuilding } from "../solver/rebuilt.js";
import { IntervalCache, type ProofProgress, rowsToRuleOut } from "./interval-cache.js";
import { storeOnThreads } from "./store.js";
import { type Finished, inSlices, newControl, nextTurn, type Pool, stop, type Work } from "./work.js";

export interface RunOptions {
  jobs?: number;
  /** Leave the calling thread free. */
  background?: boolean;
  signal?: AbortSignal;
  onProving?: (progress: ProofProgress) => void;
}

/** So few queries are searched first, to learn how far their proofs need go. */
const FEW_QUERIES = 16;

/** Below this much work in one pass over the queries, starting a thread costs more than it saves. */
const WORK_PER_THREAD = 2e6;

/** A reader may drop a run without ending it, and its vectors must still go back. */
const abandoned = new FinalizationRegistry<Generator>((slices) => slices.return(undefined));

/** A model laid out for the kernels, and the threads that work on it. */
export class Engine {
  private readonly arena = new Arena();
  /** Set by `store`, which every public method awaits first. */
  private optimum!: Optimum;
  private stored: Promise<void> | undefined;
  private pool: Promise<Pool | undefined> | undefined;
  private closed = false;

  constructor(
    private readonly problem: Problem,
    private readonly coefficients: Float64Array,
  ) {}

  /** A result for each goal, in order. */
  async *answer(spec: SearchSpec, block: Block, options: RunOptions): AsyncGenerator<SearchResult> {
    await this.store(options);
    const total = block.goals.length;
    const isProvable = block.goals.some(({ goal, before }) => goal.threshold?.(before));
    if (spec.prove && isProvable && !block.intervals) return yield* this.prove(spec, block, options);
    const threads = this.threadsFor(total, options);
    yield* this.run<SearchResult>(
      { kind: "answer", control: newControl(), spec, block, threads },
      total,
      threads,
      options,
    );
  }

  /** On one thread, unless `jobs` asks for more or the edits are a batch of rough ones. */
  async retrain(edits: readonly Edit[], options: RunOptions, rebuilding?: Rebuilding): Promise<Float64Array[]> {
    await this.store(options);
    let threads = this.threadsFor(edits.length, edits[0]?.rough ? options : { jobs: options.jobs ?? 1 });
    // Each thread retrains in as many lanes as it would alone, so there must be room for them all.
    while (this.optimum.lanesFor(threads) < this.optimum.lanesFor(1)) threads--;
    return this.gather({ kind: "retrain", control: newControl(), edits, rebuilding, threads }, edits.length, options);
  }

  async solve(solves: Solves, options: RunOptions): Promise<Float64Array[]> {
    await this.store(options);
    const total = solves.points.shape[0];
    const threads = this.threadsFor(total, options);
    return this.gather({ kind: "solve", control: newControl(), solves, threads }, total, options);
  }

  /** The rows' influences on each goal. */
  async effects(effects: Effects, options: RunOptions): Promise<Float32Array[]> {
    await this.store(options);
    const total = effects.goals.length;
    const threads = this.threadsFor(total, options);
    return this.gather({ kind: "effects", control: newControl(), effects, threads }, total, options);
  }

  /** Each training row's variance, where it is known exactly. */
  async exactVariances(options: RunOptions): Promise<Floats | undefined> {
    await this.store(options);
    return this.optimum.stored.whitened ? this.optimum.exact.variances.values : undefined;
  }

  close(): void {
    this.closed = true;
    this.pool?.then((pool) => pool?.close());
  }

  private store({ jobs }: RunOptions): Promise<void> {
    this.stored ??= storeOnThreads(this.arena, this.problem, this.coefficients, jobs).then((stored) => {
      this.optimum = new Optimum(this.arena, stored);
    });
    return this.stored;
  }

  /** The intervals serve every query, so they may take half of all the queries' time. */
  private async *prove(spec: SearchSpec, block: Block, options: RunOptions): AsyncGenerator<SearchResult> {
    const { timeLimit, maxK = Number.POSITIVE_INFINITY, enough = Number.POSITIVE_INFINITY } = spec;
    const [total, started] = [block.goals.length, performance.now()];
    let wanted = Math.min(maxK, enough - 1);
    if (total <= FEW_QUERIES) {
      const search = { ...spec, prove: false, timeLimit: timeLimit && timeLimit / 2 };
      const sizes = [];
      for await (const result of this.answer(search, block, options)) sizes.push(rowsToRuleOut(spec, result));
      wanted = Math.min(wanted, Math.max(...sizes));
    }
    const cache = this.optimum.memo.of(IntervalCache, () => new IntervalCache(this.optimum));
    const intervals = await cache.prove(spec, {
      wanted,
      deadline: timeLimit && started + 500 * timeLimit * total,
      onProving: options.onProving,
      run: (stage) => {
        const threads = Math.min(stage.total, this.threadsFor(this.optimum.weights.length, options));
        return this.run({ kind: "intervals", control: newControl(), stage, threads }, stage.total, threads, options);
      },
    });
    const left = timeLimit && Math.max(timeLimit - (performance.now() - started) / 1000 / total, timeLimit / 2);
    yield* this.answer({ ...spec, timeLimit: left }, { ...block, intervals }, options);
  }

  private threadsFor(total: number, { jobs }: RunOptions): number {
    const worthwhile = jobs ?? Math.min(cores(), Math.ceil((total * this.optimum.cost) / WORK_PER_THREAD));
    return Math.max(1, Math.min(worthwhile, total, this.optimum.mostThreads));
  }

  private async gather<Value>(work: Work, total: number, options: RunOptions): Promise<Value[]> {
    const results: Value[] = [];
    for await (const value of this.run<Value>(work, total, work.threads, options)) results.push(value);
    return results;
  }

  private run<Value>(work: Work, total: number, threads: number, options: RunOptions): AsyncGenerator<Value> {
    const slices = inSlices(this.optimum, work);
    const values = this.inOrder<Value>(work, slices, { total, threads }, options);
    abandoned.register(values, slices);
    return values;
  }

  private async *inOrder<Value>(
    work: Work,
    slices: Generator<Finished[], void>,
    { total, threads }: { total: number; threads: number },
    options: RunOptions,
  ): AsyncGenerator<Value> {
    const { signal, background } = options;
    const ready = new Map<number, Value>();
    let failure: { error: unknown } | undefined;
    let wake = (): void => {};
    const collect = (finished: Finished[]): void => {
      for (const { index, value } of finished) ready.set(index, value as Value);
      wake();
    };
    const fail = (error: unknown): void => {
      failure ??= { error };
      stop(work.control);
      wake();
    };
    const onAbort = (): void => fail(signal?.reason);

    signal?.throwIfAborted();
    const pool = background || threads > 1 ? await this.poolFor(threads) : undefined;
    const here = pool && background ? undefined : slices;
    signal?.addEventListener("abort", onAbort);
    try {
      for (let thread = here ? 1 : 0; pool && thread < threads; thread++) pool.run(work, collect).catch(fail);
      for (let next = 0; next < total; ) {
        signal?.throwIfAborted();
        if (this.closed) throw new InputError("disposed-model", "The model was disposed while it was in use.");
        if (failure) throw failure.error;
        const value = ready.get(next);
        if (value !== undefined) {
          ready.delete(next++);
          yield value;
          continue;
        }
        const slice = here?.next();
        if (slice?.value) {
          collect(slice.value);
          await nextTurn();
        } else {
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
        }
      }
    } finally {
      signal?.removeEventListener("abort", onAbort);
      stop(work.control);
      here?.return();
    }
  }

  private poolFor(threads: number): Promise<Pool | undefined> {
    this.pool ??= openPool({ memory: this.arena.memory, stored: this.optimum.stored }, Math.max(threads, cores() + 1));
    return this.pool;
  }
}
