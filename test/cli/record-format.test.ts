import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { readJsonLines } from "./example.js";
import { run, temporaryFolder } from "./run.js";

// Written by the first release. If these fail, users' saved records have broken: mend the code, not the files.
const fixture = (name: string) => fileURLToPath(new URL(`../fixtures/record-format-1/${name}`, import.meta.url));
const records = readJsonLines(fixture("records.jsonl"));
const cwd = temporaryFolder();

test("records of format 1 are still confirmed, also with a field that a later release added", async () => {
  await run(["fit", fixture("train.csv"), "-o", "model.flipset"], { cwd });
  const lines = [...records, { ...records[0], addedLater: { anything: 1 } }].map((record) => JSON.stringify(record));
  writeFileSync(join(cwd, "records.jsonl"), lines.join("\n"));
  const { stdout } = await run(["verify", "model.flipset", "records.jsonl", "--json"], { cwd });
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, confirmed: lines.length });
});

test("a new record still has every field of format 1, with the same type", async () => {
  await run(["fit", fixture("train.csv"), "-o", "again.flipset"], { cwd });
  const [old] = records;
  const { stdout } = await run(["explain", "again.flipset", old.query.text ?? "", "--evidence", "1", "--json"], {
    cwd,
  });
  const shapeOf = (value: unknown): unknown => {
    if (Array.isArray(value)) return [shapeOf(value[0])];
    if (typeof value !== "object" || value === null) return typeof value;
    return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, shapeOf(inner)]));
  };
  expect(shapeOf(JSON.parse(stdout))).toMatchObject(shapeOf(old) as object);
});
