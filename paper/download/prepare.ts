import { isUtf8 } from "node:buffer";
import { InputError } from "#src/base/errors.js";
import { counted, integer } from "#src/base/wording.js";
import { toUtf8 } from "#src/io/encoding.js";
import { readText } from "#src/io/read-table.js";
import { linesOf } from "#src/io/tables/delimited.js";
import { unzipSome } from "#src/io/zip.js";
import { cellText, quoted, quotedList } from "#src/table/cells.js";
import { paperSplit, type Split, shuffled } from "./split.js";

/** One row of a prepared file. Its keys are the file's columns. */
export interface Example {
  readonly id: string;
  readonly text: string;
  readonly label: number;
}

/** A repository at one commit. */
export interface Copy {
  file(path: string): Promise<Buffer>;
  archive(): Promise<Buffer>;
}

const MOST_UNPACKED_BYTES = 64 * 2 ** 20;
const noRemarks = () => ({ notes: [], warnings: [] });

function unexpected(found: string): InputError {
  return new InputError("unreadable-file", `${found}. The copy is cut short, or is not the one that flipset knows.`);
}

export function checkCount(name: string, rows: readonly unknown[], expected: number): void {
  if (rows.length !== expected)
    throw unexpected(`${name} has ${counted(rows.length, "row")}, not ${integer(expected)}`);
}

/** The cells of the given columns, which are named or counted from 0. */
async function readColumns(
  bytes: Buffer,
  name: string,
  layout: { columns: readonly (string | number)[]; rows: number; delimiter?: string },
): Promise<string[][]> {
  const table = await readText(bytes, name, { delimiter: layout.delimiter, header: true }, noRemarks());
  const found = table.source?.columns ?? [];
  const columns = layout.columns.map((column) => {
    const heading = typeof column === "number" ? found[column] : column;
    if (found.includes(heading)) return heading;
    throw unexpected(`${name} has the columns ${quotedList(found)}, and no column ${quoted(column)}`);
  });
  checkCount(name, table, layout.rows);
  return table.map((row) => columns.map((column) => cellText(row[column])));
}

function wholeNumber(cell: string | undefined, name: string): number {
  if (cell !== undefined && /^\d+$/.test(cell)) return Number(cell);
  throw unexpected(`${name} has ${quoted(cell)} in place of a number`);
}

function binaryLabel(cell: string, name: string): number {
  if (cell === "0" || cell === "1") return Number(cell);
  throw unexpected(`${name} has the label ${quoted(cell)}`);
}

export async function prepareSst2(copy: Copy): Promise<Split<Example>> {
  const read = async (path: string, rows: number) => {
    const cells = await readColumns(await copy.file(path), path, { columns: ["idx", "document", "label"], rows });
    return cells.map(([id, text, label]) => ({ id, text, label: binaryLabel(label, path) }));
  };
  return {
    train: await read("Datasets/SST/data/train.jsonl", 6920),
    test: await read("Datasets/SST/data/dev.jsonl", 872),
  };
}

export async function prepareEmotion(copy: Copy): Promise<Split<Example>> {
  const path = "datasets/train.txt";
  const layout = { columns: ["text", "emotion"], rows: 16_000, delimiter: ";" };
  const cells = await readColumns(await copy.file(path), path, layout);
  const examples = cells.map(([text, emotion], row) => ({
    id: `train_${row}`,
    text,
    label: ["sadness", "joy"].indexOf(emotion),
  }));
  return paperSplit(examples.filter(({ label }) => label >= 0));
}

