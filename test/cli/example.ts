import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { FlipRecord } from "../../src/record/record.js";
import { run } from "./run.js";

const GOOD = ["warm", "witty", "bright", "moving", "fresh"];
const BAD = ["dull", "flat", "tired", "noisy", "stale"];
const PLAIN = ["film", "plot", "cast", "score", "ending", "script", "pace"];

function seededBelow(seed: number) {
  let state = seed;
  return (bound: number) => {
    state = (state * 48271) % 2147483647;
    return state % bound;
  };
}

const TOPICS = Object.entries({
  account: ["password", "login", "profile"],
  billing: ["invoice", "refund", "charge"],
  delivery: ["parcel", "courier", "late"],
});

/** Made-up tickets of three classes as CSV, each with two words of its own topic and one of any. */
export function tickets(rows: number, prefix: string, seed = 1): string {
  const below = seededBelow(seed);
  const lines = Array.from({ length: rows }, (_, row) => {
    const words = [row % 3, row % 3, below(3)].map((topic) => TOPICS[topic][1][below(3)]);
    return `${prefix}${row},${TOPICS[row % 3][0]},${words.join(" ")}`;
  });
  return `id,label,text\n${lines.join("\n")}\n`;
}

/** Made-up reviews as CSV, the same on every run, with some words on the wrong side. */
export function reviews(rows: number, prefix: string, seed = 1): string {
  const below = seededBelow(seed);
  const lines = Array.from({ length: rows }, (_, row) => {
    const good = row % 2 === 0;
    const mood = () => (below(5) > 0 === good ? GOOD : BAD)[below(5)];
    return `${prefix}${row},${good ? "good" : "bad"},${mood()} ${PLAIN[below(7)]} ${mood()},author${row % 9}`;
  });
  return `id,label,text,author\n${lines.join("\n")}\n`;
}

/** Writes train.csv and test.csv into the folder, and fits model.flipset. */
export async function fitReviews(folder: string, testRows = 12): Promise<void> {
  writeFileSync(join(folder, "train.csv"), reviews(120, "r"));
  writeFileSync(join(folder, "test.csv"), reviews(testRows, "q", 7));
  const { status, stderr } = await run(["fit", "train.csv", "-o", "model.flipset"], { cwd: folder });
  if (status !== 0) throw new Error(stderr);
}

export function readJsonLines(path: string): FlipRecord[] {
  return readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}
