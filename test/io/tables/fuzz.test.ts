import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { stringify } from "csv-stringify/sync";
import fc from "fast-check";
import { unzipSync, zipSync } from "fflate";
import { expect, test } from "vitest";
import { InputError } from "../../../src/base/errors.js";
import { readMatrix } from "../../../src/io/read-matrix.js";
import { readDelimited } from "../../../src/io/tables/delimited.js";
import { forEachInRow } from "../../../src/linalg/matrix.js";
import { cleanText, fixture, read, save } from "./files.js";

const runs = { seed: 3, numRuns: Number(process.env.FLIPSET_FUZZ_RUNS ?? 250) };
const pieces = [...",;|\t\"\n\r \\'{}[]:é😀a1", '""', "\r\n", "1,5", "word"];
const awkwardText = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 12 });

/** The bytes with a few of them overwritten, and sometimes cut short. */
function damage(bytes: Uint8Array): fc.Arbitrary<Uint8Array> {
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('",\n\0{]9')));
  const edits = fc.array(fc.tuple(fc.nat(bytes.length - 1), byte), { minLength: 1, maxLength: 4 });
  return fc.tuple(edits, fc.oneof(fc.constant(bytes.length), fc.nat(bytes.length))).map(([changes, length]) => {
    const copy = new Uint8Array(bytes);
    for (const [at, value] of changes) copy[at] = value;
    return copy.subarray(0, length);
  });
}

function unlessRefused(error: unknown): undefined {
  if (!(error instanceof InputError)) throw error;
}

test("whatever the texts hold, sniffing finds the table that was written", async () => {
  const file = fc.record({
    texts: fc.array(awkwardText, { minLength: 1, maxLength: 8 }),
    delimiter: fc.constantFrom(",", ";", "\t", "|"),
    lineEnd: fc.constantFrom("\n", "\r\n", "\r"),
    names: fc.constantFrom(["id", "text", "label"], ["key", "review", "stars"]),
  });
  const check = fc.asyncProperty(file, async ({ texts, delimiter, lineEnd, names }) => {
    const rows = texts.map((text, row) => [`r${row}`, text.replace(/\r\n?/g, "\n"), String(row % 2)]);
    const table = await read(stringify([names, ...rows], { delimiter, record_delimiter: lineEnd, quoted_match: /\n/ }));
    expect(table.map((row) => names.map((name) => row[name]))).toEqual(rows);
  });
  await fc.assert(check, runs);
});

test("quotes are taken for standard exactly where strict csv-parse accepts them", async () => {
  const check = fc.asyncProperty(fc.string({ unit: fc.constantFrom(...'"",,a\n'), maxLength: 14 }), async (text) => {
    const remarks = { notes: [], warnings: [] };
    const result = await readDelimited(Buffer.from(text), "t", ",", remarks).catch(unlessRefused);
    // A further note says that the file was not standard.
    if (!result || remarks.notes.length > 1) {
      expect(() => parse(text, { relax_column_count: true })).toThrow();
      return;
    }
    const records: string[][] = parse(text, { relax_column_count: true });
    expect(result.grid.records).toEqual(records.filter((cells) => cells.join("").trim() !== ""));
  });
  await fc.assert(check, { ...runs, numRuns: 4 * runs.numRuns });
});

test("a damaged table is read whole or refused, never crashed on", async () => {
  const json = JSON.stringify(parse(cleanText, { columns: true }));
  const texts = [cleanText, json, json.slice(1, -1).replaceAll("},", "}\n")].map((text) => damage(Buffer.from(text)));
  const check = fc.asyncProperty(fc.oneof(...texts, awkwardText, fc.uint8Array()), async (content) => {
    const table = await read(content).catch(unlessRefused);
    if (!table) return;
    expect(table.source?.lines.length).toBe(table.length);
    for (const row of table) expect(Object.keys(row).sort()).toEqual(table.source?.columns.toSorted());
  });
  await fc.assert(check, { ...runs, numRuns: 2 * runs.numRuns });
});

test("a damaged matrix is sound or refused, never crashed on", async () => {
  const archives = ["csr", "csc", "coo"].flatMap((format) => {
    const entries = unzipSync(readFileSync(fixture(`matrix-${format}.npz`)));
    return Object.keys(entries).map((name) =>
      damage(entries[name]).map((bytes) => zipSync({ ...entries, [name]: bytes }, { level: 0 })),
    );
  });
  const whole = ["matrix.npy", "matrix-half-fortran-big.npy", "matrix-csr.npz"].map((name) =>
    damage(readFileSync(fixture(name))),
  );
  const check = fc.asyncProperty(fc.oneof(fc.oneof(...archives), fc.oneof(...whole)), async (bytes) => {
    const matrix = await readMatrix(save(bytes)).catch(unlessRefused);
    if (!matrix) return;
    for (let row = 0; row < matrix.shape[0]; row++) {
      let previous = -1;
      forEachInRow(matrix, row, (column, value) => {
        expect(column > previous && column < matrix.shape[1] && Number.isFinite(value)).toBe(true);
        previous = column;
      });
    }
  });
  await fc.assert(check, { ...runs, numRuns: 2 * runs.numRuns });
});
