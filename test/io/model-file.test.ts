import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { unzipSync, zipSync } from "fflate";
import { afterAll, expect, test, vi } from "vitest";
import { fit } from "../../src/api/fit.js";
import { InputError } from "../../src/base/errors.js";
import type { FitOptions } from "../../src/fit/options.js";
import { loadModel, modelFromBytes, modelToBytes, saveModel } from "../../src/io/model-file.js";
import { checkManifest } from "../../src/io/model-file-checks.js";
import { type Arrays, type Manifest, withHashes } from "../../src/model/manifest.js";
import { Model } from "../../src/model/model.js";
import { packStrings, stringReader, unpackStrings } from "../../src/model/packed-cells.js";
import { prepareQuery } from "../../src/query/queries.js";
import { probabilities } from "../../src/solver/problem.js";
import { expectClose, expectRefusal } from "../features/sklearn.js";

const rows = [
  { id: "007", text: "Crème brûlée 😀", age: 31, seen: "2024-01-31", member: true, w: 1, label: "yes" },
  { id: "b", text: "\uFEFFcold soup\n", age: null, seen: "2024-03-01", member: false, w: 2, label: "no" },
  { id: "ç", text: "soup, then crème", age: 58.5, seen: "2023-12-24", member: true, w: 0.5, label: "no" },
];
const options: FitOptions = { features: "table", weight: "w", classWeight: "balanced", l2: 0.5, threshold: 0.4 };
const model = await fit(rows, options);
const bytes = modelToBytes(model);
const folder = mkdtempSync(join(tmpdir(), "flipset-"));
afterAll(() => rmSync(folder, { recursive: true }));

function expectSame(loaded: Model, original: Model): void {
  expect([loaded.manifest, loaded.arrays]).toEqual([original.manifest, original.arrays]);
  expect([loaded.manifest, loaded.arrays]).toEqual([original.manifest, original.arrays]);
}

function rezipped(change: (entries: Record<string, Uint8Array>) => void): Uint8Array {
  const entries = unzipSync(bytes);
  change(entries);
  return zipSync(entries);
}

function withManifest(from: string, to: string): Uint8Array {
  return rezipped((entries) => {
    entries["manifest.json"] = Buffer.from(Buffer.from(entries["manifest.json"]).toString().replace(from, to));
  });
}

test.each<FitOptions>([
  options,
  {},
  { features: "tfidf", ngrams: 2 },
  { matrix: { shape: [3, 1], data: [0.1, 2, 3] } },
])("a model fitted with %j comes back whole", async (given) => {
  const [original, path] = [await fit(rows, given), join(folder, "model.flipset")];
  await saveModel(original, path);
  const loaded = await loadModel(path);
  expectSame(loaded, original);
  expect([...loaded.columns]).toEqual(
    Object.keys(rows[0]).map((name, at) => [name, rows.map((row) => Object.values(row)[at])]),
  );
  expect(modelToBytes(loaded).equals(readFileSync(path))).toBe(true);
});

test("a file of format 1 still loads, answers, and has the hash that fitting gives today", async () => {
  const old = await loadModel(fileURLToPath(new URL("../fixtures/model-file/format-1.flipset", import.meta.url)));
  expect(old.hash).toBe(model.hash);
  const answer = async (one: Model) => probabilities((await prepareQuery(one, rows[2])).features, one.coefficients);
  expectClose(await answer(old), await answer(model), 1e-9);
});

test("arrays are used where they lie", async () => {
  const own = new Uint8Array(bytes);
  expect((await modelFromBytes(own, "m")).problem.features.data.buffer).toBe(own.buffer);
});

test("the hash is the content's, whatever the zip and whoever computes it", async () => {
  expectSame(
    await modelFromBytes(
      rezipped(() => {}),
      "m",
    ),
    model,
  );
  vi.stubGlobal("crypto", undefined);
  const withoutWebCrypto = await fit(rows, options).finally(vi.unstubAllGlobals);
  expect(withoutWebCrypto.hash).toBe(model.hash);
});

test.each(Object.keys(unzipSync(bytes)))("a change to %s, or its loss, is refused", async (name) => {
  const changed = rezipped((entries) => {
    entries[name][entries[name].length - 1] ^= 1;
  });
  await expectRefusal(modelFromBytes(changed, "m.flipset"), "damaged-model", /^m\.flipset is damaged/);
  await expectRefusal(
    modelFromBytes(
      rezipped((entries) => delete entries[name]),
      "m",
    ),
    "damaged-model",
    /damaged/,
  );
});

