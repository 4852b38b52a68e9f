import { existsSync, readdirSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { fit } from "#src/api/fit.js";
import { InputError } from "#src/base/errors.js";
import { withProgress } from "#src/cli/progress.js";
import { warn } from "#src/cli/terminal.js";
import { readTable } from "#src/io/read-table.js";
import { sliceRows } from "#src/linalg/matrix.js";
import type { Model } from "#src/model/model.js";
import { type Queries, sliceQueries } from "#src/model/queries.js";
import { prepareQueries } from "#src/query/queries.js";
import { cellText, quoted, quotedList } from "#src/table/cells.js";
import { findName } from "#src/table/labels.js";
import { columnsOf, findColumn, type Table } from "#src/table/table.js";
import { type Job, modelSettingsOf, nameOf, type Task } from "./experiments.js";
import type { Inputs, TaskInputs } from "./inputs.js";
import { FACTS, type Facts, filesOf, ofModel, readSaved, save, type TaskFiles, unusable } from "./saved.js";

/** A task before its model is fitted. */
export interface OpenTask {
  readonly job: Job;
  readonly task: Task;
  readonly files: TaskFiles;
  readonly inputs: TaskInputs;
  readonly trainPath: string;
  readonly test: Table;
  readonly saved: Facts | undefined;
}

export interface FittedTask {
  readonly model: Model;
  readonly facts: Facts;
  /** The first test rows. No later row is embedded. */
  first(rows: number): Promise<Queries>;
  /** One test row, wherever it lies. */
  only(row: number): Promise<Queries>;
}

/** The facts of the results that are there, if they came from the same data and settings. */
function matchingFacts(files: TaskFiles, { identity }: TaskInputs): Facts | undefined {
  const saved = readSaved(files.facts, FACTS);
  const names = existsSync(files.folder) ? readdirSync(files.folder).filter((name) => !name.startsWith(".")) : [];
  // A run that failed before its first result leaves only task.json, which must not stand in the way of mended data.
  if (saved && !saved.metrics && names.length === 1) return undefined;
  if (!saved) {
    if (names.length > 0) throw unusable(files.folder, "has files, but no task.json that says what they came from");
    return undefined;
  }
  const changed = Object.keys(identity).find((name) => saved.inputs[name] !== identity[name]);
  if (changed === undefined) return saved;
  const was = saved.inputs[changed];
  if (was === undefined) throw unusable(files.folder, `holds results that were made without ${changed}`);
  const values = typeof was === "number" ? ` (${was}, and now ${identity[changed]})` : "";
  throw unusable(files.folder, `holds results from another ${changed}${values}`);
}

export async function openTask(job: Job, task: Task, all: Inputs): Promise<OpenTask> {
  const files = filesOf(job.output, task);
  const inputs = await all.of(task);
  const saved = matchingFacts(files, inputs);
  const [trainPath, testPath] = [all.path(task.set, "train.csv"), all.path(task.set, "test.csv")];
  const test = await readTable(testPath);
  if (test.length === 0) throw new InputError("bad-query", `${testPath} has no rows. Give it some.`);
  return { job, task, files, inputs, trainPath, test, saved };
}

/** `fit` would refuse these too, but by advising flags that this command lacks. */
function checkLayout(train: Table, path: string): void {
  const columns = columnsOf(train);
  const [, label] = ["text", "label"].map((name) => {
    const found = findColumn(columns, name);
    if (found !== undefined) return found;
    const message = `${path} has no column ${quoted(name)}, only ${quotedList(columns)}. Name its columns id, text and label.`;
    throw new InputError("missing-column", message);
  });
  const labels = [...new Set(train.map((row) => cellText(row[label])))];
  if (labels.length < 2 || findName("1", labels) !== undefined) return;
  const message = `${path} has the labels ${quotedList(labels)}. The paper's methods are for two classes: label its positive rows 1, and the others 0.`;
  throw new InputError("bad-labels", message);
}

/** Fits the task's model, and saves what it came from before any result is saved. */
export async function fitTask({ task, files, inputs, trainPath, test, saved }: OpenTask): Promise<FittedTask> {
  const train = await readTable(trainPath);
  checkLayout(train, trainPath);
  const { options, testMatrix, embedder } = await inputs.open();
  const label = `${nameOf(task)}: embedding`;
  const model = await withProgress(label, (onProgress) =>
    fit(train, { label: "label", text: "text", positive: "1", ...modelSettingsOf(task), ...options, onProgress }),
  );
  warn([...model.warnings, ...(test.source?.warnings ?? [])].map((text) => `${nameOf(task)}: ${text}`));
  const { rows, classes } = model.summary;
  const sizes = { trainRows: rows, testRows: test.length, positiveShare: classes.positive.rows / rows };
  const facts: Facts = ofModel(model.hash, files.folder, saved) ?? {
    format: 1,
    model: model.hash,
    inputs: inputs.identity,
    embedder,
    ...sizes,
  };

  // No row is embedded here, but a test matrix of the wrong shape is refused before anything is saved.
  let prepared = await prepareQueries(model, test, { matrix: testMatrix, limit: 0 });
  await mkdir(files.folder, { recursive: true });
  if (!saved) await save(files.facts, facts);
  return {
    model,
    facts,
    async first(limit) {
      if (prepared.records.length < limit) {
        prepared = await withProgress(label, (onProgress) =>
          prepareQueries(model, test, { matrix: testMatrix, limit, onProgress }),
        );
      }
      return sliceQueries(prepared, 0, limit);
    },
    only: (row) => prepareQueries(model, [test[row]], { matrix: testMatrix && sliceRows(testMatrix, row, row + 1) }),
  };
}
