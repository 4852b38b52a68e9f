import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { audit, explain, fit, rank, repair, verify, whatIf } from "../../src/index.js";
import { saveModel } from "../../src/node.js";
import { explainReport } from "../../src/report/explain-report.js";
import { temporaryFolder } from "../cli/run.js";
import { expectRefusal } from "../features/sklearn.js";
import { flats } from "../flats.js";
import { dense, dot, randomData, solve } from "../reference.js";
import { recordsIn } from "../report/reading.js";

const rows = flats(60, 1).map((row, at) => ({ ...row, trust: (at % 4) / 2 }));
const [query, ...others] = flats(6, 2, "q");
const TABLE = { regression: true, ignore: ["agent", "listing", "trust"] };
const KINDS = {
  "a table": TABLE,
  "a table with no penalty": { ...TABLE, l2: 0 },
  "a weighted table with words": {
    regression: true,
    features: "table",
    text: "listing",
    weight: "trust",
    ignore: "agent",
  },
  "word counts": { regression: true, text: "listing" },
  "word counts with no penalty": { regression: true, text: "listing", l2: 0, weight: "trust" },
  "TF-IDF": { regression: true, text: "listing", features: "tfidf", minDf: 2, l2: 0.1 },
} as const;
const model = await fit(rows, { ...TABLE, threshold: 950 });

/** What a new fit on these rows predicts. */
async function refitted(kept, options, asked = query) {
  return Number((await whatIf(await fit(kept, options), asked, { to: 0 })).before.value);
}

test("one wild label neither swells the set nor loosens verify", async () => {
  const options = { ...TABLE, threshold: 950 };
  const wild = await fit([...rows, { ...rows[0], id: "wild", label: 1e9 }], options);
  for (const asked of others) {
    const [record, clean] = [await explain(wild, asked), await explain(model, asked)];
    expect(record.k).toBeLessThanOrEqual(Number(clean.k) + 2);
    const value = record.after.value + Math.sign(record.after.value - 950);
    const { records } = await verify(wild, [record, { ...record, after: { ...record.after, value } }]);
    expect(records.map(({ verdict }) => verdict)).toEqual(["confirmed", "refuted"]);
  }
});

test("labels of which most are next to 0 are still fitted and verified", async () => {
  const sparse = rows.map((row) => ({ ...row, label: row.label > 1100 ? row.label : row.label * 1e-13 }));
  const fitted = await fit(sparse, { ...TABLE, threshold: 300 });
  expect(await verify(fitted, await explain(fitted, query))).toMatchObject({ confirmed: 1, warnings: [] });
});

