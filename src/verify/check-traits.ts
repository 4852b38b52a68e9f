import { InputError } from "../base/errors.js";
import { casesWith, findTrait, rowsWithTrait } from "../cause/traits.js";
import type { Model } from "../model/model.js";
import type { FlipRecord, RecordQuery } from "../record/record.js";
import type { Findings } from "./findings.js";

/** An appeal may rest on what the rows share, so each count is taken again. */
export function checkTraits(
  model: Model,
  { common = [], rows }: Pick<FlipRecord, "common" | "rows">,
  cases: readonly RecordQuery[],
  findings: Findings,
): void {
  const members = new Set(rows);
  for (const [at, trait] of common.entries()) {
    const matches = (field: keyof typeof trait, actual: unknown) =>
      findings.equal(`common[${at}].${field}`, trait[field], actual, "counting again gives");
    try {
      const { column, run } = findTrait(model, trait);
      const holders = rowsWithTrait(model, trait);
      matches("kind", column.kind);
      matches("inSet", holders.filter((row) => members.has(row)).length);
      matches("inTraining", holders.length);
      if (trait.inCases !== undefined) matches("inCases", casesWith(column, run, cases));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      findings.require(false, `common[${at}]`, "no training row has such a trait");
    }
  }
}
