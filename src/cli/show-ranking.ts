import type { Ranking } from "../api/rank.js";
import { counted, integer } from "../base/wording.js";
import { showPredictions, showQuery } from "./show-record.js";
import { contentOf, labelCell, showTable } from "./show-rows.js";
import { paragraph, safeText, style } from "./terminal.js";

function meaningOf({ by, before, settings }: Ranking): string {
  const way = before.label === settings.positive ? "falls" : "rises";
  const move = `about how far P(${safeText(settings.positive)}) ${way}, toward a flip, without this row`;
  const loss = `the query's loss as "${safeText(settings.queryLabel ?? "")}"`;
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

function showScores(rows: Ranking["rows"]): string[] {
  const format = scoreFormat(rows.map(({ score }) => score));
  const lines = rows.map((row) => ({
    cells: [safeText(row.id), labelCell(row.label), format(row.score)],
    content: contentOf(row),
  }));
  return showTable(["id", "label", "score"], "llr", lines);
}

/** A ranking for a person to read, as lines for `print`. Its warnings are left to `warn`. */
export function showRanking(ranking: Ranking, trainingRows: number): string[] {
  const { by, rows } = ranking;
  const legend = [
    `score: ${meaningOf(ranking)}.`,
    "Scores are only estimates of what matters: nothing was retrained.",
    "flipset whatif --remove IDS retrains without rows, and flipset explain finds a set that flips.",
  ];
  return [
    ...showQuery(ranking),
    "",
    ...showPredictions({ ...ranking, after: null }),
    "",
    ...paragraph(`The top ${integer(rows.length)} of ${counted(trainingRows, "training row")}, by ${by}:`),
    "",
    ...showScores(rows),
    "",
    ...legend.flatMap((line) => paragraph(line)).map(style.dim),
  ];
}
