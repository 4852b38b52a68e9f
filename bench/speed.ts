// A whole `flipset audit`, and `verify`, beside the NumPy and scikit-learn baseline, in turns. Arguments: task names.
import { availableParallelism } from "node:os";
import { baselineMilliseconds, fitTask, flipset, median, rounded, sum, type Task } from "./harness.js";

const AVERAGED = ["emotion-vectors", "sst2-vectors", "sst2-counts", "tweets-counts"];
const ROUNDS = Number(process.env.FLIPSET_ROUNDS ?? 3);
/** The rows that the baseline answers and `verify` checks, and those of a short audit. */
const FIRST = "64";

const totals = new Map<string, number>();

function timeAudit(task: Task, ...flags: string[]): number {
  const { seconds, records } = task.audit(...flags);
  if (records.some(({ status }) => status !== "flipped"))
    throw new Error(`${task.name} has a query that did not flip.`);
  if (flags.length === 0) totals.set(task.name, sum(records.map(({ k }) => k ?? 0)));
  return (1000 * seconds) / records.length;
}

const timeBaseline = (task: Task, threads: number): number =>
  baselineMilliseconds(task.name, threads, "--limit", FIRST);

function compare(task: Task) {
  const rounds = Array.from({ length: ROUNDS }, () => [
    timeBaseline(task, 1),
    timeAudit(task),
    timeBaseline(task, availableParallelism()),
    timeAudit(task, "--limit", FIRST),
    (1000 * flipset("verify", task.model, task.results).seconds) / Number(FIRST),
  ]);
  const [alone, whole, threaded, first, verify] = rounds[0].map((_, at) => median(rounds.map((round) => round[at])));
  const baseline = Math.min(alone, threaded);
  return {
    task: task.name,
    "total k": totals.get(task.name),
    "baseline, ms": rounded(alone),
    "on all threads": rounded(threaded),
    "flipset, ms": rounded(whole),
    ratio: rounded(baseline / whole),
    [`on ${FIRST} rows`]: rounded(baseline / first),
    "verify over baseline": rounded(verify / baseline),
  };
}

const names = process.argv.length > 2 ? process.argv.slice(2) : [...AVERAGED, "essays-counts"];
const speeds = names.map((name) => compare(fitTask(name)));
console.table(speeds);
const logs = speeds.filter(({ task }) => AVERAGED.includes(task)).map(({ ratio }) => Math.log(ratio));
if (logs.length === AVERAGED.length)
  console.log(`Geometric mean, without essays: ${rounded(Math.exp(sum(logs) / logs.length))}×`);
