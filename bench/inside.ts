// Measures from within one thread: passes over the rows, time in the kernels, and the kernels' own speed. Arguments: task names.

import { Session } from "node:inspector/promises";
import { explainPrepared } from "#src/api/explain.js";
import { PredictionGoal } from "#src/goal/prediction.js";
import { outcomeOf } from "#src/judge/judge.js";
import { Arena } from "#src/linalg/arena.js";
import { allocateDense, BATCH_WIDTH, denseProduct, denseRowAdder, elementsOf } from "#src/linalg/dense.js";
import { type LinearMap, runAlone } from "#src/linalg/lockstep.js";
import { sliceRows } from "#src/linalg/matrix.js";
import { Vectors } from "#src/linalg/vectors.js";
import { sliceQueries } from "#src/model/queries.js";
import { loadModel, readMatrix, readTable } from "#src/node.js";
import { planSearch } from "#src/query/plan.js";
import { prepareQueries } from "#src/query/queries.js";
import { answerEach } from "#src/search/answer.js";
import { Optimum } from "#src/solver/optimum.js";
import { storeOptimum } from "#src/solver/stored-optimum.js";
import { enableFusedArithmetic } from "#src/threads/fused-arithmetic.js";
import { fitTask, median, python, rounded, sum, type Task } from "./harness.js";

// As the command does.
enableFusedArithmetic();

const PROFILED_QUERIES = 200;
const EXPLAINED_QUERIES = 20;

async function shareOutsideKernels(work: () => void): Promise<number> {
  const session = new Session();
  session.connect();
  await session.post("Profiler.enable");
  await session.post("Profiler.start");
  work();
  const { nodes } = (await session.post("Profiler.stop")).profile;
  session.disconnect();
  const hits = (chosen: typeof nodes): number => sum(chosen.map((node) => node.hitCount ?? 0));
  return hits(nodes.filter((node) => !node.callFrame.url.startsWith("wasm:"))) / hits(nodes);
}

async function lookInside(task: Task): Promise<Record<string, number>> {
  const model = await loadModel(task.model);
  const matrix = task.testMatrix === undefined ? undefined : await readMatrix(task.testMatrix);
  const queries = await prepareQueries(model, await readTable(task.test), { matrix, limit: PROFILED_QUERIES });
  const { problem, coefficients } = model;
  const arena = new Arena();
  const optimum = new Optimum(arena, storeOptimum(arena, problem, coefficients, true));
  const passes = { rough: 0, exact: 0 };
  for (const precision of ["rough", "exact"] as const) {
    const { operators } = optimum[precision];
    const counting =
      (map: LinearMap): LinearMap =>
      (input, output) => {
        passes[precision] += 0.5 / PROFILED_QUERIES;
        return map(input, output);
      };
    const trip = operators.roundTrip;
    const roundTrip: typeof trip = (...parts) => {
      passes[precision] += 1 / PROFILED_QUERIES;
      return trip(...parts);
    };
    Object.assign(operators, {
      forward: counting(operators.forward),
      backward: counting(operators.backward),
      roundTrip,
    });
  }
  const spec = planSearch(model, {}).spec;
  const goals = queries.records.map((_, row) => {
    const first = outcomeOf(model, queries, row);
    return {
      goal: new PredictionGoal(spec, first.label),
      cases: sliceRows(queries.features, row, row + 1),
      before: [first],
    };
  });
  const outside = await shareOutsideKernels(() =>
    runAlone(answerEach(optimum, spec, { goals }, goals.keys(), () => {})),
  );

  const times: number[] = [];
  for (let row = 0; row < EXPLAINED_QUERIES; row++) {
    const started = performance.now();
    await explainPrepared(model, sliceQueries(queries, row, row + 1));
    times.push(performance.now() - started);
  }
  model.dispose();
  return {
    "float32 passes": rounded(passes.rough),
    "float64 passes": rounded(passes.exact),
    "% outside kernels": rounded(100 * outside),
    "one explain, ms": rounded(median(times)),
  };
}

function kernelRates(rows = 7000, columns = 768): Record<string, Record<string, number>> {
  const ceiling: Record<string, number[]> = JSON.parse(
    python("openblas.py", String(rows), String(columns), String(BATCH_WIDTH)),
  );
  const rates: Record<string, Record<string, number>> = {};
  const arena = new Arena();
  for (const precision of ["f32", "f64"] as const) {
    // Stored as a model stores it, with a column for the intercept. That column earns no credit below.
    const [matrix, vectors] = [allocateDense(arena, precision, rows, columns + 1), new Vectors(arena, precision)];
    elementsOf(arena, matrix).fill(0.5);
    [denseProduct, denseRowAdder].forEach((make, side) => {
      const operator = make(arena, matrix, precision);
      const [inputs, outputs] = side ? [rows, matrix.columns] : [matrix.columns, rows];
      const ones = new Float64Array(inputs).fill(1);
      const batch = Array.from({ length: BATCH_WIDTH }, () => ({
        operator,
        input: vectors.from(ones),
        output: vectors.take(outputs),
      }));
      const times = Array.from({ length: 20 }, () => {
        const started = performance.now();
        operator.run(batch);
        return performance.now() - started;
      });
      const [ours, theirs] = [(2 * rows * columns * BATCH_WIDTH) / Math.min(...times) / 1e6, ceiling[precision][side]];
      rates[`${precision} ${side ? "XᵀR" : "XB"}`] = {
        "GFLOP/s": rounded(ours),
        OpenBLAS: rounded(theirs),
        ratio: rounded(ours / theirs),
      };
    });
  }
  return rates;
}

const insides = [];
for (const name of process.argv.slice(2)) insides.push({ task: name, ...(await lookInside(fitTask(name))) });
console.table(insides);
console.table(kernelRates());
