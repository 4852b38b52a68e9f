import type { Command } from "commander";
import { checkRankOptions, type RankOptions, rankPrepared } from "../../api/rank.js";
import * as flagsOf from "../flags.js";
import { openModel, readQuery } from "../inputs.js";
import { withStatus } from "../progress.js";
import { showRanking } from "../show-ranking.js";
import { print, printJson, warn } from "../terminal.js";

interface RankFlags extends flagsOf.QueryFlags, flagsOf.ModelFlags, Omit<RankOptions, "matrix" | "signal"> {
  json?: boolean;
}

const METHODS = `
Methods, each with the highest score first:
  prediction       removing the row moves the prediction toward flipping
  leave-one-out    the same, corrected for the row's leverage: closer, slower
  loss             removing the row raises the query's loss (classic influence)
  relative         loss as a cosine, which discounts outliers
  gradient-dot     the row's loss gradient times the query's
  gradient-cosine  the same as a cosine
  euclidean        minus the squared distance between the features
  dot, cosine      the features' inner product, or their cosine
  random           a baseline`;

export function register(program: Command): void {
  const command = program
    .command("rank")
    .description("Rank training rows by an attribution method. Scores are estimates: whatif and explain retrain.")
    .argument("<model>", "a model file from flipset fit");
  flagsOf
    .addQueryFlags(command)
    .optionsGroup("The ranking:")
    .option("--by <method>", "one of the methods below (default: prediction)")
    .option("--top <n>", "how many rows to list (default: 10)", flagsOf.parseCount)
    .option("--query-label <label>", "the label to take the query's loss for (default: the prediction)")
    .option("--seed <n>", "for random (default: 0)", flagsOf.parseCount)
    .option("--jobs <n>", "threads to use (default: all cores)", flagsOf.parseCount)
    .optionsGroup("Output:")
    .option("--redact", "leave out the content of training rows")
    .option("--json", "print the ranking as JSON, and nothing else");
  flagsOf.addModelFlags(command).addHelpText("after", METHODS);
  flagsOf.addExamples(command, [
    'flipset rank model.flipset "far richer than its plot" --by leave-one-out',
    "flipset rank model.flipset --from test.csv --row 17 --by loss --query-label ham",
    'flipset rank model.flipset "dull" --by cosine --top 100 --json',
  ]);
  command.action(run);
}

async function run(modelPath: string, text: string | undefined, flags: RankFlags): Promise<void> {
  const { by, top, queryLabel, seed, redact, jobs } = flags;
  const options = { by, top, queryLabel, seed, redact, jobs };
  const model = await openModel(modelPath, flags);
  checkRankOptions(model, options);
  const queries = await readQuery(model, text, flags);
  const ranking = await withStatus("Ranking…", () => rankPrepared(model, queries, options));
  warn(ranking.warnings);
  if (flags.json) printJson(ranking);
  else print(showRanking(ranking, model.summary.rows));
}
