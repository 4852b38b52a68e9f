// How a prediction moves as a set's rows are changed, for a report and for a notebook.

import { PARTICIPLES } from "../base/wording.js";
import type { CurvePoint } from "../query/evidence.js";
import { figureIn, leadingLabels } from "../record/classes.js";
import type { FlipRecord } from "../record/record.js";
import { number, percent } from "../telling/figures.js";
import { factsUnder, fullLabelName, labelName } from "../telling/labels.js";
import type { Facts } from "../telling/sentence.js";
import { type Chart, type ChartOptions, classCurvesChart, curveChart } from "./charts.js";

const MOST_CURVES = 4;

export interface Figure {
  draw(options: ChartOptions): Chart;
  caption: string;
}

export function curveFigure(record: FlipRecord, points: readonly CurvePoint[], given: Facts): Figure {
  const facts = factsUnder(given, record);
  const { classes } = facts;
  const { before, after, settings } = record;
  const scored = before.probability === undefined;
  const verb = PARTICIPLES[record.action];
  const dots = `Each dot is a model trained again with that many rows ${verb}, in the order that they are listed.`;
  if (classes.length > 2) {
    const lines = leadingLabels(record, MOST_CURVES).map((label) => ({
      label: labelName(facts, label),
      points: points.map(({ k, probabilities = [] }) => ({ k, probability: probabilities[classes.indexOf(label)] })),
    }));
    const rival = settings.target ?? after?.label;
    const named = { first: labelName(facts, before.label), rival: rival && labelName(facts, rival) };
    const shown =
      lines.length < classes.length ? ` Of the ${number(classes.length)} labels, ${lines.length} are drawn.` : "";
    return {
      draw: (chart) => classCurvesChart({ lines, ...named, verb, scored }, chart),
      caption: `${dots} The highest label wins.${shown}`,
    };
  }
  const quantity = before.value === undefined ? undefined : facts.labelColumn;
  const line = before.threshold ?? (before.score !== undefined ? 0 : settings.threshold);
  // A trainer may decide by a rule of its own, which the line would misstate.
  const isRule = [before, after ?? before].every(
    (each) => figureIn(each) > line === (each.label === settings.positive),
  );
  const threshold = isRule ? line : undefined;
  const names = [fullLabelName(facts, classes[0]), fullLabelName(facts, classes[1])] as const;
  return {
    draw: (chart) => curveChart({ points, threshold, classes: names, verb, scored, quantity }, chart),
    caption: isRule ? `${dots} The dashed line is the threshold of ${scored ? line : percent(line)}.` : dots,
  };
}
