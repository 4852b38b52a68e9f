import type { FlipRecord } from "../record/record.js";
import { shorten } from "./figures.js";
import type { Facts } from "./sentence.js";

type Labels = Pick<Facts, "classes" | "labelColumn" | "names" | "passMark">;

const BARE = /^([+-]?[\d.]+|true|false|yes|no|[ynft])$/i;

const givenName = ({ names }: Pick<Facts, "names">, label: string): string | undefined =>
  names && Object.hasOwn(names, label) ? names[label] : undefined;

/** A label for a table, whose heading says what it is. */
export const labelName = (facts: Pick<Facts, "names">, label: string): string => givenName(facts, label) ?? label;

/** A label that stands alone. One such as 1, "yes" or "above" means nothing without a name, its column or its threshold. */
export function fullLabelName(facts: Labels, label: string): string {
  if (facts.passMark !== undefined && facts.classes.includes(label))
    return givenName(facts, label) ?? `${label} ${facts.passMark}`;
  const isBare = facts.classes.every((each) => BARE.test(each));
  return givenName(facts, label) ?? (isBare ? `${facts.labelColumn} = ${label}` : label);
}

/** A label in a sentence. */
export const quotedLabel = (facts: Labels, label: string): string => `“${shorten(fullLabelName(facts, label), 60)}”`;

/** A regression's record has a threshold of its own, whatever the model's pass mark. */
export const factsUnder = (facts: Facts, { before, settings }: Pick<FlipRecord, "before" | "settings">): Facts =>
  before.value === undefined ? facts : { ...facts, passMark: settings.threshold };
