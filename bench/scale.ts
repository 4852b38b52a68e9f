// Time and peak memory as the rows grow. Arguments: any of tweets, sparse, dense.
// FLIPSET_OTHER names another build's dist/cli/main.js, to explain the same model in turns.
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "csv-stringify/sync";
import { encodeNpy } from "#src/io/npy.js";
import { readTable } from "#src/node.js";
import { dataFile, flipset, type Run, readRecords, rounded, runBuild, SCRATCH, seededUniform } from "./harness.js";

const scratch = (name: string): string => join(SCRATCH, name);
const show = ({ seconds, peakMegabytes }: Run): string => `${rounded(seconds)} s, ${Math.round(peakMegabytes)} MB`;

const uniform = seededUniform();
const drawLabel = (logit: number): number => Number(uniform() < 1 / (1 + Math.exp(-logit)));

async function tweets(): Promise<void> {
  const rows = await readTable(dataFile("tweets-large", "train.csv"));
  const sample = rows
    .map((row) => ({ row, key: uniform() }))
    .sort((a, b) => a.key - b.key)
    .slice(0, rows.length / 10);
  const runs = [sample.map(({ row }) => row), [...rows]].map((train) => {
    writeFileSync(scratch("train.csv"), stringify(train, { header: true }));
    flipset("fit", scratch("train.csv"), "-o", scratch("model"));
    const test = dataFile("tweets-large", "test.csv");
    const run = flipset("audit", scratch("model"), test, "-o", scratch("results.jsonl"));
    console.log(`tweets-large, ${train.length} rows, whole test file: ${show(run)}`);
    return run;
  });
  console.log(
    `  time ×${rounded(runs[1].seconds / runs[0].seconds)}, memory ×${rounded(runs[1].peakMegabytes / runs[0].peakMegabytes)}`,
  );
}

function fitAndExplain(name: string, fitFlags: string[], testFlags: string[]): void {
  console.log(`${name}\n  fit: ${show(flipset("fit", scratch("train.csv"), "-o", scratch("model"), ...fitFlags))}`);
  const audit = flipset("audit", scratch("model"), scratch("test.csv"), "-o", scratch("results.jsonl"), ...testFlags);
  const [{ status, k, rows }] = readRecords(scratch("results.jsonl"));
  console.log(`  one record (${status}, k = ${k}): ${show(audit)}`);
  const explain = ["explain", scratch("model"), "--from", scratch("test.csv"), "--row", "0", ...testFlags];
  const other = process.env.FLIPSET_OTHER;
  for (let round = 0; round < (other ? 3 : 1); round++) {
    const [ours, theirs] = [flipset(...explain), other && runBuild(other, explain)];
    const beside = theirs ? `; the other: ${show(theirs)}; ratio ${rounded(ours.seconds / theirs.seconds)}` : "";
    console.log(`  explain: ${show(ours)}${beside}`);
  }
  if (!other) return;
  runBuild(other, ["audit", scratch("model"), scratch("test.csv"), "-o", scratch("other.jsonl"), ...testFlags]);
  console.log(`  the same set: ${String(readRecords(scratch("other.jsonl"))[0].rows) === String(rows)}`);
}

/** Words follow Zipf's law, and each has a small random effect on the label. */
function sparse(rows = 1_000_000, vocabulary = 200_000): void {
  const effects = Float64Array.from({ length: vocabulary }, () => uniform() - 0.5);
  const line = (): string => {
    const words = Array.from({ length: 20 + Math.floor(21 * uniform()) }, () => Math.floor(vocabulary ** uniform()));
    return `${words.map((word) => `w${word}`).join(" ")},${drawLabel(words.reduce((sum, word) => sum + effects[word], 0))}\n`;
  };
  writeFileSync(scratch("test.csv"), `text,label\n${line()}`);
  writeFileSync(scratch("train.csv"), "text,label\n");
  for (let row = 0; row < rows; row += 10_000)
    appendFileSync(scratch("train.csv"), Array.from({ length: 10_000 }, line).join(""));
  fitAndExplain(`${rows} rows of about 30 words`, [], []);
}

function dense(rows = 200_000, columns = 768): void {
  const effects = Float64Array.from({ length: columns }, () => uniform() - 0.5);
  for (const [split, count] of [
    ["train", rows],
    ["test", 1],
  ] as const) {
    const data = new Float32Array(count * columns).map(() => uniform() - 0.5);
    const labels = Array.from({ length: count }, (_, row) =>
      drawLabel(effects.reduce((sum, effect, column) => sum + effect * data[row * columns + column], 0)),
    );
    writeFileSync(scratch(`${split}.csv`), `label\n${labels.join("\n")}\n`);
    for (const piece of encodeNpy(data, [count, columns])) appendFileSync(scratch(`${split}.npy`), piece);
  }
  fitAndExplain(`${rows} × ${columns} float32`, ["--matrix", scratch("train.npy")], ["--matrix", scratch("test.npy")]);
}

for (const [name, run] of Object.entries({ tweets, sparse, dense })) {
  if (process.argv.length === 2 || process.argv.includes(name)) await run();
}
