import { InputError } from "../base/errors.js";
import { casesWith, findTrait, rowsWithTrait } from "../cause/traits.js";
import { rowClasses } from "../model/labels.js";
import type { Model } from "../model/model.js";
import type { FlipRecord, RecordQuery } from "../record/record.js";
import type { Findings } from "./findings.js";

/** An appeal may rest on what the rows share, so each count is taken again. */
export function checkTraits(
  model: Model,
  { common = [], rows, rowsByLabel: stated }: Pick<FlipRecord, "common" | "rows" | "rowsByLabel">,
  cases: readonly RecordQuery[],
  findings: Findings,
): void {
  const [members, classOf] = [new Set(rows), rowClasses(model)];
  const labelled = (label: string, some: Iterable<number>) =>
    [...some].filter((row) => model.classes[classOf[row]] === label);
  for (const label of stated ? new Set([...Object.keys(stated), ...model.classes]) : []) {
    const count = stated && Object.hasOwn(stated, label) ? stated[label] : 0;
    findings.equal(`rowsByLabel.${label}`, count, labelled(label, rows).length, "counting again gives");
  }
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
      const { within } = trait;
      if (!within) continue;
      const among = {
        inSet: holders.filter((row) => members.has(row)),
        ofSet: rows,
        inTraining: holders,
        ofTraining: model.problem.labels.keys(),
      };
      for (const field of ["inSet", "ofSet", "inTraining", "ofTraining"] as const) {
        const actual = labelled(within.label, among[field]).length;
        findings.equal(`common[${at}].within.${field}`, within[field], actual, "counting again gives");
      }
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      findings.require(false, `common[${at}]`, "no training row has such a trait");
    }
  }
}
