import type { Queries } from "../model/model.js";
import type { RecordQuery } from "../record/record.js";
import { type Findings, quote } from "./findings.js";

/** A record rebuilds its own query, so only the test file can show that it is the case it claims to be. */
export function queryChecker(tests: Queries | undefined): (query: RecordQuery, findings: Findings) => void {
  const byId = new Map(tests?.records.map((query) => [query.id, query]));
  return (query, findings) => {
    if (!tests) {
      findings.skip(
        "The query was taken from the record. If it is a row of a test file, --test checks its id, content and label.",
      );
      return;
    }
    const original = byId.get(query.id);
    if (!original) {
      findings.require(false, "query.id", `the test file has no row ${quote(query.id)}`);
      return;
    }
    for (const field of ["text", "values", "features", "label"] as const) {
      findings.equal(`query.${field}`, query[field], original[field], "the test file has");
    }
  };
}
