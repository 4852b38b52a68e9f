// The reports' charts as SVG files of their own. They are drawn from records alone, so they need no model.

import { parseHTML } from "linkedom";
import { InputError } from "../base/errors.js";
import { counted, integer } from "../base/wording.js";
import type { CurvePoint } from "../query/evidence.js";
import { figureIn, figuresByLabel } from "../record/classes.js";
import type { FlipRecord, Prediction } from "../record/record.js";
import { AuditTally, confidenceOf } from "../record/summary.js";
import { fragilityChart, histogramChart } from "../report/charts.js";
import { curveFigure, type Figure } from "../report/curve.js";
import { withoutControls } from "../report/html.js";
import type { Facts } from "../telling/sentence.js";

function drawn({ draw, caption }: Figure) {
  const { document } = parseHTML("<!doctype html><html><body></body></html>");
  const chart = draw({ document });
  chart.setAttribute("xmlns", "http://www.w3.org/2000/svg");
  chart.style.fontFamily = "system-ui, sans-serif";
  // Only browsers read CSS variables.
  for (const paint of ["fill", "stroke"]) {
    for (const mark of chart.querySelectorAll(`[${paint}^="var("]`))
      mark.setAttribute(paint, String(mark.getAttribute(paint)?.match(/#\w+/)));
  }
  return { svg: withoutControls(chart.outerHTML), caption };
}

/** The ends are the record's own predictions, so that the chart says what the record does. */
export function resultChart(record: FlipRecord, between: readonly CurvePoint[], facts: Facts) {
  const pointOf = (k: number, prediction: Prediction): CurvePoint => ({
    k,
    probability: figureIn(prediction),
    probabilities: facts.classes.map((label) => Number(figuresByLabel(prediction)?.[label])),
  });
  const points = [pointOf(0, record.before), ...between, pointOf(record.rows.length, record.after ?? record.before)];
  return drawn(curveFigure(record, points, facts));
}

export function auditChart(records: readonly FlipRecord[]) {
  const flipped = records.filter(({ status }) => status === "flipped");
  if (flipped.length === 0) {
    const found = `Of ${counted(records.length, "prediction")}, none was flipped`;
    throw new InputError("bad-record", `${found}, so there is no k to draw.`);
  }
  const rest = records.length - flipped.length;
  const leftOut = rest > 0 ? ` Not drawn: ${integer(rest)} with no confirmed flip.` : "";
  const points = flipped.flatMap(({ before, settings, rows }) => {
    const confidence = confidenceOf(before, settings.positive);
    return confidence === null ? [] : { confidence, k: rows.length };
  });
  if (points.length > 0) {
    const caption = "Each mark is a flipped prediction. Those at the lower right are confident, yet rest on few rows.";
    return drawn({ draw: (chart) => fragilityChart(points, chart), caption: caption + leftOut });
  }
  const tally = new AuditTally();
  for (const record of records) tally.add(record);
  const caption =
    "Flipped predictions, by the size of their set." +
    (flipped[0].before.value === undefined ? " This estimator's scores are no measure of confidence." : "");
  return drawn({ draw: (chart) => histogramChart(tally.summary().histogram, chart), caption: caption + leftOut });
}
