// The public copies of the five data sets, and how each becomes the rows that the paper used.

import { isUtf8 } from "node:buffer";
import iconv from "iconv-lite";
import { InputError } from "#src/base/errors.js";
import { counted, integer } from "#src/base/wording.js";
import { tableFromBytes } from "#src/io/read-table.js";
import { LINE_END } from "#src/io/tables/dialect.js";
import { unzipSome } from "#src/io/zip.js";
import { cellText, quoted, quotedList } from "#src/table/cells.js";
import { paperSplit, type Split, shuffled } from "./split.js";

/** One row of a prepared file. Its keys are the file's columns. */
export interface PreparedRow {
  readonly id: string;
  readonly text: string;
  readonly label: number;
}

/** A repository at one commit. */
interface Repository {
  file(path: string): Promise<Buffer>;
  archive(): Promise<Buffer>;
}

const MOST_UNPACKED_BYTES = 64 * 2 ** 20;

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
  const table = await tableFromBytes(bytes, name, { delimiter: layout.delimiter, header: true });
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

async function prepareSst2(copy: Repository): Promise<Split<PreparedRow>> {
  const read = async (path: string, rows: number) => {
    const cells = await readColumns(await copy.file(path), path, { columns: ["idx", "document", "label"], rows });
    return cells.map(([id, text, label]) => ({ id, text, label: binaryLabel(label, path) }));
  };
  return {
    train: await read("Datasets/SST/data/train.jsonl", 6920),
    test: await read("Datasets/SST/data/dev.jsonl", 872),
  };
}

async function prepareEmotion(copy: Repository): Promise<Split<PreparedRow>> {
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

async function prepareHate(copy: Repository): Promise<Split<PreparedRow>> {
  const index = "annotations_metadata.csv";
  // The archive holds everything in one folder, named after the commit.
  const pathOf = (entry: string) => entry.slice(entry.indexOf("/") + 1);
  const isWanted = (entry: string) => pathOf(entry) === index || pathOf(entry).startsWith("all_files/");
  const entries = await unzipSome(await copy.archive(), "The archive", MOST_UNPACKED_BYTES, isWanted);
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
async function readEssays(bytes: Buffer, path: string): Promise<PreparedRow[]> {
  // Not the strict decoder of tables: a byte that Windows-1252 lacks must not stop the download.
  const text = iconv.decode(bytes, isUtf8(bytes) ? "utf-8" : "windows-1252");
  const [header = [], ...rows] = text
    .split(LINE_END)
    .filter(Boolean)
    .map((line) => line.split("\t"));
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

async function prepareEssays(copy: Repository): Promise<Split<PreparedRow>> {
  const essays: PreparedRow[] = [];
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

async function prepareTweets(copy: Repository): Promise<Split<PreparedRow>> {
  const path = "twitt30k.csv";
  const cells = await readColumns(await copy.file(path), path, { columns: [0, 1], rows: 30_000, delimiter: "," });
  const tweets = cells.map(([text, label], row) => ({
    id: `t30k_${row}`,
    text: masked(text),
    // Sentiment140's own mark for a positive tweet is 4.
    label: label === "4" ? 1 : binaryLabel(label, path),
  }));
  const split = { train: [] as PreparedRow[], test: [] as PreparedRow[] };
  const seen = [0, 0];
  for (const tweet of shuffled(tweets)) {
    const place = seen[tweet.label]++;
    if (place < TWEETS_OF_A_LABEL.test) split.test.push(tweet);
    else if (place < TWEETS_OF_A_LABEL.test + TWEETS_OF_A_LABEL.train) split.train.push(tweet);
  }
  return split;
}

export interface PublicSet {
  readonly repository: string;
  readonly commit: string;
  readonly credit: string;
  readonly terms: string;
  /** What to know before reading the rows, or comparing results. */
  readonly caution?: string;
  readonly rows: { readonly train: number; readonly test: number };
  /** SHA-256 of train.csv followed by test.csv, as used for the published figures. */
  readonly digest?: string;
  prepare(copy: Repository): Promise<Split<PreparedRow>>;
}

const NO_TERMS = "none stated, so ask its makers before passing it on";

export const PUBLIC_SETS: ReadonlyMap<string, PublicSet> = new Map(
  Object.entries<PublicSet>({
    sst2: {
      repository: "successar/instance_attributions_NLP",
      commit: "2fc3a3fe5d70e58e3f1f576adc14772d662afa18",
      credit: "Socher et al. 2013",
      terms: NO_TERMS,
      rows: { train: 6920, test: 872 },
      digest: "81ac9192a8921761566c4057b62d35ea417dd1684a74ad04c92fb1d80235486d",
      prepare: prepareSst2,
    },
    emotion: {
      repository: "Neo-Zenith/text-message-sentiment-analyzer",
      commit: "231884675f13eaefbef464c939597996a326e0ea",
      credit: "Saravia et al. 2018",
      terms: "for education and research only",
      caution: "It holds explicit language.",
      rows: { train: 9025, test: 1003 },
      digest: "63c451492fcd6c0fed80526eae3afacc46eab1596994d71b58d4cebfc0e54ad8",
      prepare: prepareEmotion,
    },
    hate: {
      repository: "Vicomtech/hate-speech-dataset",
      commit: "b802137e8314c38a8d4faa965f9908d6c8e7a84d",
      credit: "de Gibert et al. 2018",
      terms: "CC BY-SA 3.0 ES, https://creativecommons.org/licenses/by-sa/3.0/es/",
      caution: "It holds offensive language from a white-supremacist forum.",
      rows: { train: 9632, test: 1071 },
      digest: "966e859bb949d5a83b6e11cd8ec1bd72a2afa05899ab21275a7a63c55bf6f0cc",
      prepare: prepareHate,
    },
    essays: {
      repository: "Rokeer/aes",
      commit: "687873b61be559a8cc0dbbd4b7ca41244e69b9bd",
      credit: "the Hewlett Foundation (ASAP-AES)",
      terms: NO_TERMS,
      caution:
        "As the paper's authors had it, label 1 is a raw score of 18 or more, which only two of the eight prompts can reach.",
      rows: { train: 11_678, test: 1298 },
      digest: "dd91fe948160ebc703f69f5436a04584543ebebe2604112be978d76fb4709e31",
      prepare: prepareEssays,
    },
    tweets: {
      repository: "laxmimerit/twitter-data",
      commit: "101ebe28367c65359a61b9f54ac446932cc401d9",
      credit: "Go et al. 2009 (inferred: the copy names no source)",
      terms: NO_TERMS,
      caution:
        "It holds explicit language. This sample of tweets differs from the one behind flipset's published figures " +
        "and from the paper's, so its results will differ from both.",
      rows: { train: 18_000, test: 1000 },
      prepare: prepareTweets,
    },
  }),
);
