// The training rows' labels, whether they are classes or a regression's numbers.

import type { Model } from "./model.js";

/** As a record gives it. */
export function labelOfRow({ classes, problem: { labels, units } }: Model, row: number): string {
  return units ? String(labels[row]) : classes[labels[row]];
}

/** Each row's position in the model's classes. A regression's rows are classed by their side of its threshold. */
export function rowClasses({ threshold, problem: { labels, units } }: Model): Model["problem"]["labels"] {
  return units ? Uint8Array.from(labels, (label) => Number(label > threshold)) : labels;
}
