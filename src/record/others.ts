import { figureIn } from "./classes.js";
import type { ChangedDecision, FlipRecord, OtherDecisions } from "./record.js";

/** The id of another person's case, in a redacted record. */
export const WITHHELD = "";

/** The changed decisions without the record's own. A case from another file may share a test row's id, but not its figure too. */
export function besidesItsOwn(
  { query, before }: Pick<FlipRecord, "query" | "before">,
  { changed }: OtherDecisions,
): ChangedDecision[] {
  const isOwn = (other: ChangedDecision) =>
    [query.id, WITHHELD].includes(other.id) && Math.abs(figureIn(other.before) - figureIn(before)) <= 1e-6;
  const own = changed.find(isOwn);
  return changed.filter((other) => other !== own);
}
