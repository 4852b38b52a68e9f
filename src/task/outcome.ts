/** What a trained model says of one case, whatever kind of model it is. The lists go by class. */
export interface Outcome {
  readonly label: number;
  /** On a scale where differences add up, as logits do. */
  readonly scores: readonly number[];
  readonly probabilities?: readonly number[];
  /** A regression's prediction. Its classes are then "below" and "above", and its second score is the value standardised. */
  readonly value?: number;
  /** How far `value` moves when that score moves by 1. */
  readonly scale?: number;
  /** The model named the label itself, so it stands even where the scores tie. */
  readonly declared?: boolean;
  /** Of two classes: the second's probability or score at which the model's own labels change, if it has said. */
  readonly threshold?: number;
  /** After an edit: the threshold that a second `fit` would tune. `label` is still that of the first. */
  readonly retuned?: number;
  /** The solver could not prove these scores past the goal, so they are no flip wherever they lie. */
  readonly unproved?: boolean;
}

/** The one place that decides. A probability equal to the threshold is negative. */
export function isPositive(probability: number, threshold: number): boolean {
  return probability > threshold;
}

/** The class with the highest score, of those that are not `apart`. */
export function bestClass(scores: readonly number[], apart = -1): number {
  return scores.reduce((best, score, at) => (at !== apart && (best < 0 || score > scores[best]) ? at : best), -1);
}

/** Two classes with probabilities are parted by the threshold. Otherwise the highest score wins. */
export function labelOf({ scores, probabilities }: Omit<Outcome, "label">, threshold: number): number {
  return probabilities?.length === 2 ? Number(isPositive(probabilities[1], threshold)) : bestClass(scores);
}

/** What a record gives as a case's figure: the probability of this class, or failing that its score. Or a regression's value. */
export function figureOf({ scores, probabilities, value }: Outcome, positive: number): number {
  return value ?? probabilities?.[positive] ?? scores[positive];
}
