import { counted, integer } from "#src/base/wording.js";
import { percent } from "#src/cli/format.js";
import { METHODS, nameOf, TASKS } from "../experiments.js";
import type { TaskResults } from "./load.js";

/** First rows whose share of positives is this far from the training rows' are no fair sample. */
const LOPSIDED = 0.2;

/** A test file may be sorted by label, as sst2's nearly is. */
function* lopsidedLimits({ facts, runs, attribution }: TaskResults): Generator<string> {
  const lists = METHODS.map((method) => runs[method]?.rows ?? []).sort((a, b) => b.length - a.length);
  for (const count of new Set([...lists.map(({ length }) => length), attribution?.results.length ?? 0])) {
    if (count === 0 || count === facts.testRows || count > lists[0].length) continue;
    const share = lists[0].slice(0, count).filter(({ positive }) => positive).length / count;
    if (Math.abs(share - facts.positiveShare) <= LOPSIDED) continue;
    yield `Positives are ${percent(share)} of the first ${counted(count, "test row")}, but ${percent(facts.positiveShare)} of the training rows`;
  }
}

function* remarksOn({ task, facts, runs, attribution }: TaskResults): Generator<string> {
  const { embedder, inputs, testRows } = facts;
  yield `The penalty is l2 = ${inputs.l2}, and the threshold ${inputs.threshold}`;
  if (embedder?.maxTokens) {
    yield `Texts are cut at ${counted(embedder.maxTokens, "token")}, and mean-pooled from the encoder ${embedder.name}`;
  } else if (embedder) yield `Word vectors come from ${embedder.name}, and differ from the paper's and flipset's`;
  else if (task.features === "vectors") yield "Mean word vectors come from train.npy and test.npy";
  const first = (rows: number) => `the first ${integer(rows)} of ${counted(testRows, "test row")}`;
  const counts = METHODS.flatMap((method) => runs[method]?.rows.length ?? []);
  for (const rows of new Set(counts)) {
    const methods = METHODS.filter((method) => runs[method]?.rows.length === rows);
    if (rows < testRows) yield `Only ${first(rows)} were searched (${methods.join(", ")})`;
  }
  if (attribution && attribution.results.length < testRows)
    yield `Figure A.1 uses ${first(attribution.results.length)}`;
}

/** Every setting, limit and cut behind the results, each with the tasks that it holds for, and what is missing. */
export function notesOn(results: readonly TaskResults[]): string[] {
  const tasksOf = new Map<string, string[]>();
  for (const result of results) {
    for (const remark of [...remarksOn(result), ...lopsidedLimits(result)])
      tasksOf.set(remark, [...(tasksOf.get(remark) ?? []), nameOf(result.task)]);
  }
  const notes = [...tasksOf].map(([remark, names]) => `${remark}: ${names.join(", ")}.`).sort();
  const missing = TASKS.flatMap((task) => {
    const runs = results.find((result) => nameOf(result.task) === nameOf(task))?.runs;
    const methods = METHODS.filter((method) => !runs?.[method]);
    if (methods.length === 0) return [];
    return methods.length === METHODS.length ? nameOf(task) : `${nameOf(task)} (${methods.join(", ")})`;
  });
  return missing.length === 0 ? notes : [...notes, `Not in the tables: ${missing.join(", ")}.`];
}