describe("fit", () => {
  test.each([1e-9, 1, 1e9])("solves the normal equations, with labels in units of %d", async (unit) => {
    const { x } = randomData(3, 40, 4);
    const [y, weights] = [x.map((row, at) => unit * (1000 + row[0] + Math.sin(at))), x.map((_, at) => at % 3)];
    const table = y.map((label, at) => ({ label, weight: weights[at] }));
    const columns = [0, 1, 2, 3, 4].map((column) => x.map((row) => row[column] ?? 1));
    const weighted = columns.map((column) => column.map((value, at) => value * weights[at]));
    for (const l2 of [0, 3]) {
      const gram = weighted.map((left, i) => columns.map((right, j) => dot(left, right) + (i === j && i < 4 ? l2 : 0)));
      const expected = solve(
        gram,
        weighted.map((left) => dot(left, y)),
      );
      const { arrays } = await fit(table, { regression: true, matrix: dense(x), weight: "weight", l2 });
      for (const [at, value] of expected.entries())
        expect(Number(arrays.coefficients?.[at]) / unit).toBeCloseTo(value / unit, 8);
    }
  });

  const python = process.env.FLIPSET_PYTHON;
  const folder = temporaryFolder();
  const COMPARISON = `
import json, sys, numpy as np, scipy.sparse
from sklearn.linear_model import Ridge
for path in sys.argv[1:]:
    m = np.load(path); manifest = json.loads(m["manifest.json"]); l2 = manifest["settings"]["l2"]
    X = scipy.sparse.csr_array((m["data"], m["indices"], m["indptr"]), manifest["shape"]).toarray() if "indptr" in m else m["data"]
    X, y, w = X.astype(float), m["labels"], m["weights"]
    mx, my = np.average(X, 0, w), np.average(y, 0, w)
    b = Ridge(l2).fit(X, y, w).coef_ if l2 else np.linalg.lstsq((X - mx) * w[:, None] ** 0.5, (y - my) * w**0.5, rcond=1e-10)[0]
    gap = m["coefficients"] - np.r_[b, my - mx @ b]
    print(max(abs(gap).max(), abs(X @ gap[:-1] + gap[-1]).max()))`;

  test.skipIf(!python)("equals Ridge, and NumPy's least-norm solution (needs FLIPSET_PYTHON)", async () => {
    const wide = { ...KINDS["word counts with no penalty"], ngrams: 3 };
    const paths: string[] = [];
    for (const options of [...Object.values(KINDS), wide]) {
      paths.push(join(folder, `${paths.length}.flipset`));
      await saveModel(await fit(rows, options), paths[paths.length - 1]);
    }
    const gaps = execFileSync(python ?? "", ["-c", COMPARISON, ...paths], { encoding: "utf8" })
      .trim()
      .split("\n");
    expect(gaps.map((gap) => Number(gap) < 1e-8)).toEqual(paths.map(() => true));
  });

  test.each([
    ["", /row 3: the label in column "label" is missing\./],
    ["NA", /row 3: the label in column "label" is missing \("NA"\)/],
    ["ask", /row 3: the label in column "label" is "ask", which is not a number/],
    ["1e200", /row 3: .* beyond/],
  ])("names the cell of the label %j", async (label, message) => {
    await expectRefusal(
      fit(
        rows.map((row, at) => (at === 3 ? { ...row, label } : row)),
        TABLE,
      ),
      "bad-labels",
      message,
    );
  });

  test("reads labels as other numbers are read, and says when the task is the wrong one", async () => {
    const priced = await fit(
      rows.map((row) => ({ ...row, label: `${row.label},00 €` })),
      TABLE,
    );
    expect(priced.summary.metrics.rmse).toBe(model.summary.metrics.rmse);
    await expectRefusal(fit(rows, { ...TABLE, regression: false }), "bad-labels", /add `regression`/);
    await expectRefusal(fit(rows, { ...TABLE, label: "district" }), "bad-labels", /leave out `regression`/);
    await expectRefusal(
      fit(
        rows.map((row) => ({ ...row, label: 7 })),
        TABLE,
      ),
      "bad-labels",
      /only the value 7/,
    );
  });
});

describe("explain", () => {
  test.each(Object.entries(KINDS))("finds a set that a second fit confirms, on %s", async (_, options) => {
    const fitted = await fit(rows, options);
    const before = await refitted(rows, options);
    for (const to of [before - 40, before + 40]) {
      const record = await explain(fitted, query, { to, evidence: 1 });
      const after = await refitted(
        rows.filter(({ id }) => !record.ids.includes(id)),
        options,
      );
      expect(record).toMatchObject({ format: 2, status: "flipped", settings: { threshold: to } });
      expect(record.after).toEqual({ label: to < before ? "below" : "above", value: expect.closeTo(after, 2) });
      expect(after > to).toBe(to > before);

      const [first] = record.rows;
      const without = rows.toSpliced(first, 1);
      expect(record.evidence?.[0]).toMatchObject({
        label: `${rows[first].label}`,
        effect: expect.closeTo((await refitted(without, options)) - before, 3),
        predicted: expect.closeTo(await refitted(without, options, rows[first]), 3),
      });
      expect(await verify(fitted, record)).toMatchObject({ confirmed: 1, warnings: [] });
    }
  });

  test("keeps to groups, protected rows and a margin in the label's units", async () => {
    const free = await explain(model, query);
    const to = Number(free.before.value) + 10;
    const record = await explain(model, query, { to, margin: 15, groupBy: "agent", protect: ["f0"], resamples: 20 });
    expect(record.after?.value).toBeGreaterThan(to + 15);
    expect(record.k).toBe(6 * Number(record.groups?.count));
    expect(record.groups?.values).not.toContain("a0");
    expect(record.resampled?.differ).toBeGreaterThan(0);
    const { confirmed, records } = await verify(model, [free, record]);
    expect([free.settings.threshold, confirmed]).toEqual([950, 2]);
    expect(records[1].notChecked.join()).toMatch("says nothing of the model's pass mark, 950");
  });

  test("names what the rows share", async () => {
    const padded = flats(200, 3).map((row) => (row.agent === "a3" ? { ...row, label: row.label + 900 } : row));
    const fitted = await fit(padded, { regression: true, ignore: ["agent", "listing"] });
    const { before } = await whatIf(fitted, query, { to: 0 });
    const record = await explain(fitted, query, { to: Number(before.value) - 80 });
    expect(record.common?.[0]).toMatchObject({ column: "agent", value: "a3" });
    expect((await verify(fitted, record)).confirmed).toBe(1);
  });
});

