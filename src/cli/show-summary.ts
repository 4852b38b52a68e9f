import { counted, integer } from "../base/wording.js";
import type { FlipRecord } from "../record/record.js";
import {
  type AuditSummary,
  CONFIDENT,
  type FragilePrediction,
  type HistogramBin,
  type LabelSwitch,
} from "../record/summary.js";
import { auditSentences, tossUpSentences } from "../telling/audit.js";
import type { Facts } from "../telling/sentence.js";
import { percent, short } from "./format.js";
import { alignColumns } from "./layout.js";
import { showSentences } from "./show-record.js";
import { contentOf, labelCell, type ShownRow } from "./show-rows.js";
import { paragraph, safeText, style, terminalWidth } from "./terminal.js";

const LISTED = 5;

function table(heading: string[], rows: string[][], align: string): string[] {
  const [top, ...rest] = alignColumns([heading, ...rows], align, terminalWidth() - 2).map((line) => `  ${line}`);
  return [style.dim(top), ...rest];
}

function section(title: string, lines: string[]): string[] {
  return ["", ...paragraph(title).map(style.bold), ...lines];
}

function showHistogram(bins: readonly HistogramBin[]): string[] {
  const tallest = Math.max(...bins.map((bin) => bin.count));
  const room = Math.min(40, terminalWidth() - 28);
  const rows = bins
    .slice(bins.findIndex((bin) => bin.count > 0))
    .map(({ from, to, count }) => [
      from === to ? integer(to) : `${integer(from)}-${integer(to)}`,
      integer(count),
      "█".repeat(Math.ceil((count / tallest) * room)),
    ]);
  return section("Training rows needed (k)", table(["k", "sets", ""], rows, "rrl"));
}

function showFragile(title: string, predictions: readonly FragilePrediction[], facts: Facts): string[] {
  const rows = predictions
    .slice(0, LISTED)
    .map((each) => [
      safeText(each.id),
      labelCell(facts, each.label),
      ...(each.confidence === null ? [] : [percent(each.confidence)]),
      integer(each.k),
      contentOf(each),
    ]);
  const figures = predictions[0]?.confidence === null ? ["k"] : ["confidence", "k"];
  return section(title, table(["id", "predicted", ...figures, ""], rows, `ll${"r".repeat(figures.length)}l`));
}

function showSwitches(switches: readonly LabelSwitch[], facts: Facts): string[] {
  const rows = switches
    .slice(0, LISTED)
    .map(({ from, to, count }) => [labelCell(facts, from), labelCell(facts, to), integer(count)]);
  return section("The commonest switches of label", table(["from", "to", "sets"], rows, "llr"));
}

function showRecurring({ recurring }: AuditSummary, facts: Facts, describe: (row: number) => ShownRow): string[] {
  const rows = recurring.slice(0, LISTED).map(({ row, id, sets }) => {
    const content = describe(row);
    return [safeText(id), labelCell(facts, content.label), integer(sets), contentOf(content)];
  });
  return section("Training rows that are in most sets", table(["id", "label", "sets", ""], rows, "llrl"));
}

function showTotals(summary: AuditSummary): string[] {
  const { total, flipped, medianK, meanK, accuracy } = summary;
  const lines = [
    medianK !== null &&
      meanK !== null &&
      `Median k ${medianK}, mean ${short(meanK)}; ${counted(summary.provedSmallest, "set")} proved smallest.`,
    accuracy !== null && `The model is right on ${percent(accuracy)} of ${counted(summary.labelled, "labelled row")}.`,
  ];
  return [
    ...showSentences(tossUpSentences(summary)),
    style.bold(`Flipped ${integer(flipped)} of ${counted(total, "prediction")} (${percent(summary.shareFlipped)}).`),
    ...showSentences(auditSentences(summary)),
    ...lines.flatMap((line) => (line ? paragraph(line) : [])),
  ];
}

/** An audit's summary for a person to read. `describe` gives a training row's label and whatever may be shown of it. */
export function showSummary(summary: AuditSummary, facts: Facts, describe: (row: number) => ShownRow): string[] {
  if (summary.flipped === 0) return showTotals(summary);
  const fragile =
    summary.confident.length > 0
      ? showFragile(
          `Confident predictions (${percent(CONFIDENT)} or more) on the fewest rows`,
          summary.confident,
          facts,
        )
      : showFragile("Predictions that rest on the fewest rows", summary.fragile, facts);
  return [
    ...showTotals(summary),
    ...showHistogram(summary.histogram),
    ...(summary.switches ? showSwitches(summary.switches, facts) : []),
    ...fragile,
    ...(summary.recurring.length > 0 ? showRecurring(summary, facts, describe) : []),
  ];
}

/** Gathers the warnings of many records, so that each is said once and not for every row. */
export class WarningTally {
  readonly #seen = new Map<string, { id: string; rows: number }>();
  #unlisted = 0;

  add({ query, warnings = [] }: Pick<FlipRecord, "query" | "warnings">): void {
    for (const warning of warnings) {
      const seen = this.#seen.get(warning);
      if (seen) seen.rows++;
      else if (this.#seen.size < LISTED) this.#seen.set(warning, { id: query.id, rows: 1 });
      else this.#unlisted++;
    }
  }

  messages(): string[] {
    const listed = [...this.#seen].map(
      ([warning, { id, rows }]) => `Row "${id}"${rows > 1 ? ` and ${counted(rows - 1, "other")}` : ""}: ${warning}`,
    );
    return this.#unlisted === 0 ? listed : [...listed, `The records hold ${counted(this.#unlisted, "more warning")}.`];
  }
}
