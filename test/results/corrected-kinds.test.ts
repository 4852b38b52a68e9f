// Each kind of file is written twice by its own writer: as given, and from the rows as they should end up.

import { stringify } from "csv-stringify/sync";
import fc from "fast-check";
import { zipSync } from "fflate";
import { parquetReadObjects } from "hyparquet";
import { parquetWriteBuffer } from "hyparquet-writer";
import iconv from "iconv-lite";
import { readSheet } from "read-excel-file/universal";
import { expect, test } from "vitest";
import writeWorkbook from "write-excel-file/universal";
import { fit } from "../../src/api/fit.js";
import { modelFromBytes, modelToBytes } from "../../src/io/model-file.js";
import { tableFromBytes } from "../../src/io/read-table.js";
import { changesOf } from "../../src/query/changes.js";
import { correctedTable } from "../../src/results/corrected-table.js";

const LABELS = ["bad", "good, very", "so-so"];
const HEADER = ["id", "text", "label"];
const pieces = [...",;\t\"\n \\'{}[]:é€=", "\r\n", "NaN", "word"];

const cells = (rows) => rows.map(({ id, text, label }) => [id, text, label]);
const csv = (rows, options = {}) => stringify([HEADER, ...cells(rows)], { quoted_match: /[\r\n]/, ...options });
const nested = ({ at, id, text, label }) => ({
  id,
  text,
  meta: { label: [label], tags: ["a"] },
  ...(at % 2 && { odd: 1 }),
});
const plain = ({ id, text, label }) => ({ id, text, label });
const keyed = (rows, pick) => Object.fromEntries(rows.map((row) => [row.at, pick(row)]));
const byColumn = (pack) => JSON.stringify(Object.fromEntries(HEADER.map((name) => [name, pack(name)])));
/** With numbers that only Python's JSON has. */
const pythonLine = (row) =>
  `${JSON.stringify(plain(row)).slice(0, -1)}, "big": 1234567890123456789${row.at}, "f": 1.0, "g": NaN}\r\n`;

const KINDS = [
  { name: "plain.csv", write: csv },
  { name: "tabs.tsv", write: (rows) => csv(rows, { delimiter: "\t", record_delimiter: "\r" }) },
  { name: "excel.csv", write: (rows) => `\ufeffsep=;\r\n${csv(rows, { delimiter: ";", record_delimiter: "\r\n" })}` },
  { name: "padded.csv", write: (rows) => csv(rows, { delimiter: ", ", quoted: true }) },
  { name: "titled.csv", write: (rows) => `Survey\n\n${csv(rows, { quoted: true })}\nSource: us` },
  { name: "fenced.txt", write: (rows) => `\`\`\`csv\n${csv(rows)}\`\`\`\n` },
  {
    name: "r.csv",
    write: (rows) => stringify([HEADER, ...rows.map((row) => [row.at + 1, ...cells([row])[0]])], { quoted: true }),
  },
  {
    name: "twice.csv",
    write: (rows) =>
      stringify(
        [HEADER, ...cells(rows)].map((row) => [row[2], "", ...row]),
        { quoted: true },
      ),
  },
  { name: "western.csv", write: (rows) => iconv.encode(csv(rows), "cp1252"), read: { encoding: "cp1252" } },
  { name: "wide.txt", write: (rows) => iconv.encode(csv(rows), "utf-16be", { addBOM: true }) },
  { name: "packed.csv.zip", write: csv, pack: (bytes) => Buffer.from(zipSync({ "rows.csv": bytes })) },
  { name: "python.jsonl", write: (rows) => rows.map(pythonLine).join("") },
  {
    name: "lists.jsonl",
    write: (rows) => [HEADER, [], ...cells(rows)].map((row) => `${JSON.stringify(row)}\n`).join(""),
  },
  { name: "nested.json", write: (rows) => JSON.stringify([{}, ...rows.map(nested)], null, 2), label: "meta.label" },
  { name: "lists.json", write: (rows) => JSON.stringify([HEADER, ...cells(rows)]) },
  {
    name: "splits.json",
    write: (rows) => JSON.stringify({ test: [{ id: 1 }], train: rows.map(plain), v: 3 }, null, 1),
    read: { sheet: "train" },
  },
  { name: "columns.json", write: (rows) => byColumn((name) => rows.map((row) => row[name])) },
  { name: "pandas.json", write: (rows) => byColumn((name) => keyed(rows, (row) => row[name])) },
  { name: "index.json", write: (rows) => JSON.stringify(keyed(rows, nested)), label: "meta.label" },
  {
    name: "split.json",
    write: (rows) => JSON.stringify({ columns: HEADER, index: rows.map(({ at }) => at), data: cells(rows) }),
  },
  {
    name: "table.json",
    write: (rows) =>
      JSON.stringify({
        schema: { primaryKey: ["index"], pandas_version: "1.4.0" },
        data: rows.map((row) => ({ index: row.at, ...plain(row) })),
      }),
  },
  {
    name: "book.xlsx",
    async write(rows) {
      const typed = rows.map((row) => [
        ...cells([row])[0],
        row.at / 3,
        new Date(1.7e12 + row.at * 1234_000),
        row.at > 2,
      ]);
      const data = [["Survey"], [], [...HEADER, "third", "seen", "late"], ...typed];
      return (await writeWorkbook(data, { dateFormat: "yyyy-mm-dd hh:mm" }).toBlob()).arrayBuffer();
    },
    valuesOf: (bytes) => readSheet(new Blob([bytes]), { trim: false }),
    warnings: 1,
  },
  {
    name: "frame.parquet",
    write: (rows) =>
      parquetWriteBuffer({
        columnData: [
          ...HEADER.map((name) => ({ name, data: rows.map((row) => row[name]) })),
          { name: "big", data: rows.map(({ at }) => 2n ** 62n + BigInt(at)) },
        ],
      }),
    valuesOf: (bytes) => parquetReadObjects({ file: new Uint8Array(bytes).buffer }),
  },
];

