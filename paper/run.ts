import { existsSync } from "node:fs";
import type { Method } from "#src/record/record.js";
import { ATTRIBUTION_SET, type Job, nameOf, type Task } from "./experiments.js";
import type { Inputs } from "./inputs.js";
import { PAPER_EXAMPLES } from "./published.js";
import { accuracyStep, attributionStep, auditStep, exampleStep, type Step } from "./steps.js";
import { type FittedTask, fitTask, type OpenTask, openTask } from "./task.js";

/** What became of some steps of a task. A step is a method, "accuracy", "example" or "attribution". */
export interface Outcome {
  readonly task: string;
  readonly steps: readonly string[];
  readonly status: "computed" | "done-already" | "skipped" | "failed";
  readonly reason?: string;
  /** What was thrown, if it is a failure. */
  readonly error?: unknown;
}

type StepName = Method | "accuracy" | "example" | "attribution";

function stepNames({ parts, methods, attributionFeatures }: Job, { set, features }: Task): StepName[] {
  const names: StepName[] = parts.includes("tables") ? ["accuracy", ...methods] : [];
  if (parts.includes("examples") && set in PAPER_EXAMPLES) names.push("example");
  if (parts.includes("attribution") && set === ATTRIBUTION_SET && attributionFeatures.includes(features)) {
    names.push("attribution");
  }
  return names;
}

/** The tasks that have a step in this job, cheapest features first. */
export function tasksOf(job: Job): Task[] {
  const chosen = job.features.flatMap((features) => job.sets.map((set) => ({ set, features })));
  return chosen.filter((task) => stepNames(job, task).length > 0);
}

/** Undefined for an example that the test set lacks. */
function stepOf(name: StepName, opened: OpenTask): Step | undefined {
  const { job, task, test } = opened;
  const limit = Math.min(test.length, job.limit[task.set] ?? job.limit.all ?? test.length);
  if (name === "accuracy") return accuracyStep(opened, limit);
  if (name === "example") return exampleStep(opened);
  if (name === "attribution") return attributionStep(opened, Math.min(test.length, job.limit.attribution ?? limit));
  return auditStep(opened, name, limit);
}

/** Computes and saves whatever the job asks of one task and is not there yet. A failure is an outcome, not an exception. */
export async function* runTask(job: Job, task: Task, inputs: Inputs): AsyncGenerator<Outcome> {
  const outcome = (steps: string[], status: Outcome["status"], reason?: string): Outcome => ({
    task: nameOf(task),
    steps,
    status,
    reason,
  });
  const failure = (steps: string[], error: unknown): Outcome => ({
    ...outcome(steps, "failed", error instanceof Error ? error.message : String(error)),
    error,
  });
  let unsettled = stepNames(job, task);
  const absent = ["train.csv", "test.csv"].map((file) => inputs.path(task.set, file)).find((path) => !existsSync(path));
  if (absent) return yield outcome(unsettled, "skipped", `no data. Add --download, or provide ${absent}`);
  let fitted: FittedTask | undefined;
  try {
    const opened = await openTask(job, task, inputs);
    const steps = new Map(unsettled.map((name) => [name, stepOf(name, opened)]));
    if (steps.has("example") && !steps.get("example")) {
      yield outcome(["example"], "skipped", `no test row begins “${PAPER_EXAMPLES[task.set]?.text}”`);
    }
    const done: StepName[] = [];
    const pending = new Map<StepName, Step>();
    for (const [name, step] of steps) {
      try {
        if (step?.isDone()) done.push(name);
        else if (step) pending.set(name, step);
      } catch (error) {
        yield failure([name], error);
      }
    }
    if (done.length > 0) yield outcome(done, "done-already");
    unsettled = [...pending.keys()];
    if (unsettled.length === 0) return;
    if (opened.inputs.lacks) return yield outcome(unsettled, "skipped", opened.inputs.lacks);

    fitted = await fitTask(opened);
    for (const [name, step] of pending) {
      yield await step.run(fitted).then(
        () => outcome([name], "computed"),
        (error: unknown) => failure([name], error),
      );
    }
  } catch (error) {
    yield failure(unsettled, error);
  } finally {
    fitted?.model.dispose();
  }
}
