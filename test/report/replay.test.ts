import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { parseHTML } from "linkedom";
import { afterAll, describe, expect, test } from "vitest";
import { explain } from "../../src/api/explain.js";
import { fit } from "../../src/api/fit.js";
import { saveModel } from "../../src/io/model-file.js";
import type { Model } from "../../src/model/model.js";
import type { FlipRecord } from "../../src/record/record.js";
import { explainReport } from "../../src/report/explain-report.js";
import { temporaryFolder } from "../cli/run.js";
import { flats } from "../flats.js";
import { mailModel, mailRows, matrixModel, QUERY } from "../verify/examples.js";
import { seededRandom } from "../verify/random.js";

const python = process.env.FLIPSET_PYTHON;
const folder = temporaryFolder();

const random = seededRandom(3);
const points = Array.from({ length: 80 }, () => [random() - 0.5, 1000 * random(), random()]);
const labels = points.map(([first]) => Number(first + 0.6 * (random() - 0.5) > 0.1));
const weighted = mailRows().map((row, at) => ({ ...row, trust: at % 4 }));
const demanding = { classWeight: "balanced", penalizeIntercept: true, l2: 0.3, threshold: 0.4 } as const;

const people = points.map(([first, size], at) => ({
  ...mailRows()[at % 20],
  ...{ id: at, first: at % 7 ? first : "", size, label: labels[at] },
}));
const person = { ...people[1], id: "q", size: "" };

const CASES = [
  ["rebuilt TF-IDF", () => mailModel({ features: "tfidf", minDf: 2, classWeight: "balanced" }), QUERY, "remove"],
  ["rebuilt table", () => fit(people, { features: "table", ignore: "text" }), person, "remove"],
  ["rebuilt table and words", () => fit(people, { ...demanding, features: "table", minDf: 5 }), person, "remove"],
  ["sparse", () => mailModel(), QUERY, "remove"],
  [
    "sparse, weighted, penalised",
    () => fit(weighted, { ...demanding, features: "tfidf", weight: "trust" }),
    QUERY,
    "relabel",
  ],
  ["dense", () => matrixModel(points, labels), [0.3, 500, 0], "remove"],
  ["dense, balanced, penalised", () => matrixModel(points, labels, demanding), [0.3, 500, 0], "relabel"],
] as const;

/** Runs each script in a namespace of its own. One process serves all, since importing scikit-learn takes most of the time. */
const RUNNER = `
import contextlib, io, json, sys, traceback, warnings
for line in sys.stdin:
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), warnings.catch_warnings():
        try:
            exec(json.loads(line), {"__name__": "__main__"})
        except Exception:
            traceback.print_exc()
    print(json.dumps({"stdout": out.getvalue(), "stderr": err.getvalue()}), flush=True)`;
const runner = python ? spawn(python, ["-X", "utf8", "-c", RUNNER], { cwd: folder }) : undefined;
const replies = runner && createInterface(runner.stdout)[Symbol.asyncIterator]();
afterAll(() => void runner?.stdin.end());

async function replayed(model: Model, record: FlipRecord, file: string): Promise<number[]> {
  const modelPath = join(folder, file);
  await saveModel(model, modelPath);
  const { document } = parseHTML(await explainReport(model, record, { modelPath }));
  const script = document.querySelector("#replay")?.textContent ?? "";
  expect(script.split("\n").length).toBeLessThanOrEqual(record.settings.rebuildFeatures ? 26 : 13);
  runner?.stdin.write(`${JSON.stringify(script)}\n`);
  const { stdout, stderr } = JSON.parse((await replies?.next())?.value);
  expect(stderr).toBe("");
  return stdout.split(" ").map(Number);
}

describe.skipIf(!python)("the report's scikit-learn replay (needs FLIPSET_PYTHON)", () => {
  test.each(CASES)("flips: %s", async (name, makeModel, query, action) => {
    const model = await makeModel();
    const record = await explain(model, query, { action });
    const [probability] = await replayed(model, record, `"${name}" é.flipset`);
    expect(Math.abs(probability - (record.after?.probability ?? Number.NaN))).toBeLessThan(1e-6);
    expect(probability > model.threshold).toBe(!(record.before.probability > model.threshold));
  });

  test.each([
    ["a table", { ignore: ["agent", "listing"] }],
    ["a table with no penalty", { ignore: ["agent", "listing"], l2: 0 }],
    ["TF-IDF", { text: "listing", features: "tfidf" }],
  ] as const)("flips a regression on %s", async (_, options) => {
    const [query, ...rows] = flats(60, 1);
    const model = await fit(rows, { ...options, regression: true, threshold: 950 });
    const record = await explain(model, query);
    expect(await replayed(model, record, "rents.flipset")).toEqual([expect.closeTo(Number(record.after?.value), 2)]);
  });

  test.each([
    ["remove", {}],
    ["relabel", { classWeight: "balanced", penalizeIntercept: true }],
  ] as const)("flips among three classes: %s", async (action, options) => {
    const thirds = points.map((point, row) => (point[2] > 0.7 ? 2 : labels[row]));
    const model = await matrixModel(points, thirds, options);
    const record = await explain(model, [0.3, 500, 0.4], { action, target: 2 });
    const [probability, lead] = await replayed(model, record, "three.flipset");
    expect(probability).toBeCloseTo(record.after?.probabilities?.[2] ?? Number.NaN, 6);
    expect(lead).toBeGreaterThan(0);
  });
});
