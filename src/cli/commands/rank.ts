import type { Command } from "commander";
import { checkRankOptions, type Ranking, type RankOptions, rankPrepared } from "../../api/rank.js";
import { counted, integer } from "../../base/wording.js";
import { labelName } from "../../telling/labels.js";
import type { Facts } from "../../telling/sentence.js";
import { openModel, readQuery } from "../files.js";
import { addExamples, addModelFlags, addQueryFlags, type ModelFlags, parseCount, type QueryFlags } from "../flags.js";
import { addNamesFlag, type NameFlags, namedFacts } from "../names.js";
import { withStatus } from "../progress.js";
import { showPredictions, showQuery } from "../show-record.js";
import { contentOf, labelCell, showTable } from "../show-rows.js";
import { footnotes, paragraph, print, printJson, safeText, warn } from "../terminal.js";

interface RankFlags extends NameFlags, QueryFlags, ModelFlags, Omit<RankOptions, "matrix" | "signal"> {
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
  addQueryFlags(command)
    .optionsGroup("The ranking:")
    .option("--by <method>", "one of the methods below (default: prediction)")
    .option("--top <n>", "how many rows to list (default: 10)", parseCount)
    .option("--query-label <label>", "the label to take the query's loss for (default: the prediction)")
    .option("--seed <n>", "for random (default: 0)", parseCount)
    .option("--jobs <n>", "threads to use (default: all cores)", parseCount)
    .optionsGroup("Output:")
    .option("--redact", "leave out the content of training rows")
    .option("--json", "print the ranking as JSON, and nothing else");
  addModelFlags(command).addHelpText("after", METHODS);
  addNamesFlag(command);
  addExamples(command, [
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
  const facts = namedFacts(model, flags);
  const queries = await readQuery(model, text, flags);
  const ranking = await withStatus("Ranking…", () => rankPrepared(model, queries, options));
  warn(ranking.warnings);
  if (flags.json) printJson(ranking);
  else print(showRanking(ranking, facts));
}

function meaningOf({ by, before, settings }: Ranking, facts: Facts): string {
  const way = before.label === settings.positive ? "falls" : "rises";
  const move = `about how far P(${safeText(labelName(facts, settings.positive))}) ${way}, toward a flip, without this row`;
  const loss = `the query's loss as "${safeText(labelName(facts, settings.queryLabel ?? ""))}"`;
  return {
    prediction: `${move}, to first order`,
    "leave-one-out": `${move}, allowing for its leverage`,
    loss: `about how far ${loss} rises when this row alone is removed`,
    relative: `the cosine between the gradients of this row's loss and ${loss}, under the inverse Hessian`,
    "gradient-dot": `the inner product of the gradients of this row's loss and ${loss}`,
    "gradient-cosine": `the cosine between the gradients of this row's loss and ${loss}`,
    euclidean: "minus the squared distance between this row's features and the query's",
    dot: "the inner product of this row's features and the query's",
    cosine: "the cosine between this row's features and the query's",
    random: `a random number, from seed ${settings.seed}`,
  }[by];
}

/** One form for the whole column, with three digits for its median. */
function scoreFormat(scores: readonly number[]): (score: number) => string {
  const sizes = scores.flatMap((score) => (score ? [Math.abs(score)] : [])).sort((a, b) => a - b);
  const decimals = Math.max(0, 2 - Math.floor(Math.log10(sizes[sizes.length >> 1] ?? 1)));
  if (decimals > 7 || sizes[sizes.length - 1] >= 1e9) return (score) => score.toExponential(2);
  return (score) => score.toFixed(scores.every(Number.isInteger) ? 0 : decimals);
}

function showScores(rows: Ranking["rows"], facts: Facts): string[] {
  const format = scoreFormat(rows.map(({ score }) => score));
  const lines = rows.map((row) => ({
    cells: [safeText(row.id), labelCell(facts, row.label), format(row.score)],
    content: contentOf(row),
  }));
  return showTable(["id", "label", "score"], "llr", lines);
}

/** A ranking for a person to read, as lines for `print`. Its warnings are left to `warn`. */
function showRanking(ranking: Ranking, facts: Facts): string[] {
  const { by, rows } = ranking;
  const legend = [
    `score: ${meaningOf(ranking, facts)}.`,
    "Scores are only estimates of what matters, with the features frozen: nothing was retrained.",
    "flipset whatif --remove IDS retrains without rows, and flipset explain finds a set that flips.",
  ];
  return [
    ...showQuery(ranking, facts),
    "",
    ...showPredictions({ ...ranking, after: null }, facts),
    "",
    ...paragraph(`The top ${integer(rows.length)} of ${counted(facts.trainingRows, "training row")}, by ${by}:`),
    "",
    ...showScores(rows, facts),
    "",
    ...footnotes(legend),
  ];
}
