import { mkdir } from "node:fs/promises";
import { fit } from "#src/api/fit.js";
import { InputError } from "#src/base/errors.js";
import { readTable } from "#src/io/read-table.js";
import { sliceRows } from "#src/linalg/matrix.js";
import type { Model, Queries } from "#src/model/model.js";
import { prepareQueries, sliceQueries } from "#src/query/queries.js";
import { cellText, quoted, quotedList } from "#src/table/cells.js";
import { findName } from "#src/table/labels.js";
import { columnsOf, findColumn, type Table } from "#src/table/table.js";
import { type Display, showing } from "./job.js";
import { checkModel, type Facts, save, type TaskFiles } from "./saved.js";
import type { Source } from "./sources.js";
import { modelSettingsOf, nameOf, type Task } from "./tasks.js";

/** A task before its model is fitted. */
export interface Setting {
  readonly task: Task;
  readonly files: TaskFiles;
  readonly source: Source;
  readonly trainPath: string;
  readonly test: Table;
  readonly saved: Facts | undefined;
  readonly display: Display;
  readonly jobs: number | undefined;
}

export interface Fitted {
  readonly model: Model;
  readonly facts: Facts;
  /** The first test rows. No later row is embedded. */
  first(rows: number): Promise<Queries>;
  /** One test row, wherever it lies. */
  only(row: number): Promise<Queries>;
}

/** One piece of a task's work. Whether it is done is known without the model. */
export interface Step {
  readonly name: string;
  isDone(): boolean;
  run(fitted: Fitted): Promise<void>;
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
  const message = `${path} has the labels ${quotedList(labels)}. Label its positive rows 1, and the others 0.`;
  throw new InputError("bad-labels", message);
}

/** Fits the task's model, and saves what it came from before any result is saved. */
export async function fitTask({ task, files, source, trainPath, test, saved, display }: Setting): Promise<Fitted> {
  const train = await readTable(trainPath);
  checkLayout(train, trainPath);
  const { options, testMatrix, embedder } = await source.open();
  const label = `${nameOf(task)}: embedding`;
  const model = await showing(display, label, (onProgress) =>
    fit(train, { label: "label", text: "text", positive: "1", ...modelSettingsOf(task), ...options, onProgress }),
  );
  display.warn([...model.warnings, ...(test.source?.warnings ?? [])].map((text) => `${nameOf(task)}: ${text}`));
  if (saved) checkModel(files.folder, saved.model, model.hash);
  const { rows, classes } = model.summary;
  const sizes = { trainRows: rows, testRows: test.length, positiveShare: classes.positive.rows / rows };
  const facts: Facts = saved ?? { format: 1, model: model.hash, inputs: source.inputs, embedder, ...sizes };

  // No row is embedded here, but a test matrix of the wrong shape is refused before anything is saved.
  let prepared = await prepareQueries(model, test, { matrix: testMatrix, limit: 0 });
  await mkdir(files.folder, { recursive: true });
  if (!saved) await save(files.facts, facts);
  return {
    model,
    facts,
    async first(limit) {
      if (prepared.records.length < limit) {
        prepared = await showing(display, label, (onProgress) =>
          prepareQueries(model, test, { matrix: testMatrix, limit, onProgress }),
        );
      }
      return sliceQueries(prepared, 0, limit);
    },
    only: (row) => prepareQueries(model, [test[row]], { matrix: testMatrix && sliceRows(testMatrix, row, row + 1) }),
  };
}
