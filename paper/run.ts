import { existsSync, readdirSync } from "node:fs";
import { InputError } from "#src/base/errors.js";
import { readTable } from "#src/io/read-table.js";
import { type Fitted, fitTask, type Setting, type Step } from "./fitted.js";
import type { Display, Job, Outcome } from "./job.js";
import { PAPER_EXAMPLES } from "./paper.js";
import { FACTS, type Facts, filesOf, readSaved, type TaskFiles, unusable } from "./saved.js";
import type { Source, Sources } from "./sources.js";
import { accuracyStep } from "./step-accuracy.js";
import { attributionStep } from "./step-attribution.js";
import { auditStep } from "./step-audit.js";
import { exampleStep, findExample } from "./step-example.js";
import { ATTRIBUTION_SET, nameOf, type Task } from "./tasks.js";

/** An outcome, with what was thrown if it is a failure. */
export type Event = Outcome & { readonly error?: unknown };

const hasExample = (job: Job, task: Task) => job.parts.includes("examples") && task.set in PAPER_EXAMPLES;
const hasAttribution = (job: Job, { set, features }: Task) =>
  job.parts.includes("attribution") && set === ATTRIBUTION_SET && job.attributionFeatures.includes(features);

function stepNames(job: Job, task: Task): string[] {
  return [
    ...(job.parts.includes("tables") ? ["accuracy", ...job.methods] : []),
    ...(hasExample(job, task) ? ["example"] : []),
    ...(hasAttribution(job, task) ? ["attribution"] : []),
  ];
}

/** The tasks that have a step in this job, cheapest features first. */
export function tasksOf(job: Job): Task[] {
  const chosen = job.features.flatMap((features) => job.sets.map((set) => ({ set, features })));
  return chosen.filter((task) => stepNames(job, task).length > 0);
}

function failure(task: Task, steps: readonly string[], error: unknown): Event {
  const reason = error instanceof Error ? error.message : String(error);
  return { task: nameOf(task), steps, status: "failed", reason, error };
}

/** The facts of the results that are there, if they came from the same data and settings. */
function matchingFacts(files: TaskFiles, source: Source): Facts | undefined {
  const saved = readSaved(files.facts, FACTS);
  const names = existsSync(files.folder) ? readdirSync(files.folder).filter((name) => !name.startsWith(".")) : [];
  // A run that failed before its first result leaves only task.json, which must not stand in the way of mended data.
  if (saved && !saved.metrics && names.length === 1) return undefined;
  if (!saved) {
    if (names.length > 0) throw unusable(files.folder, "has files, but no task.json that says what they came from");
    return undefined;
  }
  const changed = Object.keys(source.inputs).find((name) => saved.inputs[name] !== source.inputs[name]);
  if (changed === undefined) return saved;
  const was = saved.inputs[changed];
  if (was === undefined) throw unusable(files.folder, `holds results that were made without ${changed}`);
  const values = typeof was === "number" ? ` (${was}, and now ${source.inputs[changed]})` : "";
  throw unusable(files.folder, `holds results from another ${changed}${values}`);
}

async function openTask(job: Job, task: Task, sources: Sources, display: Display): Promise<Setting> {
  const files = filesOf(job.outputDir, task);
  const source = await sources.of(task);
  const saved = matchingFacts(files, source);
  const testPath = sources.path(task.set, "test.csv");
  const test = await readTable(testPath);
  if (test.length === 0) throw new InputError("bad-query", `${testPath} has no rows. Give it some.`);
  return { task, files, source, saved, test, display, jobs: job.jobs, trainPath: sources.path(task.set, "train.csv") };
}

function stepsOf(job: Job, setting: Setting): Step[] {
  const { task, test } = setting;
  const { limits, methods } = job;
  const limit = Math.min(test.length, limits[task.set] ?? limits.all ?? test.length);
  const steps: Step[] = [];
  if (job.parts.includes("tables")) {
    steps.push(accuracyStep(setting, limit), ...methods.map((method) => auditStep(setting, method, limit)));
  }
  const example = hasExample(job, task) ? PAPER_EXAMPLES[task.set] : undefined;
  const row = example ? findExample(test, example) : -1;
  if (example && row >= 0) steps.push(exampleStep(setting, example, row, methods));
  if (hasAttribution(job, task))
    steps.push(attributionStep(setting, Math.min(test.length, limits.attribution ?? limit)));
  return steps;
}

async function* runSteps(setting: Setting, steps: readonly Step[]): AsyncGenerator<Event> {
  const { task, source } = setting;
  const [done, pending]: Step[][] = [[], []];
  for (const step of steps) {
    try {
      (step.isDone() ? done : pending).push(step);
    } catch (error) {
      yield failure(task, [step.name], error);
    }
  }
  const names = (some: readonly Step[]) => some.map(({ name }) => name);
  if (done.length > 0) yield { task: nameOf(task), steps: names(done), status: "done-already" };
  if (pending.length === 0) return;
  if (source.lacks) return yield { task: nameOf(task), steps: names(pending), status: "skipped", reason: source.lacks };

  let fitted: Fitted;
  try {
    fitted = await fitTask(setting);
  } catch (error) {
    return yield failure(task, names(pending), error);
  }
  try {
    for (const step of pending) {
      yield await step.run(fitted).then(
        (): Event => ({ task: nameOf(task), steps: [step.name], status: "computed" }),
        (error: unknown) => failure(task, [step.name], error),
      );
    }
  } finally {
    fitted.model.dispose();
  }
}

/** Computes and saves whatever the job asks of one task and is not there yet. A failure is an event, not an exception. */
export async function* runTask(job: Job, task: Task, sources: Sources, display: Display): AsyncGenerator<Event> {
  const skipped = (steps: string[], reason: string): Event => ({
    task: nameOf(task),
    steps,
    status: "skipped",
    reason,
  });
  const absent = ["train.csv", "test.csv"]
    .map((file) => sources.path(task.set, file))
    .find((path) => !existsSync(path));
  if (absent) return yield skipped(stepNames(job, task), `no data. Add --download, or provide ${absent}`);
  try {
    const setting = await openTask(job, task, sources, display);
    const steps = stepsOf(job, setting);
    if (hasExample(job, task) && !steps.some(({ name }) => name === "example")) {
      yield skipped(["example"], `no test row begins “${PAPER_EXAMPLES[task.set]?.text}”`);
    }
    yield* runSteps(setting, steps);
  } catch (error) {
    yield failure(task, stepNames(job, task), error);
  }
}
