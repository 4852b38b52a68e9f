// Every training text, group, reason and other person's case holds a marker, which no redacted output may.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { audit, explain, fit, rank, repair, whatIf } from "../../dist/index.js";
import { saveModel } from "../../dist/node.js";
import { prepareQueries } from "../../dist/query/queries.js";
import { explainReport } from "../../dist/report/explain-report.js";
import { serve } from "../server/fixture.js";
import { mailRows, QUERY } from "../verify/examples.js";
import { run, temporaryFolder } from "./run.js";

const MARKER = /secret|writer/;
const cwd = temporaryFolder();
const rows = mailRows().map((row) => ({ ...row, text: row.label === "spam" ? `${row.text} secretword` : row.text }));
const cases = [{ id: "mine", text: "meeting lunch", label: "spam" }];
const others = mailRows(40, 3).map(({ text, label }, at) => ({ id: `secretperson${at}`, text, label }));
const changed = rows.flatMap(({ id, label }) => (label === "spam" ? id : [])).slice(0, 20);
const model = await fit(rows);
await saveModel(model, join(cwd, "m.flipset"));
for (const [name, table] of Object.entries({ cases, others }))
  writeFileSync(join(cwd, `${name}.json`), JSON.stringify(table));

test.each([
  ["explain", (redact) => explain(model, QUERY, { redact, evidence: true, alternatives: 1 })],
  ["groups", (redact) => explain(model, QUERY, { redact, groupBy: "author" })],
  [
    "whatIf",
    (redact) => whatIf(model, QUERY, { redact, remove: changed, reasons: { m0: "secret" }, evidence: 2, test: others }),
  ],
  ["repair", (redact) => repair(model, cases, { redact, groupBy: "author", test: others })],
  ["audit", async (redact) => (await audit(model, cases, { redact, groupBy: "author" }).next()).value],
  ["rank", (redact) => rank(model, QUERY, { redact })],
])("the library's %s", async (_, ask) => {
  expect(JSON.stringify(await ask(false))).toMatch(MARKER);
  expect(JSON.stringify(await ask(true))).not.toMatch(MARKER);
});

test("a redacted record's report is redacted unasked", async () => {
  const record = await explain(model, QUERY, { redact: true, alternatives: 1 });
  expect(await explainReport(model, record, { reasons: { m0: "secret" } })).not.toMatch(MARKER);
});

test.each([
  [["explain", QUERY, "--all", "--alternatives", "1", "--report", "explain.html"], ["explain.html"]],
  [["explain", QUERY, "--group-by", "author", "--evidence", "--json"], []],
  [
    [
      "whatif",
      QUERY,
      "--remove",
      `${changed}`,
      "--reason",
      "m0=secret",
      "--test",
      "others.json",
      "--report",
      "whatif.html",
    ],
    ["whatif.html"],
  ],
  [["repair", "cases.json", "--group-by", "author", "--test", "others.json", "--all"], []],
  [
    ["audit", "cases.json", "--group-by", "author", "-o", "audit.csv", "--report", "audit.html"],
    ["audit.csv", "audit.html"],
  ],
  [["rank", QUERY], []],
])("the command: %j", async ([command, ...args], files) => {
  const { status, stdout, stderr } = await run([command, "m.flipset", ...args, "--redact"], { cwd });
  expect(status, stderr).toBe(0);
  expect(stdout).toMatch(/m\d+|Flipped 1/);
  for (const output of [stdout, stderr, ...files.map((file) => readFileSync(join(cwd, file), "utf8"))])
    expect(output).not.toMatch(MARKER);
});

test("the page's reports", async () => {
  const server = await serve(model, await prepareQueries(model, others));
  onTestFinished(() => server.close());
  const review = { query: { text: QUERY }, reasons: { m0: "secret", m1: "secret" } };
  const marks = { remove: changed, protect: ["m1"] };
  for (const about of [{ marks }, { changes: marks }]) {
    const report = async (redact: boolean) => (await server.send("report", { ...review, ...about, redact })).text();
    expect(await report(false)).toMatch(MARKER);
    const redacted = await report(true);
    expect(redacted).toContain("A reviewer disputed");
    expect(redacted).not.toMatch(MARKER);
    expect(redacted).not.toContain('"others"');
  }
});
