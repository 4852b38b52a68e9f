import { useEffect, useMemo, useState } from "preact/hooks";
import type { Action, RowEvidence, TrainingRow } from "../../src/record/record.js";
import type { RowDoubt } from "../../src/server/protocol.js";
import type { CaseQuery } from "../../src/server/requests.js";
import { type Answer, type Call, useAnswer } from "./api.js";

/** The label that a search gave each row, by id. */
export type NewLabels = ReadonlyMap<string, string>;

export interface Fetched<Row> {
  known: ReadonlyMap<string, Row>;
  missing: number;
  answer: Answer<unknown>;
}

/** Asks, a batch at a time, for the rows that have not come yet. */
function useBatches<Row extends { id: string }>(
  known: Map<string, Row>,
  ids: readonly string[],
  size: number,
  callFor: (ids: string[]) => Call,
): Fetched<Row> {
  const missing = ids.filter((id) => !known.has(id));
  const answer = useAnswer<{ rows: Row[] }>(missing.length > 0 ? callFor(missing.slice(0, size)) : undefined);
  const [, redraw] = useState(0);
  useEffect(() => {
    for (const row of answer.value?.rows ?? []) known.set(row.id, row);
    if (answer.value) redraw((times) => times + 1);
  }, [answer.value, known]);
  return { known, missing: missing.length, answer };
}

// A page only ever shows one model, whose rows never change.
const contents = new Map<string, TrainingRow>();
const doubts = new Map<string, RowDoubt>();

export function useContents(ids: readonly string[]): Fetched<TrainingRow> {
  return useBatches(contents, ids, 100, (ids) => ({ path: "rows", body: { ids } }));
}

/** The first answer costs the server some retrainings, and later ones nothing. */
export function useDoubts(ids: readonly string[]): Fetched<RowDoubt> {
  return useBatches(doubts, ids, 100, (ids) => ({ path: "doubts", body: { ids } }));
}

/** Costs a retraining a row, so it comes in small batches. It is about one case, so without `query` there is none. */
export function useEvidence(
  ids: readonly string[],
  query: CaseQuery | undefined,
  action: Action,
  newLabels?: NewLabels,
) {
  const known = useMemo(() => new Map<string, RowEvidence>(), [action, newLabels]);
  const labelsOf = (ids: string[]) => newLabels && Object.fromEntries(ids.map((id) => [id, newLabels.get(id)]));
  return useBatches(known, query ? ids : [], 8, (ids) => ({
    path: "evidence",
    body: { query, ids, action, to: labelsOf(ids) },
  }));
}
