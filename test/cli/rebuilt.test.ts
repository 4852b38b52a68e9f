import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { readJsonLines } from "./example.js";
import { run, temporaryFolder } from "./run.js";

// Two records each, from a release that froze the features unless it was given --rebuild-features.
const fixture = (name: string) => fileURLToPath(new URL(`../fixtures/record-format-1/${name}`, import.meta.url));
const cwd = temporaryFolder();

beforeAll(() => run(["fit", fixture("train.csv"), "--features", "tfidf", "-o", "model.flipset"], { cwd }));

function resume(question: string, ...flags: string[]) {
  copyFileSync(fixture(`tfidf-${question}.jsonl`), join(cwd, `${question}.jsonl.partial`));
  const output = ["-o", `${question}.jsonl`, "--limit", "3", "--resume"];
  return run(["audit", "model.flipset", fixture("train.csv"), ...output, ...flags], { cwd });
}

test("a frozen audit is not finished with rebuilt features", async () => {
  const refusal = expect.stringMatching(/frozen features.*--no-rebuild-features/);
  expect(await resume("frozen")).toMatchObject({ status: 2, stderr: refusal });
});

test.each([
  ["frozen", ["--no-rebuild-features"], undefined],
  ["rebuilt", ["--rebuild-features", "--retrainings", "30"], true],
])("an older %s audit is finished and verified as the question that it was", async (question, flags, isRebuilt) => {
  expect((await resume(question, ...flags)).stderr).toContain("Resuming after 2");
  const records = readJsonLines(join(cwd, `${question}.jsonl`));
  expect(records.map(({ settings }) => settings.rebuildFeatures)).toEqual([isRebuilt, isRebuilt, isRebuilt]);
  const { stdout } = await run(["verify", "model.flipset", `${question}.jsonl`, "--prove", "--json"], { cwd });
  expect(JSON.parse(stdout)).toMatchObject({ confirmed: 3 });
});
