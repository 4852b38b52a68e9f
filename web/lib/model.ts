import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Prediction } from "../../src/record/record.js";
import { confidenceOf } from "../../src/record/summary.js";
import type { ModelInfo } from "../../src/server/protocol.js";
import { quotedLabel } from "../../src/telling/labels.js";

export const ModelContext = createContext<ModelInfo | undefined>(undefined);

export function useModel(): ModelInfo {
  const model = useContext(ModelContext);
  if (!model) throw new Error("The model has not loaded.");
  return model;
}

/** One probability, against a threshold, tells the whole of a decision. */
export const hasOneChance = ({ classes, gives }: ModelInfo): boolean =>
  classes.length === 2 && gives === "probabilities";

/** A regression's rows cannot be relabelled, so they have no doubt, and its cases no repair. */
export const isRegression = ({ gives }: ModelInfo): boolean => gives === "values";

/** Those that a row may be given instead. */
export function otherLabels(model: ModelInfo, label?: string): string[] {
  return isRegression(model) ? [] : model.classes.filter((other) => other !== label);
}

/** The label whose figure a case's predictions give. `decided` is its label with no change. */
export const followedLabel = ({ classes }: ModelInfo, decided: string): string =>
  classes.length > 2 ? decided : classes[1];

/** As in: the probability of “spam”. `first` is the case's prediction with no change. */
export function figureName(model: ModelInfo, first: Prediction): string {
  if (isRegression(model)) return `predicted ${model.labelColumn}`;
  return `${model.gives === "scores" ? "score for" : "probability of"} ${quotedLabel(model, followedLabel(model, first.label))}`;
}

/** How firmly a label was decided: its probability, or by how much its score leads. */
export function firmnessOf({ classes }: ModelInfo, prediction: Prediction): number {
  const { label, scores } = prediction;
  const rivals = Object.entries(scores ?? {}).flatMap(([other, figure]) => (other === label ? [] : figure));
  const figure = prediction.score ?? 0;
  const lead = scores ? figure - Math.max(...rivals) : label === classes[1] ? figure : -figure;
  return confidenceOf(prediction, classes.length > 2 ? label : classes[1]) ?? lead;
}

const TONES = ["negative", "positive", "third", "fourth", "fifth", "sixth"];

/** Past a few labels, colours repeat. */
export const hasOwnTones = ({ classes }: ModelInfo): boolean => classes.length <= TONES.length;

/** The CSS class that gives a label its colour. A regression's number has that of its side of the threshold. */
export function toneOf({ classes, passMark }: ModelInfo, label: string): string {
  if (passMark !== undefined && !classes.includes(label)) return TONES[Number(Number(label) > passMark)];
  return TONES[Math.max(0, classes.indexOf(label)) % TONES.length];
}
