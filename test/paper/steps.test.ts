import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Job } from "../../paper/experiments.js";
import { Inputs } from "../../paper/inputs.js";
import { exampleSections, type Listing } from "../../paper/report/examples.js";
import { loadResults } from "../../paper/report/load.js";
import { runTask } from "../../paper/run.js";
import { filesOf, readAttribution } from "../../paper/saved.js";
import { temporaryFolder } from "../cli/run.js";
import { NAMED_REVIEW, REVIEW, writeSet } from "./tiny-data.js";

const root = temporaryFolder();

/** The example shares words with one negative training row alone, which therefore decides it. */
async function outcomeWith(name: string, decisiveText: string) {
  const [dataDir, output] = [join(root, name, "data"), join(root, name, "out")];
  writeSet(dataDir, "sst2");
  const neutral = ["a,good,1", "b,good,1", "c,dull,0", "d,fine,1", "e,flat,0"];
  writeFileSync(join(dataDir, "sst2/train.csv"), ["id,text,label", ...neutral, `key,"${decisiveText}",0`].join("\n"));
  writeFileSync(join(dataDir, "sst2/test.csv"), `id,text,label\nx,good,1\ny,${REVIEW.toUpperCase()},1\n`);
  const job: Job = {
    ...{ dataDir, output, sets: ["sst2"], features: ["counts"], methods: ["search"], parts: ["examples"] },
    ...{ attributionFeatures: [], limit: { all: 1 }, essayTokens: 128 },
  };
  const inputs = new Inputs(job);
  for await (const { status } of runTask(job, { set: "sst2", features: "counts" }, inputs))
    expect(status).toBe("computed");
  const [{ blocks }] = exampleSections(loadResults(output, inputs).results);
  return blocks.filter((block): block is Listing => typeof block !== "string").map(({ rows }) => rows[0]);
}

test("the paper's row is recognised whatever its accents and punctuation, and no other row is", async () => {
  const [outcome, row] = await outcomeWith("named", NAMED_REVIEW);
  expect(outcome.slice(3)).toEqual(["flipped", "1, smallest", expect.stringMatching(/^1 /), "yes, key"]);
  expect(row).toEqual(["counts", "search", "key", "0", NAMED_REVIEW]);
  const [other] = await outcomeWith("other", "sex, drugs and philosophy");
  expect([other[4], other[6]]).toEqual(["1, smallest", "no"]);
});

const task = { set: "sst2", features: "counts" } as const;
const [dataDir, output] = [join(root, "data"), join(root, "out")];

async function measure(rows: number): Promise<string[]> {
  const job: Job = {
    ...{ dataDir, output, sets: ["sst2"], features: ["counts"], methods: [], parts: ["attribution"] },
    ...{ attributionFeatures: ["counts"], limit: { all: rows }, essayTokens: 128, jobs: 1 },
  };
  const outcomes = [];
  for await (const { status, reason } of runTask(job, task, new Inputs(job))) outcomes.push(reason ?? status);
  return outcomes;
}

test("of two runs into one folder, one gives way, and no row is counted twice", async () => {
  writeSet(dataDir, "sst2");
  await measure(1);
  const outcomes = (await Promise.all([measure(6), measure(6)])).flat().sort();
  expect(outcomes).toEqual([expect.stringContaining("Is another run writing to it?"), "computed"]);
  const ids = readAttribution(filesOf(output, task).attribution)?.results.map(({ id }) => id);
  expect(ids).toEqual([0, 1, 2, 3, 4, 5].map((row) => `test${row}`));
});
