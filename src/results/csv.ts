import { createReadStream } from "node:fs";
import { parse } from "csv-parse";
import { stringify } from "csv-stringify/sync";
import type { FlipRecord } from "../record/record.js";

type Cell = string | number | null | undefined;

/** Where a spreadsheet that is set to another delimiter starts a cell with a formula, whatever the quotes around it. */
const INNER_FORMULA = /[;|\t\n](?=[ "]*[=+\-@＝＋－＠])/g;
/** Controls, but for the tab and line breaks. */
const CONTROL = /[^\P{Cc}\t\r\n]|\r(?!\n)/gu;

const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** An apostrophe would change the value, where an escape does not. */
function json(value: unknown): string | undefined {
  return JSON.stringify(value)?.replace(INNER_FORMULA, escaped);
}

/** Lists are JSON, since an id may hold any separator. Later releases may add columns at the end. */
const COLUMNS: Readonly<Record<string, (record: FlipRecord) => Cell>> = {
  id: ({ query }) => query.id,
  text: ({ query }) => query.text,
  label: ({ query }) => query.label,
  status: ({ status }) => status,
  k: ({ k }) => k,
  lower_bound: ({ lowerBound }) => lowerBound,
  before_label: ({ before }) => before.label,
  before_probability: ({ before }) => before.probability,
  after_label: ({ after }) => after?.label,
  after_probability: ({ after }) => after?.probability,
  ids: ({ ids }) => json(ids),
  rows: ({ rows }) => json(rows),
  groups: ({ groups }) => json(groups?.values),
  deployed_label: ({ deployed }) => deployed?.label,
  deployed_probability: ({ deployed }) => deployed?.probability,
  reason: ({ reason }) => reason,
  warnings: ({ warnings }) => warnings?.join(" "),
  method: ({ method }) => method,
  action: ({ action }) => action,
  settings: ({ settings }) => json(settings),
  model: ({ model }) => model,
  before_score: ({ before }) => before.score,
  after_score: ({ after }) => after?.score,
  retrainings: ({ retrainings }) => retrainings,
  controls_tried: ({ controls }) => controls?.tried,
  controls_random_flips: ({ controls }) => controls?.randomFlips,
  controls_held: ({ controls }) => controls?.held,
  before_probabilities: ({ before }) => json(before.probabilities),
  after_probabilities: ({ after }) => json(after?.probabilities),
  new_labels: ({ changes }) => json(changes?.map(({ to }) => to)),
  doubts: ({ doubts }) => json(doubts),
  resampled_models: ({ resampled }) => resampled?.models,
  resampled_differ: ({ resampled }) => resampled?.differ,
  controls_unchanged_flips: ({ controls }) => controls?.unchangedFlips,
  before_value: ({ before }) => before.value,
  after_value: ({ after }) => after?.value,
};

/**
 * A spreadsheet runs a cell that starts like a formula, and a terminal acts on controls. A plain number, such as the
 * label -1, is left as it is. A second pass changes nothing.
 */
export function inertCell(cell: Cell): string {
  const text = String(cell ?? "")
    .replace(CONTROL, escaped)
    .replace(INNER_FORMULA, "$&'");
  return /^(?:[\t\r]|\s*[=+\-@＝＋－＠])/.test(text) && !/^[+-]\d+(\.\d+)?(e[+-]\d+)?$/.test(text) ? `'${text}` : text;
}

// A spreadsheet that splits at several marks at once would start a new cell at a bare semicolon or tab.
const line = (cells: string[]) => Buffer.from(stringify([cells], { quoted_match: /[;\t\r]/ }));

export function* csvLines(records: Iterable<FlipRecord>): Generator<Uint8Array> {
  yield line(Object.keys(COLUMNS));
  const readers = Object.values(COLUMNS);
  for (const record of records) yield line(readers.map((read) => inertCell(read(record))));
}

/** The whole rows of a table that `csvLines` wrote, by column name. */
export function readCsvRows(path: string): AsyncIterable<Partial<Record<string, string>>> {
  const parser = parse({ columns: true, bom: true, skip_records_with_error: true });
  return createReadStream(path)
    .on("error", (error) => parser.destroy(error))
    .pipe(parser);
}
