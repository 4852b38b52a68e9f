import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { type ResultTable, textOf } from "../../paper/report/cells.js";
import { importRuntime } from "../../src/io/encoders/runtime.js";
import type { FlipRecord } from "../../src/record/record.js";
import type { Outcome } from "../../src/task/outcome.js";
import { run, start, temporaryFolder } from "../cli/run.js";
import { range, sst2File, startMirror } from "./download/mirror.js";
import { writeEncoder, writeSet, writeWordVectors } from "./tiny-data.js";

const root = temporaryFolder();
const hasRuntime = await importRuntime().then(
  () => true,
  () => false,
);

/** A folder with data/ and out/, and the command run in it. Flags are split at spaces. */
function workspace(name: string) {
  const cwd = join(root, name);
  const [data, out] = [join(cwd, "data"), (file = "") => join(cwd, "out", file)];
  mkdirSync(data, { recursive: true });
  const options = { cwd, env: { FLIPSET_CACHE: join(cwd, "cache") } };
  const args = (flags: string) => [
    "reproduce",
    "data",
    "-o",
    "out",
    "--jobs",
    "1",
    ...flags.split(" ").filter(Boolean),
  ];
  const read = (file: string) => readFileSync(out(file), "utf8");
  const lines = (file: string) => read(`results/${file}.jsonl`).trimEnd().split("\n");
  async function reproduce(flags: string) {
    const outcome = await run(args(`${flags} --json`), options);
    const json: { outcomes: Outcome[]; notes: string[]; tables: ResultTable[] } = JSON.parse(outcome.stdout);
    return {
      ...outcome,
      notes: json.notes.join("\n"),
      steps: (status: string) =>
        json.outcomes
          .filter((one) => one.status === status)
          .flatMap(({ task, steps }) => steps.map((step) => `${task} ${step}`)),
      table: (name: string) =>
        json.tables.find((table) => table.name === name)?.rows.map((cells) => cells.map(textOf)) ?? [],
    };
  }
  const records = (file: string): FlipRecord[] => lines(file).map((line) => JSON.parse(line));
  return { cwd, data, out, options, args, read, lines, records, reproduce };
}

test("every part runs, and a later run only adds what is missing", async () => {
  const { cwd, data, out, options, args, read, lines, records, reproduce } = workspace("whole");
  writeSet(data, "sst2", { matrices: true, example: true });
  writeSet(data, "hate");
  writeWordVectors(join(cwd, "words.vec"));
  const first = await reproduce("--vectors words.vec --limit sst2=6,attribution=2");
  expect(first.status).toBe(0);
  expect(first.stderr).toMatch(/Skipped tweets-counts .*no data/);
  expect(first.stderr).toMatch(/Skipped hate-bert .*no encoder.*--encoder DIR/);
  expect(first.notes).toMatch(/first 6 of 12 test rows were searched.*: sst2-counts, sst2-vectors/);
  expect(first.notes).toContain("Figure A.1 uses the first 2 of 12");
  expect(first.notes).toContain("words.vec, and differ from the paper's and flipset's: hate-vectors");
  expect(first.notes).toContain("l2 = 10, and the threshold 0.25: hate-vectors");
  expect(first.table("table-a2").map((cells) => cells[1])).toEqual(["12", "12", "12", "12"]);
  expect(read("tables/notes.csv")).toContain("Figure A.1 uses the first 2 of 12");
  expect(readdirSync(out("figures"))).toHaveLength(7);
  expect(read("figures/k-search.svg")).toContain("sst2-counts, first 6 rows");

  // The numbers are those of fit and audit, run by hand.
  await run(["fit", "data/hate/train.csv", "--threshold", "0.25", "-o", "model"], options);
  const audit = await run(["audit", "model", "data/hate/test.csv", "-o", "own.jsonl", "--json"], options);
  const { meanK, accuracy } = JSON.parse(audit.stdout);
  expect(read("results/hate-counts/search.jsonl")).toBe(readFileSync(join(cwd, "own.jsonl"), "utf8"));
  expect(first.table("table-1")[2][4]).toBe(meanK.toFixed(1));
  expect(first.table("table-a2")[2][2]).toBe(accuracy.toFixed(3));

  // The example lies past the limit, and its text stays text.
  expect(read("examples.md")).toContain("row 12 of the sst2 test set, with the id test11");
  expect(read("examples.md")).toContain(String.raw`\<script\>alert(1)\</script\> \| \[a\](b) \\u001b`);
  expect(read("index.html")).toContain("&lt;script&gt;");
  expect(read("index.html")).not.toContain("<script");

  const earlier = lines("sst2-vectors/attribution");
  appendFileSync(out("results/sst2-vectors/attribution.jsonl"), '{"id":"te');
  rmSync(out("results/sst2-counts/greedy.jsonl"));
  const second = await reproduce("--sets sst2 --methods greedy --limit 8,attribution=3");
  expect(second.steps("computed")).toEqual(["sst2-counts greedy", "sst2-vectors greedy", "sst2-vectors attribution"]);
  expect(second.stderr).toContain("sst2-vectors: greedy resumes after 6 of 8 rows");
  expect(lines("sst2-vectors/attribution").slice(0, -1)).toEqual(earlier);
  expect(
    lines("sst2-vectors/attribution")
      .slice(1)
      .map((line) => JSON.parse(line).id),
  ).toEqual(["test0", "test1", "test2"]);
  expect(second.table("table-1").map((cells) => cells[1])).toEqual(["8 / 6 / 6 of 12", "8 / 6 / 6 of 12", "12", "12"]);
  const starts = (task: string) =>
    JSON.parse(read(`results/${task}/greedy.time.json`)).runs.map(({ from }: { from: number }) => from);
  expect([starts("sst2-counts"), starts("sst2-vectors")]).toEqual([[0], [0, 6]]);

  // Finished work needs no --vectors, and a lower limit discards nothing.
  const third = await run(args("--limit 2"), options);
  expect(third.stderr).not.toContain("Computed");
  expect(third.stderr).toContain("Skipped hate-vectors (accuracy, greedy, iterative, search): done already.");
  expect(third.stdout).toMatch(/Table 1: mean k.*hate-vectors.*Start with out.index\.html/s);
  expect(records("hate-vectors/search")).toHaveLength(12);
});

