import * as fs from "node:fs";
import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { chunksOf, fileLines } from "../io/read-file.js";
import { withRoomFor, writeFileAtomically } from "../io/write-file.js";
import type { FlipRecord } from "../record/record.js";
import { type AuditPlan, checkFinishedCsv, type Kept, keptRecords } from "./resume.js";

export interface ResultsOptions {
  resume?: boolean;
  /** Called with each record that is kept from an earlier run. */
  onKept: (record: FlipRecord) => void;
}

/** Where an audit's records go, in order. */
export interface Results {
  /** The records written so far, kept ones included. */
  readonly count: number;
  /** The file that holds them until the audit is whole. A pipe or a device has none. */
  readonly journal: string | undefined;
  readonly warnings: readonly string[];
  append(record: FlipRecord): void;
  /** Puts the whole results in their place. */
  finish(): Promise<void>;
  /** Leaves an unfinished audit for a later run. Safe to call after `finish`. */
  close(): void;
}

const NOTHING_KEPT: Kept = { count: 0, bytes: 0, warnings: [] };

export const journalPathOf = (path: string) => `${withRoomFor(path, ".partial")}.partial`;
const isCsv = (path: string) => path.toLowerCase().endsWith(".csv");
const lineOf = (record: FlipRecord) => Buffer.from(`${JSON.stringify(record)}\n`);
const statOf = (path: string) => fs.statSync(path, { throwIfNoEntry: false });

function writeFailure(path: string, cause: unknown): Error {
  const { code = "", message } = cause as NodeJS.ErrnoException;
  const reason = ["ENOSPC", "EDQUOT", "EFBIG"].includes(code) ? "there is no room left on the disk" : message;
  return new Error(`Cannot write ${path}: ${reason}.`, { cause });
}

function* recordsIn(path: string): Generator<FlipRecord> {
  for (const line of fileLines(path)) yield JSON.parse(line.toString());
}

/**
 * Records are appended to RESULTS.partial as JSON Lines, each handed to the system before the next is taken.
 * However the process ends, that file is whole records and at most one torn one, which the next run cuts off.
 */
class JournalledResults implements Results {
  readonly journal: string;
  readonly warnings: readonly string[];
  count: number;
  #bytes: number;
  #file: number | undefined;
  readonly #path: string;

  constructor(path: string, kept: Kept) {
    this.#path = path;
    this.journal = journalPathOf(path);
    this.warnings = kept.warnings;
    this.count = kept.count;
    this.#bytes = kept.bytes;
    // Results that their owner made private stay private.
    this.#file = fs.openSync(this.journal, fs.constants.O_WRONLY | fs.constants.O_CREAT, statOf(path)?.mode);
    fs.ftruncateSync(this.#file, kept.bytes);
  }

  #release(): void {
    if (this.#file !== undefined) fs.closeSync(this.#file);
    this.#file = undefined;
  }

  #ownFile(): number {
    if (this.#file !== undefined) {
      const { size, nlink } = fs.fstatSync(this.#file);
      if (size === this.#bytes && nlink > 0) return this.#file;
      this.#release();
    }
    throw new Error(`Something else has changed ${this.journal}. Is another audit writing to it?`);
  }

  append(record: FlipRecord): void {
    const file = this.#ownFile();
    const line = lineOf(record);
    try {
      for (let at = 0; at < line.length; ) at += fs.writeSync(file, line, at, line.length - at, this.#bytes + at);
    } catch (error) {
      fs.ftruncateSync(file, this.#bytes);
      throw writeFailure(this.journal, error);
    }
    this.#bytes += line.length;
    this.count++;
  }

  async finish(): Promise<void> {
    const file = this.#ownFile();
    fs.fsyncSync(file);
    this.#release();
    if (isCsv(this.#path)) {
      const { csvLines } = await import("./csv.js");
      await writeFileAtomically(this.#path, csvLines(recordsIn(this.journal)));
    } else if (fs.lstatSync(this.#path, { throwIfNoEntry: false })?.isSymbolicLink()) {
      // The link may lead to another disk, and must stay a link.
      await writeFileAtomically(this.#path, chunksOf(this.journal));
    } else {
      fs.renameSync(this.journal, this.#path);
      return;
    }
    fs.rmSync(this.journal, { force: true });
  }

  close(): void {
    if (this.#file === undefined) return;
    this.#release();
    if (this.#bytes === 0) fs.rmSync(this.journal, { force: true });
  }
}

/** For a pipe or a device, such as /dev/null, which has nothing to keep and must never be renamed over. */
function streamedResults(path: string): Results {
  const records: FlipRecord[] = [];
  return {
    get count() {
      return records.length;
    },
    journal: undefined,
    warnings: [],
    append: (record) => void records.push(record),
    async finish() {
      const lines = isCsv(path) ? (await import("./csv.js")).csvLines(records) : records.map(lineOf);
      await writeFileAtomically(path, lines);
    },
    close() {},
  };
}

async function earlierWork(path: string, plan: AuditPlan, { onKept }: ResultsOptions): Promise<Kept> {
  const journal = journalPathOf(path);
  if (statOf(journal)) return keptRecords(journal, plan, onKept);
  if (!statOf(path)) return NOTHING_KEPT;
  if (isCsv(path)) {
    await checkFinishedCsv(path, plan);
    return { ...NOTHING_KEPT, warnings: [`${path} has no unfinished audit beside it, so this one starts again.`] };
  }
  // A finished audit can be carried further, as after --limit. It stays as it is until the longer one is whole.
  const kept = keptRecords(path, plan, onKept);
  await writeFileAtomically(journal, chunksOf(path));
  return kept;
}

export async function openResults(path: string, plan: AuditPlan, options: ResultsOptions): Promise<Results> {
  if (statOf(path)?.isFile() === false) return streamedResults(path);
  if (options.resume) return new JournalledResults(path, await earlierWork(path, plan, options));
  if (statOf(journalPathOf(path))?.size) {
    const message = `${journalPathOf(path)} holds an unfinished audit. Add ${option("resume")} to finish it, or delete it to start again.`;
    throw new InputError("cannot-resume", message);
  }
  return new JournalledResults(path, NOTHING_KEPT);
}
