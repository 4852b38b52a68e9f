import { figuresByLabel, standingOf } from "../record/classes.js";
import type { Prediction } from "../record/record.js";

export function number(value: number): string {
  return value.toLocaleString("en", { maximumFractionDigits: 1 });
}

/** Never rounded to 0%, 100% or the threshold unless it is that, since sets land just past the threshold. */
export function percent(share: number, threshold = Number.NaN): string {
  if (share > 0 && share < 1e-4) return "<0.01%";
  if (share < 1 && share > 1 - 1e-4) return ">99.99%";
  const rounded = (value: number, decimals: number) => Number((value * 100).toFixed(decimals));
  const blurs = (decimals: number) =>
    [0, 1, threshold].some((mark) => mark !== share && rounded(mark, decimals) === rounded(share, decimals));
  let decimals = 1;
  while (decimals < 10 && blurs(decimals)) decimals++;
  return `${(share * 100).toFixed(decimals).replace(/\.0$/, "")}%`;
}

/** A change of probability, in percentage points. */
export function points(change: number): string {
  const size = Math.abs(change) * 100;
  if (size < 0.005) return "≈ 0";
  return `${change < 0 ? "−" : "+"}${size.toFixed(size < 1 ? 2 : 1)}`;
}

/** A trainer's score. It keeps its sign however small it is, since sets land just past 0. */
export function score(value: number): string {
  return String(Number(Math.abs(value) < 1 ? value.toPrecision(3) : value.toFixed(2))).replace(/^-/, "−");
}

/** A regression's value, to four digits or its whole part, and to more where fewer would not show its side of the threshold. */
export function amount(value: number, threshold = Number.NaN): string {
  const isClear = (rounded: number) => Object.is(Math.sign(rounded - threshold), Math.sign(value - threshold));
  for (let digits = Math.max(4, Math.floor(Math.log10(Math.abs(value))) + 1); digits < 17; digits++)
    if (isClear(Number(value.toPrecision(digits)))) return String(Number(value.toPrecision(digits)));
  return String(value);
}

/** A change in a regression's value. */
export const signedAmount = (change: number): string =>
  `${change < 0 ? "−" : "+"}${Math.abs(change) < 1000 ? Number(Math.abs(change).toPrecision(3)) : amount(Math.abs(change))}`;

/** A prediction's probability of the positive class, or else its value or score. */
function figureText(prediction: Prediction, threshold: number): string {
  if (prediction.value !== undefined) return amount(prediction.value, threshold);
  if (prediction.probability === undefined) return score(prediction.score ?? 0);
  return percent(prediction.probability, threshold);
}

/** The figure of the positive class, or of more than two classes that of `label`. */
export function figureFor(prediction: Prediction, label: string, threshold = Number.NaN): string {
  return figuresByLabel(prediction) ? figureText(...standingOf(prediction, label)) : figureText(prediction, threshold);
}

export function shorten(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most).replace(/[\ud800-\udbff]$/, "")}…` : text;
}
