import type { Body } from "./grid.js";

/** Changes to a file, by its table's rows from 0. A row of totals counts as the row after the last. */
export interface Edits {
  readonly removed: ReadonlySet<number>;
  /** For each changed row, the row whose cell it takes. A copy keeps the file's own type, spelling and quotes. */
  readonly copies: ReadonlyMap<number, number>;
  /** The columns to copy in, by their positions in the file. */
  readonly columns: readonly number[];
}

/** Gives a file with the edits made, and adds a warning for whatever it cannot keep. */
export type Editor = (edits: Edits, warnings: string[]) => Promise<Buffer>;

/** Bytes to cut, and any to put in their place. */
export interface Splice {
  readonly start: number;
  readonly end: number;
  readonly insert?: Buffer;
}

export function lineOf({ lines, totals }: Body, row: number): number {
  return lines[row] ?? totals?.line;
}

/** The splices must not overlap. */
export function spliced(bytes: Buffer, splices: readonly Splice[]): Buffer {
  const pieces: Buffer[] = [];
  let at = 0;
  for (const { start, end, insert = Buffer.of() } of splices.toSorted((a, b) => a.start - b.start)) {
    pieces.push(bytes.subarray(at, start), insert);
    at = end;
  }
  return Buffer.concat([...pieces, bytes.subarray(at)]);
}
