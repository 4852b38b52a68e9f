import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { FlipRecord } from "../../src/record/record.js";
import { run } from "./run.js";

const GOOD = ["warm", "witty", "bright", "moving", "fresh"];
const BAD = ["dull", "flat", "tired", "noisy", "stale"];
const PLAIN = ["film", "plot", "cast", "score", "ending", "script", "pace"];

/** Made-up reviews as CSV, the same on every run, with some words on the wrong side. */
export function reviews(rows: number, prefix: string, seed = 1): string {
  let state = seed;
  const below = (bound: number) => {
    state = (state * 48271) % 2147483647;
    return state % bound;
  };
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
