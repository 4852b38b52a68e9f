import { InputError } from "../base/errors.js";
import { type StoredCell, storedCell, type Table } from "../table/table.js";
import type { Arrays } from "./manifest.js";

/** Strings end to end in UTF-8, and each one's length in bytes. */
export interface PackedStrings {
  readonly bytes: Uint8Array;
  readonly lengths: Int32Array;
}

export type PackedCells = Pick<Arrays, "cells" | "cell_lengths" | "cell_types" | "original">;

/** A cell is saved as its text and its type's position here. */
const CELL_TYPES = ["string", "number", "boolean", "null"];

const NOT_ASCII = /[\u0080-\uffff]/;
const MOST_BYTES = 2 ** 32 - 1;
const BLOCK_BYTES = 1 << 16;
// Below this, a call into the encoder costs more than a loop.
const SHORT = 32;

export function packStrings(count: number, stringAt: (index: number) => string): PackedStrings {
  const encoder = new TextEncoder();
  const lengths = new Int32Array(count);
  let total = 0;
  for (let index = 0; index < count; index++) {
    const text = stringAt(index);
    lengths[index] = NOT_ASCII.test(text) ? encoder.encode(text).length : text.length;
    total += lengths[index];
  }
  if (total > MOST_BYTES) throw new InputError("too-large", "The table holds over 4 GB of text. Use fewer rows.");

  const bytes = new Uint8Array(total);
  for (let index = 0, start = 0; index < count; start += lengths[index++]) {
    const text = stringAt(index);
    if (text.length < SHORT && text.length === lengths[index]) {
      for (let at = 0; at < text.length; at++) bytes[start + at] = text.charCodeAt(at);
    } else encoder.encodeInto(text, bytes.subarray(start, start + lengths[index]));
  }
  return { bytes, lengths };
}

export function unpackStrings({ bytes, lengths }: PackedStrings): string[] {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const strings: string[] = [];
  for (let first = 0, start = 0; first < lengths.length; ) {
    let [last, size] = [first, 0];
    while (last < lengths.length && size < BLOCK_BYTES) size += lengths[last++];
    const block = bytes.subarray(start, start + size);
    const text = decoder.decode(block);
    // In ASCII a byte is a character, so one decoding serves the whole block.
    const isAscii = text.length === size;
    for (let at = 0; first < last; at += lengths[first++]) {
      const end = at + lengths[first];
      strings.push(isAscii ? text.slice(at, end) : decoder.decode(block.subarray(at, end)));
    }
    start += size;
  }
  return strings;
}

/** For a few strings among many. */
export function stringReader({ bytes, lengths }: PackedStrings): (index: number) => string {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const starts = new Uint32Array(lengths.length + 1);
  for (let index = 0; index < lengths.length; index++) starts[index + 1] = starts[index] + lengths[index];
  return (index) => decoder.decode(bytes.subarray(starts[index], starts[index + 1]));
}

/** Gives one row's cells by column. */
export function rowReader(packed: PackedCells, columns: readonly string[]): (row: number) => Map<string, StoredCell> {
  const rows = packed.cell_types.length / columns.length;
  const textAt = stringReader({ bytes: packed.cells, lengths: packed.cell_lengths });
  const cellAt = (index: number): StoredCell => typedCell(textAt(index), CELL_TYPES[packed.cell_types[index]]);
  return (row) => new Map(columns.map((column, at) => [column, cellAt(at * rows + row)]));
}

export function unpackCells(packed: PackedCells, columns: readonly string[]): Map<string, StoredCell[]> {
  const rows = packed.cell_types.length / columns.length;
  const unpacked = new Map<string, StoredCell[]>();
  let start = 0;
  columns.forEach((column, at) => {
    const lengths = packed.cell_lengths.subarray(at * rows, (at + 1) * rows);
    const texts = unpackStrings({ bytes: packed.cells.subarray(start), lengths });
    start = lengths.reduce((sum, length) => sum + length, start);
    const cells = texts.map((text, row) => typedCell(text, CELL_TYPES[packed.cell_types[at * rows + row]]));
    unpacked.set(column, cells);
  });
  return unpacked;
}

function typedCell(text: string, type: string): StoredCell {
  if (type === "string") return text;
  if (type === "number") return Number(text);
  return type === "boolean" ? text === "true" : null;
}

export function packCells(table: Table, columns: readonly string[]): PackedCells {
  const types = new Uint8Array(columns.length * table.length);
  const { bytes, lengths } = packStrings(types.length, (index) => {
    const cell = storedCell(table[index % table.length], columns[Math.floor(index / table.length)]);
    if (typeof cell === "string") return cell;
    types[index] = CELL_TYPES.indexOf(cell === null ? "null" : typeof cell);
    return String(cell ?? "");
  });
  return { cells: bytes, cell_lengths: lengths, cell_types: types, original: table.source?.original?.(table) };
}
