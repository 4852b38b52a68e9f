import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { InputError } from "../../../src/base/errors.js";
import { loadVectors, reopenEmbedder } from "../../../src/io/encoders/load.js";
import { readVectors, VECTOR_LIMITS } from "../../../src/io/encoders/read-vectors.js";
import { numberAt } from "../../../src/io/encoders/vector-lines.js";
import { temporaryFolder } from "../../cli/run.js";

const folder = temporaryFolder();
const GLOVE = "good 1 -0.5 0.25\n__proto__ 0 2 4\ncafé 3 0.001 0\n1990 5 6 7\n";
let files = 0;

function saved(content: string | Uint8Array): string {
  const path = join(folder, `${files++}.vec`);
  writeFileSync(path, content);
  return path;
}

test("words get their numbers", async () => {
  const { table, notes } = await readVectors(saved(GLOVE));
  expect(table.vectorOf("good")).toEqual(Float32Array.of(1, -0.5, 0.25));
  expect(table.vectorOf("__proto__")).toEqual(Float32Array.of(0, 2, 4));
  expect(table.vectorOf("1990")).toEqual(Float32Array.of(5, 6, 7));
  expect([table.vectorOf("constructor"), notes]).toEqual([undefined, []]);
});

test.each([
  ["word2vec's header", `4 3\n${GLOVE}`],
  ["fastText's trailing spaces", `4 3\n${GLOVE.replaceAll("\n", " \n")}`],
  ["gzip", gzipSync(GLOVE)],
  ["a byte-order mark and CRLF", `\ufeff4 3\r\n${GLOVE.replaceAll("\n", "\r\n")}\r\n`],
  ["tabs and no last line end", GLOVE.replaceAll(" ", "\t").trimEnd()],
  ["exponents and signs", GLOVE.replace("0.001", "1E-3").replace("0.25", "+.25")],
  ["decomposed accents", GLOVE.normalize("NFD")],
])("a file with %s equals the plain one", async (_, content) => {
  expect((await readVectors(saved(content))).fingerprint).toBe((await readVectors(saved(GLOVE))).fingerprint);
});

test("a word may hold spaces; repeated and unusable words are counted", async () => {
  const { table, notes } = await readVectors(saved(Buffer.from("a 1 2\n. . . 3 4\na 5 6\n\xc3 7 8\n 9 9\n", "latin1")));
  expect([table.vectorOf("a"), table.vectorOf(". . .")]).toEqual([Float32Array.of(1, 2), Float32Array.of(3, 4)]);
  expect(notes).toEqual([expect.stringContaining("1 repeated word"), expect.stringContaining("2 vectors")]);
});

test("a file of many chunks and pages is read whole", async () => {
  const lines = Array.from({ length: 3000 }, (_, row) => `wörd${row}${` ${row}.5`.repeat(100)}\n`);
  const { table } = await readVectors(saved(gzipSync(lines.join(""))));
  expect(lines.every((_, row) => table.vectorOf(`wörd${row}`)?.every((value) => value === row + 0.5))).toBe(true);
});

test.each([
  ["a short line", "a 1 2\nb 1\n", /line 2: expected 2 numbers after the word, found 1/],
  ["a long line", "a 1 2\n\nb 1 2 3\n", /line 3: expected 2 numbers after the word, found 3/],
  ["a missing word", "a 1 2\n1 2\n", /line 2: expected 2 numbers/],
  ["NaN", "a 1 2\nb nan 2\n", /line 2: "nan" is not a finite number/],
  ["NaN in the first line", "a nan 2\nb 1 2\n", /line 2: expected 1 number/],
  ["an overflow", "a 1 2\nb 1e39 2\n", /"1e39" is not a finite number/],
  ["a decimal comma", "a 1 2\nb 0,5 2\n", /"0,5" is not a finite number/],
  ["a table", "id,text,label\n", /line 1: found no vector/],
  ["too few words", `5 3\n${GLOVE}`, /announces 5 words but holds 4/],
  ["nothing", "", /holds no word vectors/],
  [
    "a binary model",
    Buffer.concat([Buffer.from("1 2\na "), Buffer.from(Float32Array.of(1, 2).buffer)]),
    /binary model/,
  ],
  ["a zip", "PK\x03\x04\0\0", /zip archive/],
  ["a cut gzip", gzipSync(GLOVE).subarray(0, -12), /unfinished gzip/],
])("%s is refused with the cause", async (_, content, message) => {
  await expect(readVectors(saved(content))).rejects.toMatchObject({
    code: "unreadable-file",
    message: expect.stringMatching(message),
  });
});

