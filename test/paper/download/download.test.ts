import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { downloadSets } from "../../../paper/download/download.js";
import { masked } from "../../../paper/download/sets.js";
import { readTable } from "../../../src/io/read-table.js";
import { temporaryFolder } from "../../cli/run.js";
import { emotionFile, essayFiles, type Files, hateArchive, range, sst2File, startMirror } from "./mirror.js";

const root = temporaryFolder();
let folders = 0;
const newFolder = () => join(root, String(folders++));

async function download(sets: string[], files: Files, dataDir = newFolder(), signal?: AbortSignal) {
  const { mirror, requests } = await startMirror(files);
  const notices: string[] = [];
  const results = await downloadSets(dataDir, sets, { mirror, signal, onNotice: (notice) => notices.push(notice) });
  const read = (part: string) => readTable(join(dataDir, sets[0], `${part}.csv`));
  const find = async (...ids: string[]) => {
    const rows = [...(await read("train")), ...(await read("test"))];
    return ids.map((id) => rows.find((row) => row.id === id));
  };
  return { results, requests, dataDir, read, find, notices: notices.join("\n") };
}

const reviews = (part: string, rows: number, label = 1) =>
  sst2File(range(rows).map((at) => ({ id: `${part}_${at}`, text: `café, "take"\n${at}`, label: label * (at % 2) })));
const sst2 = { "/train.jsonl": reviews("train", 6920), "/dev.jsonl": reviews("dev", 872) };
const emotions = (kept: number) => ({
  "/train.txt": emotionFile(
    range(16_000).map((at) => [`i feel ${at}`, at < 16_000 - kept ? "fear" : ["sadness", "joy"][at % 2]]),
  ),
});
const posts = () =>
  range(10_944).map((at) => ({
    id: `${at}_1`,
    text: `"post , ${at} ü`,
    label: at < 10_703 ? ["noHate", "hate"][at % 2] : "idk/skip",
    user_id: "7",
    subforum_id: "8",
  }));

test("sst2 comes from its pinned commit, with credit, and only once", async () => {
  const { results, requests, notices, read, dataDir } = await download(["sst2"], sst2);
  expect(results).toEqual([{ set: "sst2", status: "downloaded" }]);
  expect(requests[0]).toMatch(
    /^\/successar\/instance_attributions_NLP\/raw\/2fc3a3f\w{33}\/Datasets\/SST\/data\/train/,
  );
  expect(notices).toMatch(/Socher.*Terms: none stated.*6,920 training and 872 test.*content differs/s);
  expect((await read("test"))[1]).toEqual({ id: "dev_1", text: 'café, "take"\n1', label: "1" });
  expect(readdirSync(dataDir, { recursive: true }).sort()).toEqual(["sst2", "sst2/test.csv", "sst2/train.csv"]);
  expect(await download(["sst2"], sst2, dataDir)).toMatchObject({ results: [{ status: "present" }], requests: [] });
});

test("emotion keeps joy and sadness, numbered by their place in the source", async () => {
  const { find, notices } = await download(["emotion"], emotions(10_028));
  expect(await find("train_0", "train_15998", "train_15999")).toEqual([
    undefined,
    { id: "train_15998", text: "i feel 15998", label: "0" },
    { id: "train_15999", text: "i feel 15999", label: "1" },
  ]);
  expect(notices).toMatch(/education and research.*explicit language/s);
});

test("hate is joined from the archive's files", async () => {
  const { find, notices, requests } = await download(["hate"], { ".zip": hateArchive(posts()) });
  expect(await find("3_1", "10703_1")).toEqual([
    { id: "3_1", text: '"post , 3 ü', label: "1", user_id: "7", subforum_id: "8" },
    undefined,
  ]);
  expect(requests).toEqual([expect.stringMatching(/^\/Vicomtech\/hate-speech-dataset\/archive\/b802137\w{33}\.zip$/)]);
  expect(notices).toMatch(/CC BY-SA.*offensive/s);
});

test("essays are read as Windows-1252, one a line whatever their quotes", async () => {
  const cells = ['"never closed', "it\x92s \x80\x9d", '"a ""b"", c"""', 'bare "quotes" '];
  const rows = range(12_978).map((id) => ({ id, cell: cells[id] ?? "words", score: 16 + (id % 4) }));
  const { find } = await download(["essays"], essayFiles(rows));
  expect((await find("0", "1", "2", "3", "10535", "10536")).map((row) => row && [row.text, row.label])).toEqual([
    ["never closed", "0"],
    ["it’s €\ufffd", "0"],
    ['a "b", c"', "1"],
    ['bare "quotes" ', "1"],
    undefined,
    undefined,
  ]);
});

