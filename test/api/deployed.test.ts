import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { fit } from "../../src/api/fit.js";
import type { Deployed } from "../../src/fit/deployed-settings.js";
import { modelFromBytes, modelToBytes } from "../../src/io/model-file.js";
import { expectClose, expectRefusal, sklearn } from "../features/sklearn.js";

const matrix = { shape: [sklearn.rows.length, 4], data: sklearn.features };
const [plain, , balanced, , , liblinear] = sklearn.fits.map(({ coefficients }) => coefficients);

function deployedWith(coefficients: number[], settings: Partial<Deployed> = {}): Deployed {
  return {
    coef: coefficients.slice(0, -1),
    intercept: coefficients[4],
    classes: [0, 1],
    C: 1,
    solver: "lbfgs",
    ...settings,
  };
}

const positives = sklearn.rows.filter(({ label }) => label === 1).length;
test.each([
  deployedWith(plain, { penalty: "deprecated", l1_ratio: 0, threshold: 0.3 }),
  deployedWith(balanced, { C: 0.25, class_weight: "balanced" }),
  deployedWith(balanced, { C: 0.25, class_weight: [20 / (40 - positives), 20 / positives] }),
  deployedWith(liblinear, { solver: "liblinear", penalty: "l2" }),
])("the settings are taken, toward either class (%#)", async (deployed) => {
  for (const positive of [undefined, 0]) {
    const model = await fit(sklearn.rows, { matrix, deployed, positive });
    expect(model.summary.deployed?.relativeDistance).toBeLessThan(1e-6);
    expect(model.warnings).toEqual([]);
    expect(model.threshold).toBe(deployed.threshold ? (positive === 0 ? 0.7 : 0.3) : 0.5);
    const loaded = await modelFromBytes(modelToBytes(model), "m");
    expectClose(loaded.arrays.deployed_coefficients ?? [], loaded.coefficients, 1e-6);
  }
});

test("the deployed class order wins over sort order, and 0 and 1 need `positive`", async () => {
  const rows = sklearn.rows.map(({ label }) => ({ label: label ? "approve" : "refuse" }));
  const named = deployedWith(plain, { classes: ["refuse", "approve"] });
  expect((await fit(rows, { matrix, deployed: named })).classes).toEqual(["refuse", "approve"]);
  const deployed = deployedWith(plain);
  await expectRefusal(fit(rows, { matrix, deployed }), "not-reproducible", /`positive`/);
  expect((await fit(rows, { matrix, deployed, positive: "approve" })).summary.deployed?.disagreements).toBe(0);
});

test("a gap is accepted, with a warning, only where the solver's stopping explains it", async () => {
  const near = plain.with(4, plain[4] + 0.05);
  const fitTo = (coefficients: number[], settings: Partial<Deployed>) =>
    fit(sklearn.rows, { matrix, deployed: deployedWith(coefficients, settings) });
  for (const settings of [{ tol: 0.01 }, { converged: false }]) {
    expect((await fitTo(near, settings)).warnings).toEqual([expect.stringMatching(/near the optimum/)]);
  }
  await expectRefusal(fitTo(near, {}), "not-reproducible", /cause is not known/);
  await expectRefusal(fitTo(plain.with(4, 2), { converged: false }), "not-reproducible", /max_iter/);
});

const older: { weights: number[]; fits: Record<string, { deployed: Deployed; probability: number }> } = JSON.parse(
  readFileSync(new URL("../fixtures/deployed/sklearn-1.6.json", import.meta.url), "utf8"),
);
const weighted = sklearn.rows.map(({ label }, row) => ({ label, w: older.weights[row] }));

test.each(Object.keys(older.fits))("scikit-learn 1.6's weighted %s fit is reproduced", async (name) => {
  const { deployed: stated, probability } = older.fits[name];
  for (const deployed of [stated, { ...stated, multi_class: undefined }]) {
    for (const positive of [1, 0]) {
      const model = await fit(weighted, { matrix, deployed, positive, weight: "w" });
      expect(model.summary.deployed?.relativeDistance).toBeLessThan(1e-5);
      const logit = [...sklearn.features.slice(0, 4), 1].reduce(
        (sum, value, at) => sum + value * model.coefficients[at],
        0,
      );
      expect(1 / (1 + Math.exp(positive ? -logit : logit))).toBeCloseTo(probability, 5);
      const notes = model.summary.notes.join();
      expect([/multinomial/.test(notes), /row counts/.test(notes)]).toEqual([
        /multinomial/.test(name),
        /balanced/.test(name),
      ]);
    }
  }
});

test("a stated multi_class is not overruled", () => {
  const deployed = { ...older.fits.multinomial.deployed, multi_class: "ovr" };
  return expectRefusal(fit(weighted, { matrix, deployed, weight: "w" }), "not-reproducible", /cause is not known/);
});

test.each<[Partial<Deployed>, RegExp]>([
  [{ penalty: "l1" }, /L1/],
  [{ penalty: "deprecated", l1_ratio: 0.5 }, /L1/],
  [{ penalty: null }, /no penalty/],
  [{ fit_intercept: false }, /no intercept/],
  [{ solver: "liblinear", intercept_scaling: 10 }, /intercept_scaling/],
  [{ classes: ["cat", "dog"] }, /"cat", "dog"/],
  [{ coef: [1, 2] }, /2 coefficients, but there are 4/],
  [{ C: 10 }, /cause is not known/],
  [{ coef: [plain[1], plain[0], plain[2], plain[3]] }, /columns are not in the order/],
  [{ coef: plain.slice(0, -1).reverse(), converged: false }, /columns are not in the order/],
  [{ refit: false }, /average over folds/],
  [{ solver: undefined, converged: true }, /not a LogisticRegression.*`trainer`.*flipset\.fit/],
  [{ solver: "sag", C: undefined, converged: true }, /not a LogisticRegression/],
])("%j cannot be reproduced", (settings, message) =>
  expectRefusal(fit(sklearn.rows, { matrix, deployed: deployedWith(plain, settings) }), "not-reproducible", message),
);

test("malformed and conflicting settings are refused", async () => {
  const deployed = deployedWith(plain);
  await expectRefusal(fit(sklearn.rows, { matrix, deployed, l2: 1 }), "bad-option", /its own settings/);
  await expectRefusal(fit(sklearn.rows, { matrix, deployed: { ...deployed, C: -1 } }), "bad-value", /-1 as "C"/);
  await expectRefusal(fit(sklearn.rows, { matrix, deployed: {} as Deployed }), "bad-value", /no "coef"/);
  const withoutChosenC = { ...deployed, C: undefined, intercept_scaling: 1, converged: true } as unknown as Deployed;
  await expectRefusal(fit(sklearn.rows, { matrix, deployed: withoutChosenC }), "bad-value", /LogisticRegressionCV/);
});
