import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { InputError } from "#src/base/errors.js";
import { counted } from "#src/base/wording.js";
import { reportFailure } from "#src/cli/failure.js";
import { addExamples } from "#src/cli/flags.js";
import { duration } from "#src/cli/format.js";
import { alignColumns } from "#src/cli/layout.js";
import { notice, paragraph, print, printJson, safeText, style, terminalWidth, warn } from "#src/cli/terminal.js";
import { ATTRIBUTION_SET, DEFAULTS, FEATURES, type Job, type Limits, METHODS, PARTS, SETS } from "./experiments.js";
import type { Inputs } from "./inputs.js";
import { MARK, type ResultTable, textOf } from "./report/cells.js";
import type { Outcome } from "./run.js";

interface ReproduceFlags extends Partial<Job> {
  output: string;
  download?: boolean;
  mirror?: string;
  redraw?: boolean;
  json?: boolean;
}

const LIMITED: readonly string[] = [...SETS, "attribution"];

/** For commander: comma-separated names, which add up when the flag is repeated and come out in their usual order. */
function someOf(choices: readonly string[]) {
  return (text: string, earlier: readonly string[] = []) => {
    const names = text.split(",").map((name) => name.trim());
    if (!names.every((name) => choices.includes(name)))
      throw new InvalidArgumentError(`Choose from ${choices.join(", ")}.`);
    return choices.filter((name) => names.includes(name) || earlier.includes(name));
  };
}

function parsePositive(text: string): number {
  if (!/^\d{1,15}$/.test(text) || Number(text) === 0) throw new InvalidArgumentError("Give a whole number from 1.");
  return Number(text);
}

function parseLimits(text: string, earlier: Limits = {}): Limits {
  const entries = text.split(",").map((item) => {
    const [, name, rows = ""] = /^(?:(.*)=)?(.*)$/s.exec(item.trim()) ?? [];
    if (name !== undefined && !LIMITED.includes(name)) {
      throw new InvalidArgumentError(`Give N, or NAME=N with one of ${LIMITED.join(", ")}.`);
    }
    return [name ?? "all", parsePositive(rows)];
  });
  return { ...earlier, ...Object.fromEntries(entries) };
}

export function register(program: Command): void {
  const command = program
    .command("reproduce")
    .description("Run the paper's experiments, and set the results beside its own. The same command resumes.")
    .argument("<data-dir>", "holds SET/train.csv and SET/test.csv, with the columns id, text and label")
    .requiredOption("-o, --output <dir>", "the folder for the results, tables and figures")
    .option("--redraw", "compute nothing: only rebuild the tables and figures from the saved results")
    .option("--jobs <n>", "threads to use (default: all cores)", parsePositive)
    .option("--json", "print what was done and the tables as JSON, and nothing else")
    .optionsGroup("A part of the whole (lists are comma-separated):")
    .option("--sets <names>", SETS.join(", "), someOf(SETS))
    .option("--features <kinds>", FEATURES.join(", "), someOf(FEATURES))
    .option("--methods <names>", METHODS.join(", "), someOf(METHODS))
    .option("--parts <names>", "tables (with the figures of k), examples, attribution", someOf(PARTS))
    .option("--limit <n>", "only the first test rows: N for all, SET=N, or attribution=N", parseLimits)
    .option("--attribution-features <kinds>", "the features of Figure A.1 (default: vectors)", someOf(FEATURES))
    .optionsGroup("Data and features:")
    .option("--download", "first fetch the sets that the data folder lacks")
    .option("--mirror <url>", "with --download: fetch from this copy")
    .option("--vectors <file>", "word vectors, for the sets that have no train.npy and test.npy")
    .option("--encoder <name|dir>", "bert-base-uncased as ONNX; without it, BERT is skipped")
    .option("--essay-tokens <n>", `the encoder cuts essays here (default: ${DEFAULTS.essayTokens})`, parsePositive)
    .optionsGroup("Options:");
  addExamples(command, [
    "flipset reproduce data -o paper-results --download --sets sst2 --features counts --limit 50",
    "flipset reproduce data -o paper-results --encoder bert-base-uncased",
  ]);
  command.action(run);
}

function kindOf(path: string): "folder" | "file" | undefined {
  try {
    return statSync(path).isDirectory() ? "folder" : "file";
  } catch {
    return undefined;
  }
}

function checkFlags(dataDir: string, { download, mirror, redraw, vectors }: ReproduceFlags): void {
  if (mirror !== undefined && !download) throw new InputError("bad-option", "--mirror is for --download. Add that.");
  if (redraw && download) throw new InputError("bad-option", "--redraw needs no --download. Leave one out.");
  if (kindOf(dataDir) === "file" || (!kindOf(dataDir) && !download && !redraw)) {
    const wayOut = "Name the folder that holds sst2/train.csv and the rest, or a new one with --download";
    throw new InputError("file-not-found", `There is no folder "${dataDir}". ${wayOut}.`);
  }
  if (vectors !== undefined && kindOf(vectors) !== "file") {
    throw new InputError("file-not-found", `--vectors ${vectors}: there is no such file. Check the path.`);
  }
}