test("a missing file and a folder are told apart", async () => {
  await expect(readVectors(join(folder, "none"))).rejects.toMatchObject({ code: "file-not-found" });
  await expect(readVectors(folder)).rejects.toThrow("is a folder");
});

test.each([{ words: 3 }, { dimensions: 2 }, { numbers: 11 }, { lineBytes: 15 }, { unpackedBytes: 50 }])(
  "the limit %o holds",
  async (limit) => {
    const reading = readVectors(saved(gzipSync(GLOVE)), { ...VECTOR_LIMITS, ...limit });
    await expect(reading).rejects.toMatchObject({ code: "too-large" });
  },
);

test("a header past the limits is refused before any word is read", async () => {
  await expect(readVectors(saved("999999999999 300\nbroken"))).rejects.toMatchObject({ code: "too-large" });
});

test("numbers are parsed exactly as JavaScript parses them", () => {
  const written = fc.oneof(
    fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
    fc.stringMatching(/^[-+.e\d]{1,18}$/),
    fc.stringMatching(/^-?\d{1,3}\.\d{1,15}$/),
  );
  const property = fc.property(written, (text) => Object.is(numberAt(Buffer.from(text), 0, text.length), Number(text)));
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("a mangled file gives finite vectors or an InputError, and nothing else", async () => {
  const originals = [GLOVE, `4 3\n${GLOVE}`, gzipSync(GLOVE)].map((content) => [...Buffer.from(content)]);
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from(" \n\r\t-.e09")));
  const splices = fc.array(fc.tuple(fc.nat(70), fc.nat(3), fc.array(byte, { maxLength: 3 })), { maxLength: 4 });
  const seen = new Set<string>();
  const property = fc.asyncProperty(fc.constantFrom(...originals), splices, async (original, edits) => {
    const bytes = edits.reduce((all, [at, drop, added]) => all.toSpliced(at, drop, ...added), original);
    const embedder = await loadVectors(saved(Uint8Array.from(bytes))).catch((error) => {
      expect(error).toBeInstanceOf(InputError);
    });
    seen.add(embedder ? "read" : "refused");
    if (embedder) expect((await embedder.embed(["good café 1990"])).features.data.every(Number.isFinite)).toBe(true);
  });
  await fc.assert(property, { seed: 2, numRuns: 400 });
  expect(seen.size).toBe(2);
});

test("a saved recipe finds its file again, or a copy, and refuses other content", async () => {
  const path = saved(GLOVE);
  const original = await loadVectors(path);
  const expected = await original.embed(["good café"]);
  const recipe = JSON.parse(JSON.stringify(original.recipe));
  const reopened = reopenEmbedder(recipe);
  renameSync(path, `${path}.moved`);
  await expect(reopened.embed(["good"])).rejects.toThrow(/was not found.*`vectors`/);
  expect(await reopenEmbedder(recipe, saved(gzipSync(GLOVE))).embed(["good café"])).toEqual(expected);
  await expect(reopenEmbedder(recipe, saved(GLOVE.replace("7", "8"))).embed(["good"])).rejects.toThrow("differs");
  renameSync(`${path}.moved`, path);
  expect(await reopened.embed(["good café"])).toEqual(expected);
});
