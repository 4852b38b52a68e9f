import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { explain, fit, rank, verify, whatIf } from "../../src/index.js";
import { loadModel } from "../../src/node.js";
import { readJsonLines } from "../cli/example.js";
import { expectRefusal } from "../features/sklearn.js";
import { dense } from "../reference.js";
import { randomClasses, softmaxFit } from "../softmax-reference.js";

const data = randomClasses(5, 60, 3, 3);
const NAMES = ["low", "High", "mid"];
const rows = data.y.map((label) => ({ label: NAMES[label] }));
const matrix = dense(data.x);

function deployedWith(theta, settings = {}) {
  const parts = [0, 4, 8].map((at) => theta.slice(at, at + 4));
  const [coef, intercept] = [parts.map((part) => part.slice(0, 3)), parts.map((part) => part[3] + 7)];
  return { coef, intercept, classes: NAMES, C: 1, solver: "lbfgs", ...settings };
}
const plain = deployedWith(softmaxFit(data));

test("a deployed model's classes and their weights are matched by name, or as LabelEncoder numbers them", async () => {
  const weights = [1, 2, 0.5];
  const named = deployedWith(softmaxFit(data, { l2: 2, classWeights: weights }), { C: 0.5, class_weight: weights });
  const sorted = (list) => [list[1], list[0], list[2]];
  const numbered = { ...plain, coef: sorted(plain.coef), intercept: sorted(plain.intercept), classes: [0, 1, 2] };
  for (const deployed of [named, numbered]) {
    const model = await fit(rows, { matrix, deployed });
    expect(model.summary.deployed?.relativeDistance).toBeLessThan(1e-6);
    const record = await explain(model, data.x[0]);
    expect(record.deployed).toMatchObject({ label: record.before.label, agrees: true });
    expect(record.deployed?.probabilities?.mid).toBeCloseTo(record.before.probabilities.mid, 6);
  }
});

test.each([
  [{ solver: "liblinear" }, /liblinear fitted it one-vs-rest.*`trainer`/],
  [{ multi_class: "ovr" }, /one-vs-rest.*`trainer`/],
  [{ threshold: 0.3 }, /has a threshold/],
  [{ classes: ["low", "mid", "top"] }, /Give the labels that it was trained on/],
  [{ coef: plain.coef.map((part) => part.slice(1)) }, /2 coefficients a class, but there are 3/],
  [{ coef: plain.coef.map((part) => part.toReversed()) }, /columns are not in the order/],
  [{ C: 0.05 }, /cause is not known/],
])("a deployed model with %j cannot be reproduced", (settings, message) =>
  expectRefusal(fit(rows, { matrix, deployed: { ...plain, ...settings } }), "not-reproducible", message),
);

test("a one-vs-rest model that does not say so is known by its coefficients", async () => {
  const each = await Promise.all(NAMES.map((positive) => fit(rows, { matrix, positive })));
  const deployed = deployedWith(each.flatMap(({ coefficients }) => [...coefficients]));
  await expectRefusal(fit(rows, { matrix, deployed }), "not-reproducible", /seems to be one-vs-rest/);
  const firstOnly = { ...plain, coef: plain.coef[0], intercept: 0 };
  await expectRefusal(fit(rows, { matrix, deployed: firstOnly }), "bad-value", /3 classes, but 1 list of coefficients/);
});

test("what is defined for two classes only is refused by name", async () => {
  const [model, query] = [await fit(rows, { matrix }), data.x[0]];
  await expectRefusal(rank(model, query), "bad-option", /rank .* two classes only/);
  await expectRefusal(explain(model, query, { method: "greedy" }), "bad-option", /greedy.* two classes only/);
  await expectRefusal(explain(model, query, { prove: true }), "bad-option", /`prove`.* two classes only/);
  await expectRefusal(explain(model, query, { target: "top" }), "bad-option", /labels are "High", "low", "mid"/);
  await expectRefusal(fit(rows, { matrix, threshold: 0.3 }), "bad-option", /`threshold` is for two classes/);
  await expectRefusal(fit(rows, { matrix, deployed: plain, positive: "low" }), "bad-option", /chooses among 3/);
});

test("rebuilt features reach a target, as a fit to the changed table does", async () => {
  const table = rows.map((row, at) => ({ ...row, ...Object.fromEntries(data.x[at].map((x, j) => [`x${j}`, x])) }));
  const [options, query] = [{ classWeight: "balanced" }, { x0: 1, x1: -1, x2: 0.5 }];
  const model = await fit(table, options);
  const { probabilities } = (await whatIf(model, query, {})).before;
  const [target] = NAMES.toSorted((a, b) => probabilities[a] - probabilities[b]);
  const record = await explain(model, query, { target, action: "relabel", rebuildFeatures: true, controls: 0 });
  for (const { row, to } of record.changes) table[row].label = to;
  const { before } = await whatIf(await fit(table, options), query, {});
  expect(before.label).toBe(target);
  expect(record.after.probabilities[target]).toBeCloseTo(before.probability, 7);
});

test("verify confirms a flip with or without a target, and refutes another target or new label", async () => {
  const [model, query] = [await fit(rows, { matrix }), data.x[0]];
  const free = await explain(model, query, { action: "relabel" });
  const third = NAMES.find((label) => label !== free.before.label && label !== free.after.label);
  const aimed = await explain(model, query, { action: "relabel", target: third });
  const forged = [
    { ...free, settings: { ...free.settings, target: third } },
    { ...aimed, changes: aimed.changes.map((change) => ({ ...change, to: free.after.label })) },
  ];
  expect(await verify(model, [free, aimed])).toMatchObject({ confirmed: 2, refuted: 0 });
  const refuted = await verify(model, forged);
  expect(refuted).toMatchObject({ confirmed: 0, refuted: 2 });
  expect(JSON.stringify(refuted)).toContain("and the target is");
});

test("a column is said to give the label away only if it tells every class apart", async () => {
  const table = data.y.map((label, row) => ({
    code: "abc"[label],
    band: [10, 30, 20][label] + (row % 7),
    isLow: label === 0 ? "y" : "n",
    lowFee: (label === 0 ? 50 : 0) + (row % 7),
    label,
  }));
  expect((await fit(table)).warnings.map((warning) => /"(\w+)" gives/.exec(warning)?.[1])).toEqual(["code", "band"]);
});

test("a saved softmax model opens, and retrains to its saved records", async () => {
  const fixture = (name) => fileURLToPath(new URL(`../fixtures/model-file/format-2-softmax.${name}`, import.meta.url));
  const model = await loadModel(fixture("flipset"));
  const records = readJsonLines(fixture("jsonl"));
  expect(records.map(({ action }) => action)).toEqual(["remove", "relabel"]);
  for (const { model: hash, query, action, ids, changes, settings, after } of records) {
    const named = ids.map((id, at) => (changes ? `${id}=${changes[at].to}` : id));
    const again = await whatIf(model, query.text, { [action]: named, target: settings.target });
    expect(again).toMatchObject({ model: hash, status: "flipped", after: { label: after.label } });
    expect(again.after.probability).toBeCloseTo(after.probability, 8);
  }
});
