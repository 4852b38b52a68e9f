import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { explain } from "../../src/index.js";
import { saveModel } from "../../src/io/model-file.js";
import { modelOf, randomData } from "../reference.js";
import { mailModel, mailRows, QUERY } from "../verify/examples.js";
import { run, temporaryFolder } from "./run.js";

const cwd = temporaryFolder();
const accusers = mailRows().filter(({ label, text }) => label === "spam" && /free|offer|cash/.test(text));
const whatif = (...args: string[]) => run(["whatif", "model", QUERY, ...args], { cwd });
const verify = (input: string, ...args: string[]) => run(["verify", "model", "-", ...args], { cwd, input });

beforeAll(async () => {
  await saveModel(await mailModel(), join(cwd, "model"));
  writeFileSync(join(cwd, "ids"), accusers.map(({ id }) => id).join("\n"));
  const lines = mailRows(20, 9).map(({ id, text, label }) => `${id},${text},${label}`);
  writeFileSync(join(cwd, "test.csv"), ["id,text,label", ...lines].join("\n"));
});

test("whatif shows the outcome and other decisions, and writes a report that verify accepts", async () => {
  const reason = `${accusers[0].id}=a=b, says the sender`;
  const shown = await whatif("--relabel", "@ids", "--reason", reason, "--test", "test.csv", "--report", "r.html");
  expect(shown.status).toBe(0);
  expect(shown.stdout).toMatch(/flips the prediction.*reason: a=b, says.*of 20 decisions change.*spam → ham/s);
  expect(readFileSync(join(cwd, "r.html"), "utf8")).toContain("a=b, says the sender");

  const checked = await run(["verify", "model", "r.html", "--rebuild-features"], { cwd });
  expect(checked.status).toBe(0);
  expect(checked.stdout).toMatch(
    /1 record by retraining.*With the vocabulary rebuilt, the flip survives.*bounds were not proved again/s,
  );
});

test("verify exits with 1 and says what differs, and with 2 for what it cannot read", async () => {
  const record = JSON.parse((await whatif("--remove", "m0,m3", "--json")).stdout);
  const lines = [record, { ...record, k: 1, query: { ...record.query, id: "\u001b[2J" } }].map((each) =>
    JSON.stringify(each),
  );
  const refuted = await verify(lines.join("\n"));
  expect(refuted.status).toBe(1);
  expect(refuted.stdout).toMatch(/Refuted: line 2.*k: the record has 1.*1 confirmed, 1 refuted/s);
  expect(refuted.stdout).not.toContain("\u001b");
  expect(JSON.parse((await verify(lines[0], "--json")).stdout)).toMatchObject({ ok: true, confirmed: 1 });
  expect(await verify("")).toMatchObject({ status: 2, stdout: "" });
});

test.each([
  [[], /--remove IDS/],
  [["--remove", "nobody"], /nobody/],
  [["--remove", "m0", "--reason", "wrong label"], /m0=/],
])("whatif %j is refused, and writes nothing", async (args, message) => {
  const { status, stderr } = await whatif(...args, "--report", "none.html");
  expect([status, existsSync(join(cwd, "none.html"))]).toEqual([2, false]);
  expect(stderr).toMatch(message);
});

test("verify's first line says whether a bound was proved, and it names nothing that it did not rebuild", async () => {
  const data = randomData(1, 12, 2);
  const model = await modelOf(data);
  await saveModel(model, join(cwd, "numbers"));
  const record = await explain(model, data.draw(), { only: ["0"] });
  expect(record.status).toBe("impossible");
  const check = (flag: string) => run(["verify", "numbers", "-", flag], { cwd, input: JSON.stringify(record) });
  expect((await check("--prove")).stdout).toMatch(/^Confirmed 1 record.* Proved again: that no set exists/);
  expect((await check("--rebuild-features")).stdout).toMatch(
    /^Checked part of 1 record.* Not checked: that no set exists.*\nThere was nothing to rebuild/s,
  );
});
