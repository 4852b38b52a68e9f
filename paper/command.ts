import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { InputError } from "#src/base/errors.js";
import { counted } from "#src/base/wording.js";
import { reportFailure } from "#src/cli/failure.js";
import { addExamples } from "#src/cli/flags.js";
import { duration } from "#src/cli/format.js";
import { alignColumns } from "#src/cli/layout.js";
import { startProgress } from "#src/cli/progress.js";
import { notice, paragraph, print, printJson, safeText, style, terminalWidth, warn } from "#src/cli/terminal.js";
import type { Method } from "#src/record/record.js";
import type { Display, Job, Outcome } from "./job.js";
import { MARK, type ResultTable, textOf } from "./report/cells.js";
import type { Event } from "./run.js";
import type { Sources } from "./sources.js";
import * as tasks from "./tasks.js";

interface ReproduceFlags {
  output: string;
  sets?: tasks.SetName[];
  features?: tasks.Features[];
  methods?: Method[];
  parts?: tasks.Part[];
  attributionFeatures?: tasks.Features[];
  limit?: tasks.Limits;
  essayTokens?: number;
  vectors?: string;
  encoder?: string;
  download?: boolean;
  mirror?: string;
  redraw?: boolean;
  jobs?: number;
  json?: boolean;
}

const DISPLAY: Display = { notice, warn, progress: startProgress };
const LIMITED: readonly string[] = [...tasks.SETS, "attribution"];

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

function parseLimits(text: string, earlier: tasks.Limits = {}): tasks.Limits {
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
    .option("--sets <names>", tasks.SETS.join(", "), someOf(tasks.SETS))
    .option("--features <kinds>", tasks.FEATURES.join(", "), someOf(tasks.FEATURES))
    .option("--methods <names>", tasks.METHODS.join(", "), someOf(tasks.METHODS))
    .option("--parts <names>", "tables (with the figures of k), examples, attribution", someOf(tasks.PARTS))
    .option("--limit <n>", "only the first test rows: N for all, SET=N, or attribution=N", parseLimits)
    .option("--attribution-features <kinds>", "the features of Figure A.1 (default: vectors)", someOf(tasks.FEATURES))
    .optionsGroup("Data and features:")
    .option("--download", "first fetch the sets that the data folder lacks")
    .option("--mirror <url>", "with --download: fetch from this copy")
    .option("--vectors <file>", "word vectors, for the sets that have no train.npy and test.npy")
    .option("--encoder <name|dir>", "bert-base-uncased as ONNX; without it, BERT is skipped")
    .option("--essay-tokens <n>", `the encoder cuts essays here (default: ${tasks.ESSAY_TOKENS})`, parsePositive)
    .optionsGroup("Options:");
  addExamples(command, [
    "flipset reproduce data -o paper --download --sets sst2 --features counts --limit 50",
    "flipset reproduce data -o paper --encoder bert-base-uncased",
  ]);
  command.action(run);
}

function jobOf(dataDir: string, flags: ReproduceFlags): Job {
  const { sets = tasks.SETS, features = tasks.FEATURES, methods = tasks.METHODS, parts = tasks.PARTS } = flags;
  const { attributionFeatures = ["vectors"], essayTokens = tasks.ESSAY_TOKENS, limit: limits = {} } = flags;
  const { output: outputDir, vectors, encoder, jobs } = flags;
  const chosen = { sets, features, methods, parts, attributionFeatures, limits };
  return { dataDir, outputDir, ...chosen, essayTokens, vectors, encoder, jobs };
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

async function download({ dataDir, sets }: Job, mirror: string | undefined): Promise<Event[]> {
  const { downloadSets } = await import("./download/index.js");
  const failed = (await downloadSets(dataDir, sets, { mirror, onNotice: notice })).filter(
    (one) => one.status === "failed",
  );
  return failed.map(({ set, reason }) => ({ task: set, steps: ["download"], status: "failed", reason }));
}

/** Figure A.1 has features of its own, so --features can rule it out unnoticed. */
function attributionLeftOut({ parts, sets, features, attributionFeatures }: Job): Event[] {
  const isAsked = parts.includes("attribution") && sets.includes(tasks.ATTRIBUTION_SET);
  if (!isAsked || attributionFeatures.some((kind) => features.includes(kind))) return [];
  const reason = `it is on ${attributionFeatures.join(", ")}. Add that to --features, or give --attribution-features ${features[0]}`;
  return [{ task: tasks.ATTRIBUTION_SET, steps: ["attribution"], status: "skipped", reason }];
}

/** The run goes on. A failure while running (1) outranks bad input (2). */
function fail(error: Error): void {
  const status = reportFailure(error);
  if (process.exitCode !== 1) process.exitCode = status;
}

function tell({ error, ...outcome }: Event): Outcome {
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
async function finish({ outputDir }: Job, sources: Sources, outcomes: Outcome[], json = false): Promise<void> {
  const { loadResults, writeReport } = await import("./report/index.js");
  const { results, leftOut } = loadResults(outputDir, sources);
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
  const job = jobOf(dataDir, flags);
  const { runTask, tasksOf } = await import("./run.js");
  const { Sources } = await import("./sources.js");
  const chosen = flags.redraw ? [] : tasksOf(job);
  if (!flags.redraw && chosen.length === 0) {
    const where = `The examples are on sst2 and essays, and attribution is on sst2 with --attribution-features ${job.attributionFeatures}`;
    throw new InputError("bad-option", `These --parts have no work in these --sets and --features. ${where}.`);
  }
  if (!flags.redraw) makeFolder(job.outputDir);
  const outcomes = flags.download ? (await download(job, flags.mirror)).map(tell) : [];
  const notFetched = outcomes.map(({ task }) => task);
  const sources = new Sources(job, DISPLAY);
  for (const task of chosen.filter(({ set }) => !notFetched.includes(set)))
    for await (const event of runTask(job, task, sources, DISPLAY)) outcomes.push(tell(event));
  if (!flags.redraw) outcomes.push(...attributionLeftOut(job).map(tell));

  await finish(job, sources, outcomes, flags.json);
}
