// What users stored with release 36f3f04. If these fail, mend the code, not the fixtures.
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { verify } from "../src/index.js";
import { readRecords } from "../src/io/read-records.js";
import { loadModel, readTable } from "../src/node.js";
import { reasonOf } from "../web/lib/marks.js";
import { reviewFromFile } from "../web/lib/review.js";
import { readJsonLines } from "./cli/example.js";
import { run, temporaryFolder } from "./cli/run.js";
import { bayes } from "./verify/bayes.js";

const fixture = (name: string) => fileURLToPath(new URL(`fixtures/release-36f3f04/${name}`, import.meta.url));
const scratch = temporaryFolder();

test.each([
  ["softmax.flipset", "softmax.jsonl", 2, {}],
  ["softmax.flipset", "repair.json", 1, {}],
  ["trainer.flipset", "trainer.jsonl", 1, { trainer: bayes("probabilities") }],
  ["grouped.flipset", "grouped.jsonl", 2, { prove: true }],
])("%s opens, and confirms %s", async (model, results, confirmed, options) => {
  const { records } = await readRecords(fixture(results));
  const found = await verify(await loadModel(fixture(model)), records, options);
  expect(found).toMatchObject({ ok: true, confirmed, warnings: [] });
});

test("a regression's model file opens, and confirms its records", async () => {
  const [model, results] = ["flipset", "jsonl"].map((ending) => fixture(`../model-file/format-3.${ending}`));
  const found = await verify(await loadModel(model), (await readRecords(results)).records);
  expect(found).toMatchObject({ ok: true, confirmed: 2, warnings: [] });
});

test("the records of statistics are still confirmed", async () => {
  const { records } = await readRecords(fixture("../shift-format-2.jsonl"));
  const on = await readTable(fixture("test.csv"));
  expect(
    await verify(await loadModel(fixture("softmax.flipset")), records.slice(0, 2), { on, test: on }),
  ).toMatchObject({ confirmed: 2 });
  expect(await verify(await loadModel(fixture("../model-file/format-3.flipset")), records[2])).toMatchObject({
    confirmed: 1,
  });
});

test("a partial audit is finished, with its records kept", async () => {
  const output = join(scratch, "audit.jsonl");
  copyFileSync(fixture("audit.jsonl.partial"), `${output}.partial`);
  await run(["audit", fixture("softmax.flipset"), fixture("test.csv"), "-o", output, "--resume", "--jobs", "1"]);
  const kept = readFileSync(fixture("audit.jsonl.partial"), "utf8").split("\n").slice(0, 2);
  expect(readFileSync(output, "utf8").split("\n").slice(0, 2)).toEqual(kept);
  const model = await loadModel(fixture("softmax.flipset"));
  expect(await verify(model, readJsonLines(output))).toMatchObject({ confirmed: 4 });
});

test("a review file keeps its marks, new labels and reasons", async () => {
  const { hash } = await loadModel(fixture("softmax.flipset"));
  const { marks } = reviewFromFile(readFileSync(fixture("review.json"), "utf8"), "review.json", hash);
  expect(marks.map((mark) => [mark.id, mark.choice, mark.to, reasonOf(mark)])).toEqual([
    ["t1", "relabel", "delivery", "It is about a parcel"],
    ["t4", "remove", undefined, "A duplicate"],
    ["t7", "protect", undefined, ""],
  ]);
});
