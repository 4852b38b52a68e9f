import { counted, integer } from "../base/wording.js";
import { besidesItsOwn } from "../record/others.js";
import type { ChangedDecision, FlipRecord, OtherDecisions } from "../record/record.js";
import { percent } from "./figures.js";
import { about, type Sentence } from "./sentence.js";

/** What a change did to a decision. Nothing, if its true label is not known. */
export function turnOf({ label, before, after }: ChangedDecision): "now right" | "now wrong" | "still wrong" | "" {
  if (label === undefined) return "";
  return label === after.label ? "now right" : label === before.label ? "now wrong" : "still wrong";
}

/** What a change does to the rest of a test file. The record's `own` case is not counted. */
export function otherSentences(others?: OtherDecisions, own?: Pick<FlipRecord, "query" | "before">): Sentence[] {
  if (!others) return [];
  const { tested, accuracy } = others;
  const changed = own ? besidesItsOwn(own, others) : others.changed;
  const besides = changed.length < others.changed.length ? ", besides this one" : "";
  const share = `${integer(changed.length)} of ${counted(tested, "decision")} ${changed.length === 1 ? "changes" : "change"}`;
  const count = (turn: string) => integer(changed.filter((each) => turnOf(each) === turn).length);
  const turns =
    accuracy && changed.length > 0 ? `: ${count("now right")} for the better, ${count("now wrong")} for the worse` : "";
  return about("others", [
    `In the test file, ${share}${besides}${turns}.`,
    accuracy && `Accuracy goes from ${percent(accuracy.before)} to ${percent(accuracy.after)}.`,
  ]);
}
