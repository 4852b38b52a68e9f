import { join } from "node:path";
import { expect, test } from "vitest";
import type { Job } from "../../paper/job.js";
import { runTask } from "../../paper/run.js";
import { filesOf } from "../../paper/saved.js";
import { Sources } from "../../paper/sources.js";
import { readAttribution } from "../../paper/step-attribution.js";
import { temporaryFolder } from "../cli/run.js";
import { writeSet } from "./tiny-data.js";

const root = temporaryFolder();
const display = { notice() {}, warn() {}, progress: () => ({ update() {}, stop() {} }) };
const task = { set: "sst2", features: "counts" } as const;
const [dataDir, outputDir] = [join(root, "data"), join(root, "out")];

async function measure(rows: number): Promise<string[]> {
  const job: Job = {
    ...{ dataDir, outputDir, sets: ["sst2"], features: ["counts"], methods: [], parts: ["attribution"] },
    ...{ attributionFeatures: ["counts"], limits: { all: rows }, essayTokens: 128, jobs: 1 },
  };
  const outcomes = [];
  for await (const { status, reason } of runTask(job, task, new Sources(job, display), display))
    outcomes.push(reason ?? status);
  return outcomes;
}

test("of two runs into one folder, one gives way, and no row is counted twice", async () => {
  writeSet(dataDir, "sst2");
  await measure(1);
  const outcomes = (await Promise.all([measure(6), measure(6)])).flat().sort();
  expect(outcomes).toEqual([expect.stringContaining("Is another run writing to it?"), "computed"]);
  const ids = readAttribution(filesOf(outputDir, task).attribution)?.results.map(({ id }) => id);
  expect(ids).toEqual([0, 1, 2, 3, 4, 5].map((row) => `test${row}`));
});
