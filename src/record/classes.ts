// How the labels of a record are read, above all where there are more than two.

import type { FlipRecord, Prediction, Settings } from "./record.js";

/** A regression's decisions, in the place of classes. A value equal to the threshold is below it. */
export const SIDES = ["below", "above"] as const;

/** The decision that a true label calls for. A regression's true label is a number, on one side of the threshold. */
export function rightDecision(label: string | undefined, { value }: Prediction, threshold: number): string | undefined {
  return label === undefined || value === undefined ? label : SIDES[Number(Number(label) > threshold)];
}

/** The one number that a prediction has: its probability, its score or its value. */
export const figureIn = ({ probability, score, value }: Omit<Prediction, "label">): number =>
  probability ?? score ?? value ?? 0;

/** Each label's probability, or else its score. A prediction between two classes has none. */
export const figuresByLabel = ({ probabilities, scores }: Prediction) => probabilities ?? scores;

/** The label fit under which a row is called unusual: half of blind chance, since ordinary rows often fall under that. */
export const unusualUnder = ({ probabilities }: Partial<Prediction> = {}): number =>
  0.5 / (probabilities ? Object.keys(probabilities).length : 2);

/** The same prediction with this label's figure, and the figure of the label that it must be told apart from. */
export function standingOf(prediction: Prediction, label: string): [own: Prediction, rival: number] {
  const figures = figuresByLabel(prediction) ?? {};
  const others = Object.keys(figures).flatMap((other) => (other === label ? [] : figures[other]));
  const own = prediction.probabilities ? { probability: figures[label] } : { score: figures[label] };
  return [{ label: prediction.label, ...own }, Math.max(...others)];
}

/** The labels that matter most to a record, the likeliest first. Those that win or are the target always do. */
export function leadingLabels(
  { before, after, settings }: Pick<FlipRecord, "before" | "after"> & { settings: Pick<Settings, "target"> },
  most: number,
): string[] {
  const [first = {}, last = {}] = [before, after ?? before].map(figuresByLabel);
  const named = [before.label, after?.label, settings.target];
  const peakOf = (label: string) => (named.includes(label) ? Number.MAX_VALUE : Math.max(first[label], last[label]));
  return Object.keys(first)
    .sort((a, b) => peakOf(b) - peakOf(a))
    .slice(0, most)
    .sort((a, b) => first[b] - first[a]);
}

/** Such a record is `impossible`, though nothing was searched for. */
export const isAtTarget = ({ before, settings }: Pick<FlipRecord, "before" | "settings">): boolean =>
  before.label === settings.target;

/** Whether a set with these counts of each label has more than a few stray rows beside its commonest label. */
export const isMixed = (counts: readonly number[]): boolean =>
  Math.max(...counts) <= 0.9 * counts.reduce((sum, count) => sum + count, 0);