test("a killed run is finished with the same records as an unbroken one", async () => {
  const [broken, whole] = [workspace("killed"), workspace("unbroken")];
  for (const { data } of [broken, whole]) writeSet(data, "emotion", { train: 120, test: 400 });
  const flags = "--sets emotion --features counts --methods search";
  const journal = broken.out("results/emotion-counts/search.jsonl.partial");
  const { child, outcome } = start(broken.args(flags), broken.options);
  await vi.waitUntil(() => statSync(journal, { throwIfNoEntry: false })?.size, { interval: 2, timeout: 100_000 });
  child.kill("SIGKILL");
  await outcome;
  appendFileSync(journal, '{"format":1,"mo');
  const redrawn = await broken.reproduce("--redraw");
  expect(redrawn.notes).toContain("Left out an unfinished run of emotion-counts (search)");
  expect(redrawn.table("search")).toEqual([]);

  const [resumed] = await Promise.all([broken.reproduce(flags), whole.reproduce(flags)]);
  expect(resumed.stderr).toMatch(/resumes after \d+ of 400 rows/);
  expect(broken.lines("emotion-counts/search")).toEqual(whole.lines("emotion-counts/search"));
});

test("results from other data or settings are refused, and the other tasks go on", async () => {
  const { cwd, data, out, read, reproduce } = workspace("changed");
  for (const set of ["emotion", "hate"]) writeSet(data, set);
  writeWordVectors(join(cwd, "words.vec"));
  await reproduce("--vectors words.vec --methods greedy");
  const before = read("results/emotion-counts/greedy.jsonl");

  writeSet(data, "emotion", { seed: 2 });
  writeWordVectors(join(cwd, "words.vec"), 2);
  writeSet(data, "tweets");
  writeFileSync(join(data, "tweets/train.csv"), "id,text,label\na,good film,1\n");
  writeFileSync(out("results/hate-counts/search.jsonl"), before);
  const changed = await reproduce("--vectors words.vec --methods iterative");
  expect(changed.status).toBe(2);
  expect(changed.stderr).toMatch(/error: emotion-counts .*another train\.csv\. Delete it/);
  expect(changed.stderr).toMatch(/error: hate-vectors .*another --vectors/);
  expect(changed.steps("failed")).toContain("tweets-counts iterative");
  expect(changed.steps("computed")).toEqual(["hate-counts iterative"]);
  expect(changed.table("table-1").map(([task]) => task)).toEqual(["hate-counts", "hate-vectors"]);
  expect(changed.notes).toMatch(/Left out emotion-counts.*Left out hate-counts \(search\).*another model/s);
  expect(read("results/emotion-counts/greedy.jsonl")).toBe(before);
});

