#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command } from "commander";
import { type OptionSpelling, spellOptionsAs } from "../base/options.js";
import { enableFusedArithmetic } from "../threads/fused-arithmetic.js";
import { handleClosedPipes, reportFailure } from "./failure.js";
import { printError } from "./terminal.js";

const COMMANDS = new Map([
  ["demo", "train on the bundled example and contest one prediction"],
  ["fit", "train a model and save it as one file"],
  ["explain", "find the training rows that flip one prediction"],
  ["audit", "do the same for every row of a file, and summarise"],
  ["whatif", "retrain with your own removals and relabels"],
  ["repair", "find the rows that correct several cases, and write the table"],
  ["shift", "find the rows behind a gap, a loss or a coefficient"],
  ["rank", "rank training rows by an attribution method"],
  ["verify", "retrain from scratch, and confirm or refute records"],
  ["serve", "open the review page"],
  ["worker", "take audit work from a queue"],
  ["reproduce", "run the paper's experiments, and compare the results"],
]);

const OUTRO = `
Start here:
  flipset demo
  flipset fit train.csv -o model.flipset
  flipset explain model.flipset "the text of one case"

Exit status: 0 for an answer, 1 for a refuted record or a failure while
running, 2 for bad usage or input.`;

/** Commander's messages name the mistake, but seldom the way out. */
function withWayOut(message: string, name: string): string {
  const mistake = message.replace(/^error: /, "").trim();
  if (mistake.includes("Did you mean")) return mistake.replace("\n", " ");
  const quotes = mistake.startsWith("too many arguments") ? " Put a text or a path with spaces in quotes." : "";
  return `${mistake.replace(/\.?$/, ".")}${quotes} See flipset ${COMMANDS.has(name) ? `${name} ` : ""}--help.`;
}

const asFlag: OptionSpelling = (name, value) => {
  const flag = `--${name.replace(/(?<=[a-z])[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
  if (value === "false") return flag.replace("--", "--no-");
  return value === undefined || value === "true" ? flag : `${flag} ${value}`;
};

function createProgram(name: string): Command {
  const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  return new Command("flipset")
    .description("Find the fewest training rows whose removal flips a prediction, and prove it by retraining.")
    .version(version)
    .addHelpText("after", OUTRO)
    .configureOutput({ outputError: (message) => printError(withWayOut(message, name)) })
    .exitOverride();
}

async function main(args: readonly string[]): Promise<void> {
  const name = args[0] === "help" ? args[1] : args[0];
  const program = createProgram(name);
  if (COMMANDS.has(name)) {
    // Only the chosen command is loaded, which keeps start-up short.
    const file = name === "reproduce" ? "../paper/command.js" : `./commands/${name}.js`;
    const command: { register(program: Command): void } = await import(file);
    command.register(program);
  } else {
    for (const [listed, summary] of COMMANDS) program.command(listed).summary(summary);
  }
  await program.parseAsync(args, { from: "user" });
}

spellOptionsAs(asFlag);
enableFusedArithmetic();
handleClosedPipes();
try {
  await main(process.argv.slice(2));
} catch (error) {
  process.exitCode = reportFailure(error);
}
