import { figuresByLabel, standingOf } from "../record/classes.js";
import type { Prediction } from "../record/record.js";
import { amount } from "../telling/figures.js";

/** A share, never rounded to all or none unless it is. */
export function percent(share: number): string {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share < 1 && share >= 0.9995) return ">99.9%";
  return `${(share * 100).toFixed(1).replace(/\.0$/, "")}%`;
}

/** With as many decimals as it takes to tell it from 0, 1 and the threshold: sets land just past the threshold. */
export function probability(value: number, threshold = 0.5): string {
  if (value < 1e-6) return "<0.000001";
  if (value > 1 - 1e-6) return ">0.999999";
  for (let decimals = 3; decimals < 12 && value !== threshold; decimals++) {
    const text = value.toFixed(decimals);
    if (Number(text) > 0 && Number(text) < 1 && text !== threshold.toFixed(decimals)) return text;
  }
  return String(value);
}

/** The figure that a prediction has: a probability, or else a value or a score. */
export function figureText(
  { probability: chance, score = 0, value }: Omit<Prediction, "label">,
  threshold: number,
): string {
  if (value !== undefined) return amount(value, threshold);
  return chance === undefined ? short(score) : probability(chance, threshold);
}

/** "P(spam)", "score(spam)" or "value". */
export function figureName({ probability: chance, value }: Omit<Prediction, "label">, label: string): string {
  if (value !== undefined) return "value";
  return `${chance === undefined ? "score" : "P"}(${label})`;
}

/** One label's figure among more than two, told apart from its nearest rival's. */
export const figureOfLabel = (prediction: Prediction, label: string): string =>
  figureText(...standingOf(prediction, label));

/** "P(spam) = 0.930". Of more than two classes, it gives the figure of each of `labels`. */
export function figures(prediction: Prediction, labels: readonly string[], threshold: number): string {
  const stated = (label: string, figure: string) => `${figureName(prediction, label)} = ${figure}`;
  if (!figuresByLabel(prediction)) return stated(labels[0], figureText(prediction, threshold));
  return [...new Set(labels)].map((label) => stated(label, figureOfLabel(prediction, label))).join(", ");
}

/** To four significant digits, without trailing zeros. */
export function short(value: number): string {
  return String(Number(value.toPrecision(4)));
}

export function duration(seconds: number): string {
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}
