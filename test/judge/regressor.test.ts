import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { audit, explain, fit, type Trainer, verify, whatIf } from "../../src/index.js";
import { run, temporaryFolder } from "../cli/run.js";
import { flats } from "../flats.js";

const rows = flats(80, 1).map(({ id, area, district, label }) => ({ id, area, district, label }));
const query = { area: 60, district: "centre" };

/** The rent per square metre in the flat's district, times its area. */
function byDistrict(training, labels, { area, district }) {
  const peers = [...training.keys()].filter((at) => training[at].district === district);
  const total = (of) => peers.reduce((sum, at) => sum + of(at), 0);
  return peers.length > 0 ? (area * total((at) => labels[at])) / total((at) => training[at].area) : 0;
}
const plainly = (ids: string[]) => {
  const kept = rows.filter(({ id }) => !ids.includes(id));
  return byDistrict(
    kept,
    kept.map(({ label }) => label),
    query,
  );
};

const trained: string[] = [];
const trainer: Trainer = ({ rows, values, name }) => {
  trained.push(name);
  const cells = rows.map((row) => row.values);
  return { predict: (cases) => ({ values: cases.map((each) => byDistrict(cells, values, each.values)) }) };
};
const model = await fit(rows, { regression: true, trainer });

test("its prediction is carried either way, and no new value trains the original again", async () => {
  trained.length = 0;
  const before = plainly([]);
  const records = [];
  for (const to of [before - 50, before + 50]) {
    const record = await explain(model, query, { to, margin: 5 });
    expect(record).toMatchObject({ format: 2, status: "flipped", before: { value: before } });
    expect(record.after?.value).toBe(plainly(record.ids));
    expect(Math.sign(to - before) * (plainly(record.ids) - to)).toBeGreaterThan(5);
    expect(await whatIf(model, query, { to, remove: record.ids, repeats: 1 })).toMatchObject({ status: "flipped" });
    records.push(record);
  }
  expect(trained.filter((name) => name.startsWith("original"))).toEqual([]);
  const wider = { ...records[0], settings: { ...records[0].settings, margin: 200 } };
  expect(await verify(model, [...records, wider])).toMatchObject({ confirmed: 2, refuted: 1 });
  for await (const { before: mean } of audit(model, [query], { to: 1000, repeats: 2 }))
    expect(mean).toEqual({ label: before > 1000 ? "above" : "below", value: before });
});

test.each([
  [true, { scores: rows.map(() => 1) }, 'no "values"'],
  [true, { values: rows.map(() => [1, 2]) }, "Give one finite number"],
  [false, { values: rows.map(() => 1) }, "Fit it with `regression`"],
])("answers of the wrong kind are refused", async (regression, answer, message) => {
  const label = regression ? "label" : "district";
  const fitting = fit(rows, { regression, label, trainer: () => ({ predict: () => answer as object }) });
  await expect(fitting).rejects.toThrow(message);
});

const cwd = temporaryFolder();
const MEAN = `
const means = {};
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { do: step, name, labels, cases } = JSON.parse(line);
  if (step === "train") means[name] = labels.reduce((sum, label) => sum + label) / labels.length;
  console.log(JSON.stringify(step === "predict" ? { values: cases.map(() => means[name]) } : {}));
});`;

test("a program gets numbers for labels, through the command", async () => {
  writeFileSync(join(cwd, "mean.cjs"), MEAN);
  writeFileSync(join(cwd, "rents.json"), JSON.stringify(rows));
  const program = ["--trainer", `"${process.execPath}" mean.cjs`];
  const fitted = await run(["fit", "rents.json", "--regression", "-o", "m.flipset", ...program], { cwd });
  expect(fitted.stdout).toMatch(/Pass mark none[\s\S]*gives values/);
  const to = Math.round(rows.reduce((sum, { label }) => sum + label, 0) / rows.length) - 20;
  const asked = ["explain", "m.flipset", "--query", JSON.stringify(query), ...program];
  expect(await run(asked, { cwd })).toMatchObject({ status: 2, stderr: expect.stringContaining("--to X") });
  const { stdout } = await run([...asked, "--to", `${to}`, "--names", "above=dear"], { cwd });
  expect(stdout).toContain(`flips the prediction from “dear” to “below ${to}”`);
});
