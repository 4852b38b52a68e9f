import { existsSync, lstatSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { describe, expect, test } from "vitest";
import type { FlipRecord } from "../../src/record/record.js";
import { openResults } from "../../src/results/results.js";
import type { AuditPlan } from "../../src/results/resume.js";
import { temporaryFolder } from "../cli/run.js";

const folder = temporaryFolder();
let files = 0;
const newPath = (extension: string) => join(folder, `${files++}.${extension}`);

const plan: AuditPlan = {
  model: "sha256:one",
  method: "search",
  action: "remove",
  settings: { positive: "1", threshold: 0.5, margin: 0 },
  queries: ['=HYPERLINK("x")', "two\nlines; 漢字", " @cmd"].map((text, at) => ({ id: `q${at}`, text })),
};
const { queries, ...question } = plan;
const records: FlipRecord[] = queries.map((query) => ({
  format: 1,
  ...question,
  query,
  status: "flipped",
  before: { label: "1", probability: 0.9 },
  after: { label: "-1", probability: 0.4 },
  k: 2,
  lowerBound: 1,
  rows: [4, 2],
  ids: ["+a", "b,c"],
  iterations: 1,
}));
const whole = records.map((record) => `${JSON.stringify(record)}\n`).join("");

async function write(path: string, { resume = false, stopAt = records.length, using = plan } = {}) {
  const kept: FlipRecord[] = [];
  const results = await openResults(path, using, { resume, onKept: (record) => kept.push(record) });
  for (const record of records.slice(results.count, stopAt)) results.append(record);
  if (stopAt === records.length) await results.finish();
  results.close();
  return { kept, warnings: results.warnings };
}

test("results whose name leaves no room for the journal's ending are resumed all the same", async () => {
  const path = join(folder, `${"n".repeat(244)}.jsonl`);
  await write(path, { stopAt: 2 });
  expect((await write(path, { resume: true })).kept).toHaveLength(2);
  expect(readFileSync(path, "utf8")).toBe(whole);
});

test("a journal cut at any byte is finished with no record lost, torn or repeated", async () => {
  const bytes = Buffer.from(whole);
  const firstEnd = bytes.indexOf("\n");
  const cuts = [0, 1, 30, firstEnd, firstEnd + 1, bytes.indexOf("漢") + 1, bytes.length - 1, bytes.length];
  for (const cut of cuts) {
    const path = newPath("jsonl");
    writeFileSync(`${path}.partial`, bytes.subarray(0, cut));
    const { kept, warnings } = await write(path, { resume: true });
    expect(kept).toEqual(records.slice(0, bytes.subarray(0, cut).filter((byte) => byte === 10).length));
    expect([readFileSync(path, "utf8"), warnings, existsSync(`${path}.partial`)]).toEqual([whole, [], false]);
  }
});

describe.each(["jsonl", "csv"])("results.%s", (extension) => {
  test("is replaced only once the new audit is whole, and is then the same as an unbroken one", async () => {
    const [path, unbroken] = [newPath(extension), newPath(extension)];
    writeFileSync(path, "old");
    await write(path, { stopAt: 2 });
    expect(readFileSync(path, "utf8")).toBe("old");
    await expect(write(path)).rejects.toThrow(/Add `resume`/);
    expect((await write(path, { resume: true })).kept).toHaveLength(2);
    await write(unbroken);
    expect(readFileSync(path, "utf8")).toBe(readFileSync(unbroken, "utf8"));
  });

  test.each<[string, Partial<AuditPlan>]>([
    ["another model", { model: "sha256:two" }],
    ["another --deployed", { deployedAt: () => 0.9 }],
    ["another test file", { queries: queries.with(1, { id: "q1", text: "edited" }) }],
    ["more than the 1 records", { queries: queries.slice(0, 1) }],
    ['method was "search", and is now "greedy"', { method: "greedy" }],
    ['action was "remove"', { action: "relabel" }],
    ["maxK was not set, and is now 3", { settings: { ...plan.settings, maxK: 3 } }],
  ])("is refused and untouched, finished or not: %s", async (message, change) => {
    for (const stopAt of [2, 3]) {
      const path = newPath(extension);
      await write(path, { stopAt });
      const file = stopAt === 2 ? `${path}.partial` : path;
      const before = readFileSync(file, "utf8");
      const resumed = write(path, { resume: true, using: { ...plan, ...change } });
      await expect(resumed).rejects.toMatchObject({ code: "cannot-resume", message: expect.stringContaining(message) });
      expect(readFileSync(file, "utf8")).toBe(before);
    }
  });

  test("is not resumed when it is some other file", async () => {
    const path = newPath(extension);
    writeFileSync(path, "name,age\nA,3\n");
    await expect(write(path, { resume: true })).rejects.toThrow(/does not hold an audit's records/);
  });
});

test("a finished audit of the first rows is carried further", async () => {
  const path = newPath("jsonl");
  writeFileSync(path, `${JSON.stringify(records[0])}\n`);
  expect((await write(path, { resume: true })).kept).toEqual([records[0]]);
  expect(readFileSync(path, "utf8")).toBe(whole);
});

test("names of groups never end up in an audit that is resumed with --redact", async () => {
  const path = newPath("jsonl");
  const groups = { column: "author", values: ["a"], count: 1, lowerBound: 1 };
  writeFileSync(`${path}.partial`, `${JSON.stringify({ ...records[0], groups })}\n`);
  await expect(write(path, { resume: true, using: { ...plan, redact: true } })).rejects.toThrow(/without `redact`/);
});

test("a damaged line is named, and done again", async () => {
  const path = newPath("jsonl");
  writeFileSync(`${path}.partial`, whole.replace("two", "\0\0\0"));
  expect((await write(path, { resume: true })).warnings).toEqual([expect.stringContaining("line 2 is damaged")]);
  expect(readFileSync(path, "utf8")).toBe(whole);
});

test("of two audits writing one file, the one left behind stops", async () => {
  const path = newPath("jsonl");
  const first = await openResults(path, plan, { onKept() {} });
  first.append(records[0]);
  await write(path, { resume: true });
  expect(() => first.append(records[1])).toThrow(/another audit/);
  expect(readFileSync(path, "utf8")).toBe(whole);
});

test("an audit of no rows is an empty file", async () => {
  const path = newPath("jsonl");
  await (await openResults(path, { ...plan, queries: [] }, { onKept() {} })).finish();
  expect(readFileSync(path, "utf8")).toBe("");
});

test("a link stays a link", async () => {
  const [link, target] = [newPath("jsonl"), newPath("jsonl")];
  writeFileSync(target, "old");
  symlinkSync(target, link);
  await write(link);
  expect([lstatSync(link).isSymbolicLink(), readFileSync(target, "utf8")]).toEqual([true, whole]);
});

test("the flat table holds no formula, and keeps numbers and lists readable", async () => {
  const path = newPath("csv");
  await write(path);
  const rows = parse<Record<string, string>>(readFileSync(path), { columns: true });
  expect(rows.map((row) => row.text)).toEqual(['\'=HYPERLINK("x")', "two\nlines; 漢字", "' @cmd"]);
  expect(rows[0]).toMatchObject({ k: "2", after_label: "-1", after_probability: "0.4", ids: '["+a","b,c"]' });
});

test("records of a deployed model are kept only under the same coefficients", async () => {
  const path = newPath("jsonl");
  const deployed = { label: "1", probability: 0.9001, agrees: true };
  writeFileSync(`${path}.partial`, `${JSON.stringify({ ...records[0], deployed })}\n`);
  const resume = (probability?: number) =>
    write(path, { resume: true, using: { ...plan, deployedAt: () => probability } });
  await expect(resume(0.9002)).rejects.toThrow(/another --deployed/);
  await expect(resume(undefined)).rejects.toThrow(/another --deployed/);
  expect((await resume(0.9001)).kept).toHaveLength(1);
});
