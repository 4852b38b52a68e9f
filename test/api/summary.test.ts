import { expect, test } from "vitest";
import type { FlipRecord } from "../../src/record/record.js";
import { AuditTally } from "../../src/record/summary.js";

function recordOf(id: string, probability: number, k: number | null, rest: Partial<FlipRecord> = {}): FlipRecord {
  const rows = [...Array(k ?? 0).keys()];
  return {
    format: 1,
    model: "sha256:0",
    query: { id },
    method: "greedy",
    action: "remove",
    settings: { positive: "yes", threshold: 0.5, margin: 0 },
    status: k === null ? "not-found" : "flipped",
    before: { label: probability > 0.5 ? "yes" : "no", probability },
    after: null,
    k,
    lowerBound: 1,
    rows,
    ids: rows.map((row) => `r${row}`),
    iterations: 1,
    ...rest,
  };
}

function summaryOf(...records: FlipRecord[]) {
  const tally = new AuditTally();
  for (const record of records) tally.add(record);
  return tally.summary();
}

test("only confirmed flips count towards k", () => {
  const summary = summaryOf(
    recordOf("a", 0.6, 1, { query: { id: "a", label: "yes" } }),
    recordOf("b", 0.05, 2, { query: { id: "b", label: "yes" } }),
    recordOf("c", 0.99, 5),
    recordOf("d", 0.7, 12),
    recordOf("e", 0.99, 1, { status: "unconfirmed" }),
    recordOf("f", 0.99, null),
  );
  expect(summary).toMatchObject({ total: 6, flipped: 4, medianK: 3.5, meanK: 5, provedSmallest: 1 });
  expect(summary).toMatchObject({ accuracy: 0.5, labelled: 2, shareFlipped: 4 / 6 });
  expect(summary.statuses).toEqual({ flipped: 4, unconfirmed: 1, "not-found": 1 });
  const bins = summary.histogram.map(({ from, to, count }) => `${from}-${to}:${count}`);
  expect(bins).toEqual(["1-1:1", "2-2:1", "3-5:1", "6-10:0", "11-20:1"]);
  expect(summary.confident.map(({ id }) => id)).toEqual(["b", "c"]);
  expect(summary.fragile.map(({ id }) => id)).toEqual(["a", "b", "c", "d"]);
  expect(summary.recurring.map(({ id, sets }) => `${id}:${sets}`)).toEqual(["r0:4", "r1:3", "r2:2", "r3:2", "r4:2"]);
});

test("lists keep the ten most fragile, the more confident first", () => {
  const records = [...Array(30).keys()].map((at) => recordOf(`q${at}`, 0.9 + at / 1000, 20 - (at >> 1)));
  expect(summaryOf(...records).confident.map(({ id }) => id)).toEqual([...Array(10).keys()].map((at) => `q${29 - at}`));
});

test("with nothing flipped, figures are null and not NaN", () => {
  expect(summaryOf()).toMatchObject({ shareFlipped: 0, medianK: null, meanK: null, accuracy: null, histogram: [] });
});
