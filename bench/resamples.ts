// What 100 resampled models cost for a whole test file, in scikit-learn refits of one resample each.
import { withResamples } from "#src/cause/resamples.js";
import { loadModel, readTable } from "#src/node.js";
import { prepareQueries } from "#src/query/queries.js";
import { enableFusedArithmetic } from "#src/threads/fused-arithmetic.js";
import { fitTask, median, python, rounded } from "./harness.js";

const [TASK, RESAMPLES, RUNS] = ["sst2-counts", 100, 5];

enableFusedArithmetic();
process.env.OMP_NUM_THREADS = "1";
const task = fitTask(TASK);

async function secondsOn(jobs: number | undefined): Promise<number> {
  const model = await loadModel(task.model);
  const queries = await prepareQueries(model, await readTable(task.test));
  const started = performance.now();
  await withResamples(model, queries, { resamples: RESAMPLES, jobs });
  model.dispose();
  return (performance.now() - started) / 1000;
}

const rounds: Record<string, number>[] = [];
for (let run = 0; run < RUNS; run++) {
  const refits = JSON.parse(python("refit.py", "resampled", TASK, "5"));
  rounds.push({ ...refits, "one thread": await secondsOn(1), "all threads": await secondsOn(undefined) });
}
const typical = (name: string): number => median(rounds.map((round) => round[name]));
console.table(
  ["one thread", "all threads"].map((threads) => ({
    [`${RESAMPLES} resamples on`]: threads,
    seconds: rounded(typical(threads)),
    "default refits": rounded(typical(threads) / typical("lbfgs")),
    "newton-cg refits": rounded(typical(threads) / typical("newton-cg")),
  })),
);
