// A whole `flipset audit` beside the NumPy and scikit-learn baseline, in turns. Arguments: task names.
import { fitTask, median, python, rounded, sum, type Task } from "./harness.js";
import { kernelRates, lookInside } from "./inside.js";

const DEFAULT_TASKS = ["emotion-vectors", "sst2-vectors", "sst2-counts", "tweets-counts"];
const ROUNDS = Number(process.env.FLIPSET_ROUNDS ?? 3);

function millisecondsAQuery(task: Task, ...flags: string[]): number {
  const { seconds, records } = task.audit(...flags);
  if (records.some(({ status }) => status !== "flipped"))
    throw new Error(`${task.name} has a query that did not flip.`);
  return (1000 * seconds) / records.length;
}

function compare(task: Task) {
  const rounds = Array.from({ length: ROUNDS }, () => [
    Number(/([\d.]+) ms per query/.exec(python("baseline.py", task.name))?.[1]),
    millisecondsAQuery(task),
    millisecondsAQuery(task, "--limit", "100"),
    millisecondsAQuery(task, "--jobs", "1"),
  ]);
  const [baseline, whole, first, alone] = rounds[0].map((_, at) => median(rounds.map((round) => round[at])));
  return {
    "baseline, ms": rounded(baseline),
    "flipset, ms": rounded(whole),
    ratio: rounded(baseline / whole),
    "ratio, first 100": rounded(baseline / first),
    "all threads over one": rounded(alone / whole),
  };
}

const tasks = (process.argv.length > 2 ? process.argv.slice(2) : DEFAULT_TASKS).map((name) => fitTask(name));
const speeds = tasks.map((task) => ({ task: task.name, ...compare(task) }));
console.table(speeds);
console.log(`Geometric mean: ${rounded(Math.exp(sum(speeds.map(({ ratio }) => Math.log(ratio))) / speeds.length))}×\n`);

const insides = [];
for (const task of tasks) insides.push({ task: task.name, ...(await lookInside(task)) });
console.table(insides);

const rates = Array.from({ length: ROUNDS }, () => kernelRates());
const mediansOf = (kernel: string) =>
  Object.fromEntries(
    Object.keys(rates[0][kernel]).map((name) => [name, median(rates.map((all) => all[kernel][name]))]),
  );
console.table(Object.fromEntries(Object.keys(rates[0]).map((kernel) => [kernel, mediansOf(kernel)])));