export async function prepareHate(copy: Copy): Promise<Split<Example>> {
  const index = "annotations_metadata.csv";
  // The archive holds everything in one folder, named after the commit.
  const pathOf = (entry: string) => entry.slice(entry.indexOf("/") + 1);
  const isWanted = (entry: string) => pathOf(entry) === index || pathOf(entry).startsWith("all_files/");
  const entries = unzipSome(await copy.archive(), "The archive", MOST_UNPACKED_BYTES, isWanted);
  const files = new Map([...entries].map(([entry, bytes]) => [pathOf(entry), bytes]));
  const file = (path: string) => {
    const bytes = files.get(path);
    if (!bytes) throw unexpected(`The archive has no ${quoted(path)}`);
    return bytes;
  };
  const layout = { columns: ["file_id", "label", "user_id", "subforum_id"], rows: 10_944, delimiter: "," };
  const examples = (await readColumns(file(index), index, layout)).flatMap(([id, verdict, user_id, subforum_id]) => {
    const label = ["noHate", "hate"].indexOf(verdict);
    return label < 0 ? [] : { id, text: file(`all_files/${id}.txt`).toString().trim(), label, user_id, subforum_id };
  });
  return paperSplit(examples);
}

const ESSAY_FOLDS = [0, 1, 2, 3, 4];
// Essay 10534 never closes its quote. A CSV parser then loses the next two, and the paper's count lacks two.
const ESSAYS_LEFT_OUT = ["10535", "10536"];
const LOWEST_HIGH_SCORE = 18;

/** Line by line, because a quote that is never closed would take in the essays after it. */
async function readEssays(bytes: Buffer, path: string): Promise<Example[]> {
  const text = await toUtf8(bytes, path, { encoding: isUtf8(bytes) ? "utf-8" : "windows-1252" });
  const [header = [], ...rows] = [...linesOf(text, path)].filter(Boolean).map((line) => line.split("\t"));
  const [id, essay, score] = ["essay_id", "essay", "domain1_score"].map((column) => {
    if (header.includes(column)) return header.indexOf(column);
    throw unexpected(`${path} has no column ${quoted(column)}`);
  });
  const unquoted = (cell = "") => (cell.startsWith('"') ? cell.slice(1).replace(/"("?)/g, "$1") : cell);
  return rows.map((cells) => ({
    id: String(wholeNumber(cells[id], path)),
    text: unquoted(cells[essay]),
    label: Number(wholeNumber(cells[score], path) >= LOWEST_HIGH_SCORE),
  }));
}

export async function prepareEssays(copy: Copy): Promise<Split<Example>> {
  const essays: Example[] = [];
  for (const path of ESSAY_FOLDS.map((fold) => `data/fold_${fold}/test.tsv`)) {
    essays.push(...(await readEssays(await copy.file(path), path)));
  }
  checkCount("data/fold_*/test.tsv", essays, 12_978);
  const kept = essays.filter(({ id }) => !ESSAYS_LEFT_OUT.includes(id));
  return paperSplit(kept.sort((a, b) => Number(a.id) - Number(b.id)));
}

const TWEETS_OF_A_LABEL = { train: 9000, test: 500 };

/** Hides e-mail addresses, handles, and phone numbers written as in North America. */
export function masked(tweet: string): string {
  return tweet
    .replace(/[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}\b/gi, "[email]")
    .replace(/@\w+/g, "@user")
    .replace(/(?<![\w/=])(?:\(\d{3}\)|\d{3})[ .-]?\d{3}[ .-]?\d{4}(?![\w/])/g, "[phone]");
}

export async function prepareTweets(copy: Copy): Promise<Split<Example>> {
  const path = "twitt30k.csv";
  const cells = await readColumns(await copy.file(path), path, { columns: [0, 1], rows: 30_000, delimiter: "," });
  const tweets = cells.map(([text, label], row) => ({
    id: `t30k_${row}`,
    text: masked(text),
    // Sentiment140's own mark for a positive tweet is 4.
    label: label === "4" ? 1 : binaryLabel(label, path),
  }));
  const split = { train: [] as Example[], test: [] as Example[] };
  const seen = [0, 0];
  for (const tweet of shuffled(tweets)) {
    const place = seen[tweet.label]++;
    if (place < TWEETS_OF_A_LABEL.test) split.test.push(tweet);
    else if (place < TWEETS_OF_A_LABEL.test + TWEETS_OF_A_LABEL.train) split.train.push(tweet);
  }
  return split;
}
