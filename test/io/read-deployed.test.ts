import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { audit } from "../../src/api/audit.js";
import { fit } from "../../src/api/fit.js";
import { saveModel } from "../../src/io/model-file.js";
import { readDeployed } from "../../src/io/read-deployed.js";
import { readMatrix } from "../../src/io/read-matrix.js";
import type { FlipRecord } from "../../src/record/record.js";
import { expectClose, expectRefusal, sklearn, textRows } from "../features/sklearn.js";

const python = process.env.FLIPSET_PYTHON;
const folder = mkdtempSync(join(tmpdir(), "flipset-"));
afterAll(() => rmSync(folder, { recursive: true }));

function snippetsOf(page: string): string {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), "utf8");
  return [...text.matchAll(/```python\n(.*?)```/gs)].map((match) => match[1]).join("\n");
}

function runPython(code: string): string {
  return execFileSync(python as string, ["-W", "ignore", "-"], { input: code, cwd: folder, encoding: "utf8" });
}

const PIPELINES = `${snippetsOf("guide/deployed.md")}
import os
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

random = np.random.default_rng(0)
numbers = random.normal(size=(305, 6)) * [1, 10, 100, 1, 1, 1]
labels = np.where(numbers[:, 0] + numbers[:, 1] / 10 + random.normal(size=305) > 0.8, "spam", "ham")
texts = [" ".join(f"w{word}" for word in random.integers(0, 40, 8) + 12 * (label == "spam")) for label in labels]
labels = labels[:300]
# One long text makes the steps of sag and saga short, as in real word counts.
uneven = [texts[0] + " w1" * 40, *texts[1:]]
slow = {"C": 0.1, "max_iter": 10000, "random_state": 0}
cases = {
    "lbfgs": (numbers, StandardScaler(), LogisticRegression(C=0.5, class_weight={"spam": 2})),
    "liblinear": (texts, TfidfVectorizer(), LogisticRegression(solver="liblinear", class_weight="balanced")),
    "unpenalised": (numbers, StandardScaler(), LogisticRegression(C=np.inf)),
    "sparsified": (texts, TfidfVectorizer(), LogisticRegression()),
    "cv": (numbers, StandardScaler(), LogisticRegressionCV(Cs=[0.001, 0.3], class_weight="balanced")),
    "cv-averaged": (numbers, StandardScaler(), LogisticRegressionCV(Cs=2, refit=False)),
    "sag": (uneven, CountVectorizer(), LogisticRegression(solver="sag", **slow)),
    "saga": (uneven, CountVectorizer(), LogisticRegression(solver="saga", **slow)),
}
cases = {name: (make_pipeline(*steps).fit(rows[:300], labels), rows[:300], rows[300:]) for name, (rows, *steps) in cases.items()}
cases["sparsified"][0][-1].sparsify()
topics = np.where(numbers[:300, 3] > 0.5, "News", labels)
for name, model in {
    "softmax": LogisticRegression(class_weight={"spam": 2}),
    "softmax-cv": LogisticRegressionCV(Cs=[0.001, 0.3], cv=2),
    "softmax-saga": LogisticRegression(solver="saga", **slow),
}.items():
    rows, step = (uneven, CountVectorizer()) if "saga" in name else (numbers, StandardScaler())
    cases[name] = make_pipeline(step, model).fit(rows[:300], topics), rows[:300], rows[300:]
`;

test("UTF-16, as PowerShell writes it, reads as UTF-8 does", async () => {
  const [path, json] = [
    join(folder, "utf-16.json"),
    JSON.stringify({ C: 1, solver: "lbfgs", coef: [0.5], intercept: 0, classes: ["é", "ü"] }),
  ];
  writeFileSync(path, json);
  const expected = await readDeployed(path);
  writeFileSync(path, `\ufeff${json}`, "utf16le");
  expect(await readDeployed(path)).toEqual(expected);
});

