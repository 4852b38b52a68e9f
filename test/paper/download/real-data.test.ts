import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { downloadSets } from "../../../paper/download/download.js";
import { paperSplit } from "../../../paper/download/split.js";
import { temporaryFolder } from "../../cli/run.js";
import { emotionFile, essayFiles, type Files, hateArchive, range, sst2File, startMirror } from "./mirror.js";

type Cells = { id: string; text: string; label: string };

const data = process.env.FLIPSET_DATA ?? "../shared/data";
const dataDir = temporaryFolder();
const read = (set: string, part: string) =>
  parse<Cells>(readFileSync(join(data, set, `${part}.csv`)), { columns: true });
const both = (set: string) => [...read(set, "train"), ...read(set, "test")];

/** The index's order cannot be told from its ids, so it is recovered by undoing the split. */
function hateSource(): Files {
  const rows = both("hate");
  const { train, test } = paperSplit(range(rows.length));
  const ordered: Record<string, string>[] = [];
  [...train, ...test].forEach((place, at) => {
    ordered[place] = { ...rows[at], label: rows[at].label === "1" ? "hate" : "noHate" };
  });
  const others = range(241).map((at) => ({
    id: `${at}_0`,
    text: "a",
    label: "relation",
    user_id: "1",
    subforum_id: "1",
  }));
  return { ".zip": hateArchive([...others, ...ordered]) };
}

function essaySource(): Files {
  const rows = both("essays").map(({ id, text, label }) => {
    const cell = /[",]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    const pieces = cell.split("\ufffd").map((piece) => iconv.encode(piece, "windows-1252").toString("latin1"));
    return { id, cell: pieces.join("\x9d"), score: 17 + Number(label) };
  });
  return essayFiles([...rows, ...["10535", "10536"].map((id) => ({ id, cell: "a", score: 1 }))]);
}

test.skipIf(!existsSync(join(data, "emotion6"))).each<[string, () => Files]>([
  ["sst2", () => ({ "/train.jsonl": sst2File(read("sst2", "train")), "/dev.jsonl": sst2File(read("sst2", "test")) })],
  ["emotion", () => ({ "/train.txt": emotionFile(read("emotion6", "train").map(({ text, label }) => [text, label])) })],
  ["hate", hateSource],
  ["essays", essaySource],
])("%s, put back into its source's shape, is prepared into the same bytes", async (set, source) => {
  const { mirror } = await startMirror(source());
  const notices: string[] = [];
  const results = await downloadSets(dataDir, [set], { mirror, onNotice: (notice) => notices.push(notice) });
  expect(results).toEqual([{ set, status: "downloaded" }]);
  for (const file of ["train.csv", "test.csv"]) {
    expect(readFileSync(join(dataDir, set, file)).equals(readFileSync(join(data, set, file)))).toBe(true);
  }
  expect(notices.at(-1)).toMatch(/identical/);
});
