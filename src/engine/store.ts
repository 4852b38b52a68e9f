import { cores, openPool } from "#threads";
import type { Arena } from "../linalg/arena.js";
import { partsIn, runPart } from "../linalg/divisible.js";
import type { Problem } from "../solver/problem.js";
import { type StoredOptimum, storing } from "../solver/stored-optimum.js";
import { newControl, type Pool } from "./work.js";

/** Below this many multiplications in a product, starting a thread for it costs more than it saves. */
const WORK_PER_THREAD = 4e9;

/** Stores a trained model, and shares a large one's whitening among threads that end with it. */
export async function storeOnThreads(
  arena: Arena,
  problem: Problem,
  trained: Float64Array,
  jobs = cores(),
): Promise<StoredOptimum> {
  const [rows, columns] = problem.features.shape;
  const threads = Math.min(jobs, cores(), Math.floor((rows * columns ** 2) / 2 / WORK_PER_THREAD));
  const steps = storing(arena, problem, trained, true);
  let pool: Pool | undefined;
  try {
    for (let step = steps.next(); ; step = steps.next()) {
      if (step.done) return step.value;
      if (threads > 1) pool ??= await openPool({ memory: arena.memory }, threads);
      const work = { kind: "parts", control: newControl(), job: step.value } as const;
      const count = Math.min(threads, partsIn(step.value));
      if (pool) await Promise.all(Array.from({ length: count }, () => pool?.run(work, () => {})));
      else runPart(arena, step.value);
    }
  } finally {
    pool?.close();
  }
}
