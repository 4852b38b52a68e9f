import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Command, Option } from "commander";
import { explainPrepared } from "../../api/explain.js";
import { fit } from "../../api/fit.js";
import { InputError } from "../../base/errors.js";
import { integer, shellWord } from "../../base/wording.js";
import { readTable } from "../../io/read-table.js";
import { writeFileAtomically } from "../../io/write-file.js";
import { factsOf } from "../../model/facts.js";
import type { Model } from "../../model/model.js";
import { type Queries, sliceQueries } from "../../model/queries.js";
import { rowEvidence } from "../../query/evidence.js";
import { prepareQueries } from "../../query/queries.js";
import type { FlipRecord } from "../../record/record.js";
import { probabilities } from "../../solver/problem.js";
import { isPositive } from "../../task/outcome.js";
import { addExamples, parseCount } from "../flags.js";
import { percent } from "../format.js";
import { showRecord } from "../show-record.js";
import { showLegend } from "../show-rows.js";
import { paragraph, print, printJson, safeText, style, warn } from "../terminal.js";

interface DemoFlags {
  save?: string;
  serve?: boolean;
  port?: number;
  json?: boolean;
}

const FILES = ["train.csv", "test.csv", "CREDIT.md"] as const;
/** A set of this size can be read on one screen. */
const READABLE_ROWS = 10;

export function register(program: Command): void {
  const command = program
    .command("demo")
    .description("Train a spam filter on the bundled subject lines, and contest one of its mistakes. Works offline.")
    .addOption(new Option("--save <folder>", "copy the example's files there instead").conflicts(["serve", "json"]))
    .addOption(new Option("--serve", "open the review page on the example instead").conflicts("json"))
    .option("--port <n>", "with --serve: the port", parseCount)
    .option("--json", "print the record as JSON, and nothing else");
  addExamples(command, ["flipset demo", "flipset demo --serve", "flipset demo --save example"]);
  command.action(run);
}

function suggest(title: string, commands: readonly string[]): string[] {
  // Under npx the command is on no path of the user's own.
  const name = process.env.npm_command === "exec" ? "npx flipset" : "flipset";
  return [title, ...commands.map((command) => `  ${style.cyan(safeText(`${name} ${command}`))}`)];
}

async function save(folder: string): Promise<void> {
  await saveExample(folder);
  const [train, test, model, results] = ["train.csv", "test.csv", "spam.flipset", "results.jsonl"].map((name) =>
    shellWord(join(folder, name)),
  );
  print(
    paragraph(`Wrote train.csv, test.csv and CREDIT.md to ${safeText(folder)}.`),
    "",
    suggest("Try next:", [
      `fit ${train} -o ${model}`,
      `explain ${model} "Your free invitation"`,
      `audit ${model} ${test} -o ${results}`,
    ]),
  );
}

async function run(flags: DemoFlags): Promise<void> {
  if (flags.port !== undefined && !flags.serve) throw new InputError("bad-option", "--port needs --serve.");
  if (flags.save !== undefined) return save(flags.save);
  const training = await readTable(examplePath("train.csv"));
  const model = await fit(training, { positive: "spam" });
  const heldOut = await prepareQueries(model, await readTable(examplePath("test.csv")));
  if (flags.serve) return (await import("./serve.js")).serveUntilInterrupted(model, heldOut, { port: flags.port });

  const { accuracy, record } = await contestMistake(model, heldOut);
  warn(record.warnings);
  if (flags.json) return printJson(record);
  const opening =
    `Trained a spam filter on ${integer(training.length)} subject lines from the SpamAssassin public corpus. ` +
    `It is right on ${percent(accuracy)} of ${integer(heldOut.records.length)} held-out lines. ` +
    "This one is real mail, which it calls spam:";
  print(
    paragraph(opening),
    "",
    showRecord(record, { facts: factsOf(model) }),
    "",
    showLegend(record, factsOf(model)),
    "",
    suggest("Try next:", [
      "demo --serve          # review its predictions in a browser",
      "demo --save example   # get the files, to fit, explain and audit",
    ]),
  );
}

/** The build derives these files, and puts them in dist/cli/example. */
function examplePath(name: (typeof FILES)[number]): string {
  return fileURLToPath(new URL(`../example/${name}`, import.meta.url));
}

/** Copies the example into a folder. Writes nothing if that would replace a different file of the same name. */
async function saveExample(folder: string): Promise<void> {
  const copies = await Promise.all(
    FILES.map(async (name) => ({ path: join(folder, name), content: await readFile(examplePath(name)) })),
  );
  for (const { path, content } of copies) {
    const existing = await readFile(path).catch(() => undefined);
    if (existing && !existing.equals(content)) {
      throw new InputError("unwritable-file", `${path} exists, and is not the example's. Choose another folder.`);
    }
  }
  await mkdir(folder, { recursive: true }).catch((cause: NodeJS.ErrnoException) => {
    const message = `Cannot make the folder "${folder}" (${cause.code}). Choose another.`;
    throw new InputError("unwritable-file", message, { cause });
  });
  for (const { path, content } of copies) await writeFileAtomically(path, content);
}

/**
 * Contests the mistake that a person would appeal against: real mail marked as spam.
 * Of those false alarms, it takes the most confident one whose whole set is short enough to read.
 */
async function contestMistake(model: Model, heldOut: Queries): Promise<{ accuracy: number; record: FlipRecord }> {
  const { coefficients, threshold, classes } = model;
  const scores = probabilities(heldOut.features, coefficients);
  const predicted = (row: number) => classes[isPositive(scores[row], threshold) ? 1 : 0];
  const mistakes = [...scores.keys()].filter((row) => predicted(row) !== heldOut.records[row].label);
  const falseAlarms = mistakes.filter((row) => predicted(row) === classes[1]).sort((a, b) => scores[b] - scores[a]);
  for (const row of falseAlarms) {
    const query = sliceQueries(heldOut, row, row + 1);
    const record = await explainPrepared(model, query);
    if (record.status !== "flipped" || record.rows.length > READABLE_ROWS) continue;
    const evidence = await rowEvidence(model, query, record.rows, { action: "remove" });
    return { accuracy: 1 - mistakes.length / scores.length, record: { ...record, evidence } };
  }
  throw new Error(`No false alarm rests on ${READABLE_ROWS} rows or fewer, so the demo has none to show.`);
}
