import { join } from "node:path";
import { type Command, Option } from "commander";
import { fit } from "../../api/fit.js";
import { InputError } from "../../base/errors.js";
import { integer, shellWord } from "../../base/wording.js";
import { examplePath, saveExample } from "../../demo/example.js";
import { contestMistake } from "../../demo/mistake.js";
import { readTable } from "../../io/read-table.js";
import { prepareQueries } from "../../query/queries.js";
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
    showRecord(record),
    "",
    showLegend(record),
    "",
    suggest("Try next:", [
      "demo --serve          # review its predictions in a browser",
      "demo --save example   # get the files, to fit, explain and audit",
    ]),
  );
}
