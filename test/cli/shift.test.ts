import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { heldOut, on, training } from "../api/applicants.js";
import { run, temporaryFolder } from "./run.js";
import { buildTrainer, startWithTrainer } from "./trainer.js";

const cwd = temporaryFolder();
const flipset = (line: string) => run(line.split(" "), { cwd });
const read = (name: string) => readFileSync(join(cwd, name), "utf8");
const ASK = "shift model.flipset --gap sex=m --on on.csv --to 0.05";

beforeAll(async () => {
  for (const [name, rows] of Object.entries({ train: training, on, test: heldOut }))
    writeFileSync(join(cwd, `${name}.csv`), [Object.keys(rows[0]), ...rows.map(Object.values)].join("\n"));
  await flipset("fit train.csv --label label --ignore branch,score -o model.flipset");
});

test("it leads with what the rows share, writes the table, and verify reads its report", async () => {
  const { stdout } = await flipset(`${ASK} --test test.csv --all -o fixed.csv --report report.html`);
  expect(stdout).toMatch(/^What the rows behind the gap share\n.*branch “b0”/s);
  expect(stdout.replaceAll("\n", " ")).toMatch(/200 test rows.*accuracy goes from.*does not make a model fair/);
  const named = stdout.match(/(?<=^ {2})a1-\d+/gm) ?? [];
  expect(named.length).toBeGreaterThan(1);
  const ids = (name: string) =>
    read(name)
      .trim()
      .split("\n")
      .map((line) => line.split(",")[0]);
  expect(ids("fixed.csv")).toEqual(ids("train.csv").filter((id) => !named.includes(id)));
  const [command] = /(?<=>flipset )verify [^<]*/.exec(read("report.html")) ?? [""];
  const verified = await flipset(command.replace("FILE", "on.csv").replace("FILE", "test.csv"));
  expect(verified).toMatchObject({ status: 0, stdout: expect.stringMatching(/^Confirmed.*past 0.05/) });
});

test("without a test the gain is unchecked, and redaction leaves out every row's content", async () => {
  const { stdout } = await flipset(`${ASK} --to 0.08 --group-by branch --redact --report hidden.html`);
  expect(stdout).toMatch(/1 group by branch.*The gain is unchecked/s);
  const cells = [...training, ...on].map(({ income }) => String(income)).filter((cell) => cell.length > 5);
  for (const text of [stdout, read("hidden.html")])
    expect(["b0”", '"b0"', "income", ...cells].filter((secret) => text.includes(secret))).toEqual([]);
});

test("the measured rows are never written over", async () => {
  expect(await flipset(`${ASK} -o on.csv`)).toMatchObject({ status: 2, stdout: "" });
});

test("a trainer's program judges the set, verify trains it again, and Ctrl-C still gives a record", async () => {
  await run(["demo", "--save", "spam"], { cwd });
  for (const [name, rows] of Object.entries({ train: 200, test: 80 }))
    writeFileSync(join(cwd, `spam-${name}.csv`), read(`spam/${name}.csv`).split("\n", rows).join("\n"));
  await buildTrainer(cwd);
  const withTrainer = (line: string) => startWithTrainer(cwd, line.split(" ")).outcome;
  await withTrainer("fit spam-train.csv -o own.flipset");
  const ask = "shift own.flipset --gap label=spam --on spam-test.csv --to 0.3 --controls 0 --json";
  const { stdout } = await withTrainer(ask);
  expect(JSON.parse(stdout)).toMatchObject({ status: "flipped", settings: { trainer: true } });
  writeFileSync(join(cwd, "own.json"), stdout);
  const verified = await withTrainer("verify own.flipset own.json --on spam-test.csv");
  expect(verified).toMatchObject({ status: 0, stdout: expect.stringMatching(/with your trainer.*past 0.3/) });

  const stuck = startWithTrainer(
    cwd,
    `${ask} --test spam-train.csv -o never.csv`.split(" "),
    "probabilities",
    "hang",
    2,
  );
  await stuck.hanging();
  stuck.child.kill("SIGINT");
  const stopped = JSON.parse((await stuck.outcome).stdout);
  expect(stopped.warnings).toContain("The work was stopped before the rows of spam-train.csv were measured.");
  expect(existsSync(join(cwd, "never.csv"))).toBe(stopped.status === "flipped");
});