test("misshapen data is refused in this command's terms, and once mended needs nothing deleted", async () => {
  const { data, reproduce } = workspace("misshapen");
  const faults = [
    ["sst2", "test.csv", /text/, "sentence"],
    ["emotion", "train.csv", /text/, "sentence"],
    ["hate", "train.csv", /,1$/gm, ",hateful"],
  ] as const;
  for (const [set, file, good, bad] of faults) {
    writeSet(data, set);
    writeFileSync(join(data, set, file), readFileSync(join(data, set, file), "utf8").replace(good, bad));
  }
  const flags = "--sets sst2,emotion,hate --features counts --methods greedy";
  const { status, stderr } = await reproduce(flags);
  expect(status).toBe(2);
  expect(stderr).toMatch(/emotion-counts .*no column "text".*Name its columns id, text and label/);
  expect(stderr).toMatch(/hate-counts .*"hateful"\..*label its positive rows 1/);
  expect(stderr).toMatch(/Skipped sst2 \(attribution\): it is on vectors.*--attribution-features counts/);

  for (const [set] of faults) writeSet(data, set);
  expect((await reproduce(flags)).steps("failed")).toEqual([]);
});

test("files that are not ours stay as they are, and our stale ones go", async () => {
  const { data, out, read, reproduce } = workspace("foreign");
  writeSet(data, "emotion");
  writeSet(data, "hate");
  mkdirSync(out("results/hate-counts"), { recursive: true });
  for (const file of ["index.html", "results/hate-counts/greedy.jsonl"]) writeFileSync(out(file), "mine");
  const first = await reproduce("--methods greedy");
  expect(first.status).toBe(2);
  expect(first.stderr).toMatch(/hate-counts has files, but no task\.json.*index\.html is not as flipset wrote it/s);
  expect(existsSync(out("figures/k-greedy.svg"))).toBe(true);

  writeFileSync(out("tables/table-a3.csv"), "mine");
  rmSync(out("results/emotion-counts/greedy.jsonl"));
  await reproduce("--redraw");
  expect(readdirSync(out("figures"))).toEqual([]);
  expect(["index.html", "results/hate-counts/greedy.jsonl", "tables/table-a3.csv"].map(read)).toEqual([
    "mine",
    "mine",
    "mine",
  ]);
});

test("--download fetches a set first, and one that fails stops no other", async () => {
  const { reproduce } = workspace("download");
  const reviews = (part: string, rows: number) =>
    sst2File(range(rows).map((at) => ({ id: `${part}_${at}`, text: `word${at % 7} film`, label: at % 2 })));
  const { mirror } = await startMirror({ "/train.jsonl": reviews("train", 6920), "/dev.jsonl": reviews("dev", 872) });
  const result = await reproduce(`--download --mirror ${mirror} --sets sst2,emotion --methods greedy --limit 1`);
  expect(result.status).toBe(1);
  expect(result.steps("failed")).toEqual(["emotion download"]);
  expect(result.stderr).not.toContain("Add --download");
  expect(result.stderr).toMatch(/Skipped sst2-counts \(example\): no test row begins/);
  expect(result.stderr).toMatch(/Skipped sst2-vectors .*no word vectors\. Add --vectors/);
  expect(result.table("table-a1")).toEqual([["sst2", "6,920 (6,920)", "872 (872)", "50% (52%)"]]);
});

test.concurrent.each([
  ["--sets imdb", "Choose from sst2"],
  ["--limit essay=3", "NAME=N"],
  ["--limit 0", "from 1"],
  ["--mirror x", "is for --download"],
  ["--sets hate --parts attribution", "no work"],
  ["--sets hate", "holds no results"],
])("%s is refused", async (flags, message) => {
  const { args, options } = workspace("empty");
  expect(await run(args(flags), options)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

describe.skipIf(!hasRuntime)("BERT (needs onnxruntime-node)", () => {
  test("essays are cut, no row past the limit is embedded, and another encoder is refused", async () => {
    const { cwd, data, records, reproduce } = workspace("bert");
    writeSet(data, "essays");
    writeEncoder(join(cwd, "tiny"));
    const flags = "--features bert --sets essays --parts tables --limit 4";
    const first = await reproduce(`${flags} --encoder tiny --essay-tokens 4`);
    expect(first.status).toBe(0);
    expect(first.notes).toContain("cut at 4 tokens, and mean-pooled from the encoder tiny: essays-bert");
    expect(first.notes).toContain("l2 = 10");
    expect(first.table("table-a2")[0][1]).toBe("4 of 12");
    expect(records("essays-bert/search").map(({ status }) => status)).toEqual(Array(4).fill("flipped"));
    // An entry of the cache is a key of 16 bytes, two floats and a checksum of 8.
    const cached = readdirSync(join(cwd, "cache"), { recursive: true, encoding: "utf8" }).filter((name) =>
      name.endsWith(".bin"),
    );
    expect(cached.reduce((sum, name) => sum + statSync(join(cwd, "cache", name)).size / 32, 0)).toBe(60 + 4);

    expect((await reproduce(`${flags} --encoder tiny`)).stderr).toContain("another --essay-tokens (4, and now 128)");
    writeEncoder(join(cwd, "tiny"), 2);
    expect((await reproduce(`${flags} --encoder tiny --essay-tokens 4`)).stderr).toContain("another --encoder");
  });
});