test("tweets are a balanced, masked sample that says how it differs", async () => {
  const lines = range(30_000).map((at) => `"@name${at} hi, there ",${at < 12_000 ? 1 : 0}\n`);
  const { read, notices } = await download(["tweets"], { "/twitt30k.csv": `twitts,sentiment\n${lines.join("")}` });
  const parts = [await read("train"), await read("test")];
  expect(parts.map((rows) => rows.filter(({ label }) => label === "1").length / rows.length)).toEqual([0.5, 0.5]);
  expect(new Set(parts.flat().map(({ id }) => id)).size).toBe(19_000);
  expect(new Set(parts.flat().map(({ text }) => text))).toEqual(new Set(["@user hi, there "]));
  expect(notices).toMatch(
    /explicit language.*differs from the one behind flipset's published figures and from the paper's/,
  );
});

test("masking hides people and keeps other numbers", () => {
  expect(masked("@a_1 a.b@example.org (202) 555-0100, 2025550100")).toBe("@user [email] [phone], [phone]");
  const plain = "@ noon, day 12345678901 at example.org/status/2025550100";
  expect(masked(plain)).toBe(plain);
});

test.each<[string, RegExp, () => Files]>([
  ["sst2", /dev\.jsonl: .*HTTP 404/, () => ({ "/train.jsonl": sst2["/train.jsonl"] })],
  ["sst2", /dev\.jsonl has 871 rows, not 872/, () => ({ ...sst2, "/dev.jsonl": reviews("dev", 871) })],
  ["sst2", /has the label "2"/, () => ({ ...sst2, "/dev.jsonl": reviews("dev", 872, 2) })],
  ["emotion", /prepared train\.csv has 9,000 rows, not 9,025/, () => emotions(10_000)],
  ["emotion", /no column "emotion"/, () => ({ "/train.txt": "text;mood\na;joy\n" })],
  ["hate", /cut short/, () => ({ ".zip": hateArchive(posts().slice(0, 9)).subarray(0, 500) })],
  [
    "hate",
    /no "all_files\/0_1\.txt"/,
    () => ({ ".zip": hateArchive(posts().map((post) => ({ ...post, text: undefined }))) }),
  ],
  ["essays", /has 10 rows, not 12,978/, () => essayFiles(range(10).map((id) => ({ id, cell: "a", score: 1 })))],
  ["essays", /"" in place of a number/, () => essayFiles([{ id: 1, cell: "a", score: "" }])],
])("%s fails with %s, and leaves nothing", async (set, reason, files) => {
  const { results, dataDir } = await download([set], files());
  expect(results).toEqual([{ set, status: "failed", reason: expect.stringMatching(reason) }]);
  expect(readdirSync(dataDir)).toEqual([]);
});

test("a failure does not stop the other sets", async () => {
  const { results } = await download(["constructor", "tweets", "sst2"], sst2);
  expect(results.map(({ status }) => status)).toEqual(["failed", "failed", "downloaded"]);
  expect(results[0].reason).toMatch(/no public copy of "constructor"/);
});

test("a user's files are kept", async () => {
  const dataDir = newFolder();
  const mine = ["sst2/train.npy", "emotion/test.csv", "hate"].map((path) => join(dataDir, path));
  for (const set of ["sst2", "emotion"]) mkdirSync(join(dataDir, set), { recursive: true });
  for (const path of mine) writeFileSync(path, "mine");
  const { results, notices, requests } = await download(["sst2", "emotion", "hate"], sst2, dataDir);
  expect(results.map(({ status, reason }) => reason ?? status)).toEqual([
    "downloaded",
    expect.stringMatching(/test\.csv exists/),
    expect.stringMatching(/Cannot save in .*hate/),
  ]);
  expect(requests.length).toBe(2);
  expect(notices).toMatch(/\.npy files .* are older/);
  expect(mine.map((path) => readFileSync(path, "utf8"))).toEqual(["mine", "mine", "mine"]);
  expect(readdirSync(join(dataDir, "sst2")).sort()).toEqual(["test.csv", "train.csv", "train.npy"]);
});

test("an interruption keeps the finished sets and nothing else", async () => {
  const [stop, dataDir, reason] = [new AbortController(), newFolder(), new Error("stopped")];
  const files: Files = { ...sst2, "/train.txt": (out) => out.write("text;", () => stop.abort(reason)) };
  await expect(download(["sst2", "emotion"], files, dataDir, stop.signal)).rejects.toBe(reason);
  expect(readdirSync(dataDir)).toEqual(["sst2"]);
});

test.each(["", "nowhere", "file:///tmp"])("the mirror %j is refused", async (mirror) => {
  await expect(downloadSets(root, [], { mirror, onNotice: () => {} })).rejects.toThrow(/http or https/);
});