function makeFolder(path: string): void {
  try {
    mkdirSync(path, { recursive: true });
  } catch (cause) {
    const message = `Cannot make the folder "${path}" (${(cause as NodeJS.ErrnoException).code}). Choose another -o.`;
    throw new InputError("unwritable-file", message, { cause });
  }
}

async function download({ dataDir, sets }: Job, mirror: string | undefined): Promise<Outcome[]> {
  const { downloadSets } = await import("./download/download.js");
  const results = await downloadSets(dataDir, sets, { mirror, onNotice: notice });
  const failed = results.filter(({ status }) => status === "failed");
  return failed.map(({ set, reason }) => ({ task: set, steps: ["download"], status: "failed", reason }));
}

/** Figure A.1 has features of its own, so --features can rule it out unnoticed. */
function attributionLeftOut({ parts, sets, features, attributionFeatures }: Job): Outcome[] {
  const isAsked = parts.includes("attribution") && sets.includes(ATTRIBUTION_SET);
  if (!isAsked || attributionFeatures.some((kind) => features.includes(kind))) return [];
  const reason = `it is on ${attributionFeatures.join(", ")}. Add that to --features, or give --attribution-features ${features[0]}`;
  return [{ task: ATTRIBUTION_SET, steps: ["attribution"], status: "skipped", reason }];
}

/** The run goes on. A failure while running (1) outranks bad input (2). */
function fail(error: Error): void {
  const status = reportFailure(error);
  if (process.exitCode !== 1) process.exitCode = status;
}

function tell({ error, ...outcome }: Outcome): Omit<Outcome, "error"> {
  const { task, steps, status, reason } = outcome;
  const subject = `${task} (${steps.join(", ")})`;
  if (status === "failed") {
    const message = `${subject}: ${reason}`;
    fail(error instanceof InputError ? new InputError(error.code, message) : new Error(message, { cause: error }));
  } else if (status === "computed") notice(`Computed ${subject}.`);
  else notice(`Skipped ${subject}: ${reason ?? "done already"}.`);
  return outcome;
}

function showTable({ title, columns, rows }: ResultTable): string[] {
  const lines = [columns, ...rows.map((cells) => cells.map(textOf))];
  return [style.bold(title), ...alignColumns(lines, "l".padEnd(columns.length, "r"), terminalWidth()), ""];
}

/** Rebuilds the tables and figures from all that is saved, and says where they are. */
async function finish({ output: outputDir }: Job, inputs: Inputs, outcomes: Outcome[], json = false): Promise<void> {
  const { loadResults } = await import("./report/load.js");
  const { writeReport } = await import("./report/write.js");
  const { results, leftOut } = loadResults(outputDir, inputs);
  warn(leftOut);
  if (results.length === 0) {
    if (json) printJson({ outcomes, notes: leftOut, tables: [], examples: [], files: [] });
    const wayOut = outcomes.length > 0 ? "The lines above say why" : "Check -o, or leave out --redraw";
    if (process.exitCode) return;
    throw new InputError("file-not-found", `${outputDir} holds no results to make tables from. ${wayOut}.`);
  }
  const { written, blocked, ...report } = await writeReport(outputDir, results, leftOut);
  for (const name of blocked) {
    const message = `${join(outputDir, name)} is not as flipset wrote it, so it was not replaced. Move it away, and add --redraw.`;
    fail(new InputError("unwritable-file", message));
  }
  if (json) return printJson({ outcomes, ...report, files: written });
  const shown = report.tables.filter(({ name }) => name === "table-1" || name === "search");
  const legend = shown.length > 0 ? `The paper's figures are in brackets; ${MARK} marks a large difference. ` : "";
  const wrote = `Wrote ${counted(written.length, "file")} of tables and figures to ${outputDir}, in ${duration(process.uptime())}.`;
  const start = written.includes("index.html") ? ` Start with ${join(outputDir, "index.html")}.` : "";
  print(shown.flatMap(showTable), paragraph(safeText(legend + wrote + start)));
}

async function run(dataDir: string, flags: ReproduceFlags): Promise<void> {
  checkFlags(dataDir, flags);
  const job: Job = { ...DEFAULTS, ...flags, dataDir };
  const { runTask, tasksOf } = await import("./run.js");
  const { Inputs } = await import("./inputs.js");
  const chosen = flags.redraw ? [] : tasksOf(job);
  if (!flags.redraw && chosen.length === 0) {
    const where = `The examples are on sst2 and essays, and attribution is on sst2 with --attribution-features ${job.attributionFeatures}`;
    throw new InputError("bad-option", `These --parts have no work in these --sets and --features. ${where}.`);
  }
  if (!flags.redraw) makeFolder(job.output);
  const outcomes = flags.download ? (await download(job, flags.mirror)).map(tell) : [];
  const notFetched = outcomes.map(({ task }) => task);
  const inputs = new Inputs(job);
  for (const task of chosen.filter(({ set }) => !notFetched.includes(set)))
    for await (const outcome of runTask(job, task, inputs)) outcomes.push(tell(outcome));
  if (!flags.redraw) outcomes.push(...attributionLeftOut(job).map(tell));

  await finish(job, inputs, outcomes, flags.json);
}