test("a file that is not the exported JSON is refused", async () => {
  const path = join(folder, "model.pkl");
  writeFileSync(path, Uint8Array.of(0x80, 4));
  await expectRefusal(readDeployed(path), "unreadable-file", /model\.pkl is not JSON/);
  writeFileSync(path, "[]");
  await expectRefusal(readDeployed(path), "bad-value", /not a model's settings/);
});

describe.skipIf(!python)("the Python in the docs (needs FLIPSET_PYTHON)", () => {
  let labels: string[];
  let topics: string[];
  beforeAll(() => {
    const exportAll = `
for name, case in cases.items():
    os.mkdir(name)
    os.chdir(name)
    export_for_flipset(*case, threshold=0.5 if "softmax" in name else 0.4)
    os.chdir("..")
print(json.dumps([labels.tolist(), topics.tolist()]))`;
    [labels, topics] = JSON.parse(runPython(PIPELINES + exportAll));
  });

  function matrixOf(name: string, part: string) {
    const stem = join(folder, name, part);
    return readMatrix(existsSync(`${stem}.npz`) ? `${stem}.npz` : `${stem}.npy`);
  }

  async function fitImported(name: string, given = name.startsWith("softmax") ? topics : labels) {
    const deployed = await readDeployed(join(folder, name, "deployed.json"));
    return fit(
      given.map((label) => ({ label })),
      { matrix: await matrixOf(name, "train"), deployed },
    );
  }

  async function auditImported(name: string): Promise<FlipRecord[]> {
    const model = await fitImported(name);
    await saveModel(model, join(folder, `${name}.flipset`));
    const records: FlipRecord[] = [];
    for await (const record of audit(model, Array(5).fill({}), { matrix: await matrixOf(name, "test"), jobs: 1 }))
      records.push(record);
    return records;
  }

  test("sets from imported pipelines flip when replayed in scikit-learn", async () => {
    const records: Record<string, FlipRecord[]> = {};
    for (const name of ["lbfgs", "liblinear", "sparsified", "cv", "softmax", "softmax-cv"])
      records[name] = await auditImported(name);
    writeFileSync(join(folder, "records.json"), JSON.stringify(records));
    const replayAll = `
answers = []
for name, records in json.load(open("records.json")).items():
    pipeline, train, test = cases[name]
    for at, record in enumerate(records):
        query = test[at : at + 1]
        positive = list(pipeline.classes_).index(record["settings"]["positive"])
        answers.append([pipeline.predict_proba(query)[0, positive], replay(pipeline, train, query, record, f"{name}.flipset")])
print(json.dumps(answers))`;
    const answers: [number, number][] = JSON.parse(runPython(PIPELINES + replayAll));
    expect(answers).toHaveLength(30);
    Object.values(records)
      .flat()
      .forEach((record, at) => {
        const [before, after] = answers[at];
        expect(record.deployed?.probability).toBeCloseTo(before, 12);
        expect(record.after?.probability).toBeCloseTo(after, 6);
        if (!record.before.probabilities) expect(after > 0.4).toBe(before <= 0.4);
      });
  });

  test("a pipeline without a penalty is refused", () =>
    expectRefusal(auditImported("unpenalised"), "not-reproducible", /no penalty/));

  test("a LogisticRegressionCV that averages its folds is refused", () =>
    expectRefusal(fitImported("cv-averaged"), "not-reproducible", /refit=False/));

  test("the export sends another estimator to the trainer", () => {
    const exportOther = `
try:
    export_for_flipset(make_pipeline(LinearSVC()).fit(numbers[:300], labels), numbers[:300], numbers[300:])
except TypeError as error:
    print(error)`;
    expect(runPython(PIPELINES + exportOther)).toMatch(/flipset\.fit.*--trainer/);
  });

  test.each(["sag", "saga", "softmax-saga"])(
    "%s at the default tol is a loose fit, but not to other rows",
    async (name) => {
      const model = await fitImported(name);
      expect(model.summary.deployed?.largestProbabilityGap).toBeGreaterThan(0.005);
      expect(model.warnings).toEqual([expect.stringMatching(/near the optimum/)]);
      const given = name.startsWith("softmax") ? topics : labels;
      const changed = given.map((label, row) => (row < 10 ? given[row + 10] : label));
      await expectRefusal(fitImported(name, changed), "not-reproducible", /cause is not known/);
    },
  );

  test("the model file alone rebuilds the model", async () => {
    const models = [
      await fit(sklearn.rows, { weight: "w", classWeight: "balanced", l2: 3 }),
      await fit(
        textRows(sklearn.texts).map((row, at) => ({ ...row, id: `é${at}` })),
        { penalizeIntercept: true },
      ),
    ];
    for (const model of models) {
      await saveModel(model, join(folder, "model.flipset"));
      const show = "assert file.zip.testzip() is None\nprint(json.dumps([ids, [*model.coef_[0], *model.intercept_]]))";
      const [ids, coefficients] = JSON.parse(runPython(snippetsOf("reference/formats.md") + show));
      expect(ids).toEqual(model.ids);
      expectClose(coefficients, model.coefficients, 1e-7);
    }
  });
});