test("an audit and a what-if judge true labels by their side of the threshold", async () => {
  const records = [];
  for await (const record of audit(model, others, { to: 1000 })) records.push(record);
  expect(records.map(({ query }) => query.label)).toEqual(others.map(({ label }) => `${label}`));
  expect((await verify(model, records, { test: others })).confirmed).toBe(5);
  const right = records.filter(({ before }, at) => Number(before.value) > 1000 === others[at].label > 1000);
  const changed = await whatIf(model, others[0], { to: 1000, remove: records[0].ids, test: others });
  expect(changed).toMatchObject({ status: "flipped", others: { accuracy: { before: right.length / 5 } } });
  expect(changed.others?.changed[0]).toMatchObject({ id: "q1", label: others[0].label > 1000 ? "above" : "below" });
});

test("a redacted record and its report withhold the rows' numbers", async () => {
  const marked = rows.map((row) => ({ ...row, label: row.label + 0.4321 }));
  const fitted = await fit(marked, { ...TABLE, threshold: 950 });
  const [open, closed] = await Promise.all(
    [false, true].map((redact) => explain(fitted, query, { evidence: true, redact })),
  );
  expect(await explainReport(fitted, open)).toContain(".4321");
  const [report, text] = [await explainReport(fitted, open, { redact: true }), JSON.stringify(closed)];
  for (const shown of [report, text]) expect(shown).not.toMatch(/\.4321\b|"predicted"|Predicted</);
  expect(report).toContain("which is compared with 950");
  expect((await verify(fitted, [closed, ...recordsIn(report)])).confirmed).toBe(2);
});

test("verify refutes a wrong value, side, threshold, set or action", async () => {
  const record = await explain(model, query, { evidence: 1 });
  const { before, after, settings, rows: set, ids, k, evidence = [] } = record;
  const forgeries = {
    "before.value": { before: { ...before, value: Number(before.value) + 0.1 } },
    "after.value": { after: { ...after, value: Number(after?.value) + 0.1 } },
    "after.label": { after: { ...after, label: before.label } },
    "after.probability": { after: { ...after, probability: 0.5 } },
    status: { settings: { ...settings, margin: 100 } },
    "before.label": { settings: { ...settings, threshold: before.label === "above" ? 5000 : 0 } },
    "evidence[0].label": { evidence: [{ ...evidence[0], label: "1" }] },
    action: { action: "relabel", changes: set.map((row) => ({ row, action: "relabel", to: "above" })) },
    k: { k: Number(k) + 1, ids },
    format: { format: 1 },
  };
  for (const [field, forgery] of Object.entries(forgeries)) {
    const [{ differences }] = (await verify(model, { ...record, ...forgery })).records;
    expect(differences.map((each) => each.field)).toContain(field);
  }
});

test("what makes no sense for a number is refused by name", async () => {
  const classifier = await fit(rows, { label: "district" });
  const unmarked = await fit(rows, TABLE);
  const refusals = [
    [() => explain(unmarked, query), /no pass mark.* `to`/],
    [() => explain(classifier, query, { to: 3 }), /^`to` is for a regression/],
    [() => explain(classifier, query, { margin: 3 }), /^`margin` is 3/],
    [() => explain(model, query, { action: "relabel" }), /relabel.* is for classes/],
    [() => explain(model, query, { prefer: "doubtful" }), /doubtful.* is for classes/],
    [() => explain(model, query, { method: "greedy" }), /greedy.* is for classes/],
    [() => whatIf(model, query, { relabel: ["f1"] }), /^`relabel` is for classes/],
    [() => whatIf(model, query, { remove: rows.map(({ id }) => id) }), /no row to learn from/],
    [() => rank(model, query), /^rank .* predicts a number/],
    [() => repair(model, others), /^repair .* predicts a number/],
    [() => fit(rows, { ...TABLE, positive: 1 }), /`regression` and `positive`/],
    [() => fit(rows, { ...TABLE, classWeight: "balanced" }), /`regression` and `classWeight`/],
    [() => fit(rows, { ...TABLE, C: 1 }), /`regression` and `C`/],
    [() => fit(rows, { ...TABLE, threshold: "f1" }), /pass mark/],
    [() => fit(rows, { label: "district", l2: 0 }), /^`l2` is 0/],
  ] as const;
  for (const [ask, message] of refusals) await expectRefusal(ask(), "bad-option", message);
});