const drawn = fc.record({
  text: fc.string({ unit: fc.constantFrom(...pieces), maxLength: 6 }),
  fate: fc.constantFrom("keep", "remove", "relabel"),
});

test.each(KINDS)("in $name only the chosen rows differ, and fitting it gives their model", async (kind) => {
  const {
    name,
    write,
    read = {},
    label,
    pack = (bytes) => bytes,
    valuesOf = (bytes) => bytes.toString("latin1"),
  } = kind;
  const fitted = async (bytes) => fit(await tableFromBytes(bytes, name, read), { label });
  const property = fc.asyncProperty(fc.array(drawn, { minLength: 4, maxLength: 8 }), fc.nat(), async (draws, shift) => {
    // One row of each label is kept, wherever it falls.
    const rows = draws.map(({ text, fate }, at) => {
      const turn = (at + shift) % draws.length;
      return {
        at,
        id: `r${at}`,
        text: `some ${text} w${at}`,
        label: LABELS[turn % 3],
        to: LABELS[(turn + 1) % 3],
        fate: turn < 3 ? "keep" : fate,
      };
    });
    const model = await modelFromBytes(modelToBytes(await fitted(pack(Buffer.from(await write(rows))))), "m");
    const chosen = (fate) => rows.filter((row) => row.fate === fate);
    const changes = changesOf(model, {
      remove: chosen("remove").map(({ id }) => id),
      relabel: chosen("relabel").map(({ id, to }) => `${id}=${to}`),
    });
    const { bytes, warnings } = await correctedTable(model, {
      rows: changes.map(({ row }) => row),
      action: "mixed",
      changes,
    });

    const after = rows.flatMap((row) => ({ keep: [row], relabel: [{ ...row, label: row.to }], remove: [] })[row.fate]);
    const expected = Buffer.from(await write(after));
    expect(await valuesOf(bytes)).toEqual(await valuesOf(expected));
    expect(warnings).toHaveLength(kind.warnings ?? 0);
    expect((await fitted(bytes)).hash).toBe((await fitted(expected)).hash);
  });
  await fc.assert(property, { seed: 21, numRuns: Number(process.env.FLIPSET_FUZZ_RUNS ?? 10) });
});
