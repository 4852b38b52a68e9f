import { auditPrepared } from "#src/api/audit.js";
import { readTable } from "#src/io/read-table.js";
import type { Model } from "#src/model/model.js";
import type { FlipRecord, Method } from "#src/record/record.js";
import { cellText } from "#src/table/cells.js";
import { columnsOf, findColumn, type Table } from "#src/table/table.js";
import type { Setting, Step } from "./fitted.js";
import type { PaperExample } from "./paper.js";
import { checkModel, EXAMPLE, readSaved, type SavedExample, save } from "./saved.js";

const LISTED_ROWS = 5;

/** Copies of a set differ in case, accents and punctuation, so only the words are compared. */
function wordsOf(text: string): string {
  const words = text
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu);
  return ` ${words?.join(" ")} `;
}

function textsOf(table: Table): string[] {
  const column = findColumn(columnsOf(table), "text") ?? "text";
  return table.map((row) => cellText(row[column]));
}

/** The example's position among the test rows, or -1. */
export function findExample(test: Table, example: PaperExample): number {
  const wanted = wordsOf(example.text);
  return textsOf(test).findIndex((text) => wordsOf(text).startsWith(wanted));
}

function answerOf(model: Model, texts: string[], record: FlipRecord, { named }: PaperExample) {
  const { problem, classes, ids } = model;
  const rows = record.rows.map((row) => ({ id: ids[row], label: classes[problem.labels[row]], text: texts[row] }));
  const phrases = named.phrases.map(wordsOf);
  const fits = rows.find(
    ({ label, text }) => label === named.label && phrases.every((one) => wordsOf(text).includes(one)),
  );
  const { status, before, after, k, lowerBound } = record;
  return { status, before, after, k, lowerBound, rows: rows.slice(0, LISTED_ROWS), named: fits ?? null };
}

export function exampleStep(setting: Setting, example: PaperExample, row: number, methods: readonly Method[]): Step {
  const { files, test, trainPath } = setting;
  const missing = (saved?: SavedExample) =>
    methods.filter((one) => !saved?.answers.some(({ method }) => method === one));
  return {
    name: "example",
    isDone: () => missing(readSaved(files.example, EXAMPLE)).length === 0,
    async run({ model, only }) {
      const saved = readSaved(files.example, EXAMPLE);
      if (saved) checkModel(files.example, saved.model, model.hash);
      const [queries, texts] = [await only(row), textsOf(await readTable(trainPath))];
      const hasIds = findColumn(columnsOf(test), "id") !== undefined;
      const { id, label = "", text = "" } = queries.records[0];
      const query = { row, id: hasIds ? id : String(row), label, text };
      const answers = saved?.answers ?? [];
      for (const method of missing(saved)) {
        for await (const record of auditPrepared(model, queries, { method })) {
          answers.push({ method, ...answerOf(model, texts, record, example) });
        }
        await save(files.example, { format: 1, model: model.hash, query, answers } satisfies SavedExample);
      }
    },
  };
}
