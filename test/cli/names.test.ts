import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { namedFacts } from "../../dist/cli/names.js";
import { fit } from "../../dist/index.js";
import { saveModel } from "../../dist/node.js";
import { recordsIn, textOf } from "../report/reading.js";
import { mailRows, QUERY } from "../verify/examples.js";
import { run, temporaryFolder } from "./run.js";

const cwd = temporaryFolder();
const model = await fit(mailRows().map((row) => ({ ...row, label: row.label === "spam" ? ">50K" : "<=50K" })));

test("--names shows labels by name, and the record keeps them", async () => {
  await saveModel(model, join(cwd, "m.flipset"));
  const args = [
    "explain",
    "m.flipset",
    QUERY,
    "--action",
    "relabel",
    "--names",
    "<=50K=low, >50K=high",
    "--report",
    "r.html",
  ];
  const { stdout } = await run(args, { cwd });
  expect(stdout).toMatch(/from “high” to “low”.*high → low/s);
  expect(stdout).not.toContain("50K");
  const page = readFileSync(join(cwd, "r.html"), "utf8");
  expect(textOf(page)?.split("Check it yourself")[0]).not.toContain("50K");
  expect(recordsIn(page)[0].before.label).toBe(">50K");
});

test("a name may hold a comma", () => {
  expect(namedFacts(model, { names: ">50K=high, or more" }).names).toEqual({ ">50K": "high, or more" });
});

test.each(["", "high", ">50K=", ">50K=a,>50K=b", ">50K=a,50K=b", ">50K=a,<=50K=a"])(
  "--names %j is refused",
  (names) => {
    expect(() => namedFacts(model, { names })).toThrow(/names/);
  },
);