test("changed settings, a newer format, other files and stray options are refused by name", async () => {
  await expectRefusal(modelFromBytes(withManifest('"l2":0.5', '"l2":5'), "m"), "damaged-model", /match its hash/);
  await expectRefusal(
    modelFromBytes(withManifest('"format":1', '"format":4'), "m"),
    "newer-format",
    /m has .* 4.*Upgrade/,
  );
  await expectRefusal(modelFromBytes(Buffer.from("id,text,label"), "t.csv"), "damaged-model", /t\.csv .* not a zip/);
  await expectRefusal(loadModel(join(folder, "absent")), "file-not-found", /absent/);
  await expectRefusal(loadModel(folder), "unreadable-file", /folder/);
  await expectRefusal(loadModel(folder, { vector: "v" } as object), "bad-option", /"vector"/);
  await expectRefusal(modelFromBytes(bytes, "m", { vectors: "v" }), "bad-option", /no use/);
});

test.each<[Partial<Manifest>, Partial<Arrays>, RegExp]>([
  [{}, { indices: model.arrays.indices?.map((column) => column + 1) }, /sparse matrix/],
  [{}, { indptr: model.arrays.indptr?.toReversed() }, /sparse matrix/],
  [{}, { coefficients: model.arrays.coefficients.with(0, Number.NaN) }, /NaN/],
  [{}, { data: Float32Array.from(model.arrays.data).with(1, Number.NEGATIVE_INFINITY) }, /infinity/],
  [{}, { labels: Uint8Array.of(1, 1, 1) }, /classes is empty/],
  [{}, { weights: Float64Array.of(1, -1, 1) }, /out of range/],
  [{}, { id_lengths: Int32Array.of(9, 9, 9) }, /ids/],
  [{ recipe: { kind: "table", columns: [] } }, {}, /recipe/],
  [{ roles: { label: "absent" } }, {}, /columns/],
  [{ settings: { ...model.manifest.settings, l2: -1 } }, {}, /"settings"/],
])("nonsense is refused even under matching hashes (%#)", async (fields, changed, message) => {
  const [description, arrays] = [
    { ...model.manifest, ...fields },
    { ...model.arrays, ...changed },
  ];
  const nonsense = Model.of(await withHashes(description, arrays), arrays);
  await expectRefusal(modelFromBytes(modelToBytes(nonsense), "m"), "damaged-model", message);
});

test.each([{ kind: "other" }, { dimensions: 0.5 }, { fingerprint: "../x" }, { pooling: "max" }, { revision: "../x" }])(
  "an encoder's recipe with %o is damaged",
  (change) => {
    const fingerprint = `sha256:${"0".repeat(64)}`;
    const recipe = { kind: "transformer", source: "a/b", fingerprint, dimensions: 2, pooling: "mean", maxTokens: 8 };
    const manifest = { ...model.manifest, shape: [3, 2], roles: { label: "label", text: "text" }, recipe };
    expect(checkManifest(manifest)).toBe(manifest);
    expect(() => checkManifest({ ...manifest, recipe: { ...recipe, ...change } })).toThrow('no valid "recipe"');
  },
);

test("fuzz: a damaged file is refused, unless its content is untouched", async () => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
  const entry = fc.option(fc.constantFrom(...Object.keys(unzipSync(bytes))), { freq: 2 });
  const property = fc.asyncProperty(
    edits,
    entry,
    fc.option(fc.nat(bytes.length), { freq: 2 }),
    async (changes, name, cut) => {
      const damage = (whole: Uint8Array) => {
        const copy = new Uint8Array(whole);
        for (const [at, value] of changes) copy[at % copy.length] = value;
        return copy.subarray(0, cut ?? undefined);
      };
      // Zipping again mends the CRC, so that the damage reaches the checks behind it.
      const damaged =
        name === null
          ? damage(bytes)
          : rezipped((entries) => Object.assign(entries, { [name]: damage(entries[name]) }));
      const outcome = await modelFromBytes(damaged, "m").catch((error: Error) => error);
      if (outcome instanceof Error) expect(outcome).toBeInstanceOf(InputError);
      else expectSame(outcome, model);
    },
  );
  await fc.assert(property, { seed: 1, unbiased: true, numRuns: 600 });
});

test("any strings survive packing", () => {
  const strings = fc.array(fc.oneof(fc.string({ unit: "binary" }), fc.string(), fc.constant("long ".repeat(9000))));
  const survives = (given: string[]) => {
    const packed = packStrings(given.length, (at) => given[at]);
    expect(unpackStrings(packed)).toEqual(given);
    expect([...given.keys()].map(stringReader(packed))).toEqual(given);
  };
  fc.assert(fc.property(strings, survives), { seed: 1 });
});
