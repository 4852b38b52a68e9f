import { expect, test, vi } from "vitest";
import { explain, fit, verify, whatIf } from "../../src/index.js";
import { fitted, points, query, voter } from "./voter.js";

const TWO = ["north", "east"];
const THREE = ["north", "east", "west"];

const matrixOf = (cases) => ({ shape: [cases.length, 2], data: cases.flatMap(({ values }) => [values.x, values.y]) });

/** A logistic regression whose penalty is not quite the one that it states, so that the surrogate needs correcting. */
const linear = ({ classWeight = undefined, gives = "probabilities" } = {}) =>
  vi.fn(async ({ rows, labels, classes }) => {
    const table = labels.map((label) => ({ label }));
    const model = await fit(table, {
      matrix: matrixOf(rows),
      l2: 1.5,
      classWeight,
      ...(classes.length === 2 && { positive: classes[1] }),
    });
    const logitsOf = ({ values: { x, y } }) => {
      const logit = (at) =>
        model.coefficients[3 * at] * x + model.coefficients[3 * at + 1] * y + model.coefficients[3 * at + 2];
      return classes.length === 2 ? [0, logit(0)] : model.classes.map((_, at) => logit(at));
    };
    const shares = (logits) => logits.map((own) => 1 / logits.reduce((sum, each) => sum + Math.exp(each - own), 0));
    const figures = gives === "scores" ? (logits) => logits.map((logit) => logit / 3) : shares;
    return {
      predict: (cases) => ({ classes: model.classes, [gives]: cases.map((each) => figures(logitsOf(each))) }),
      features: vi.fn((cases) => ({ ...matrixOf(cases), l2: 1, balanced: classWeight === "balanced" })),
    };
  });

const askedForFeatures = async (trainer) =>
  (await Promise.all(trainer.mock.results.map(({ value }) => value))).filter(
    ({ features }) => features.mock.calls.length > 0,
  ).length;

test.each([
  { labels: TWO, action: "remove" },
  { labels: TWO, action: "remove", classWeight: "balanced" },
  { labels: TWO, action: "remove", gives: "scores" },
  { labels: TWO, action: "relabel" },
  { labels: THREE, action: "remove" },
  { labels: THREE, action: "relabel" },
])("a linear model needs few trainings, for a set with no row to spare: %j", async ({ labels, action, ...kind }) => {
  const trainer = linear(kind);
  const model = await fitted(points(labels), trainer);
  const record = await explain(model, query, { action, controls: 0 });
  expect(record.status).toBe("flipped");
  expect(record.retrainings).toBeLessThanOrEqual(4);
  expect(await askedForFeatures(trainer)).toBe(1);
  expect(await verify(model, [record])).toMatchObject({ confirmed: 1 });

  const kept = record.ids.slice(0, -1);
  const relabel = kept.map((id, at) => (labels === TWO ? id : `${id}=${record.changes?.[at].to}`));
  const fewer = action === "remove" ? { remove: kept } : { relabel };
  expect((await whatIf(model, query, fewer)).status).toBe("unchanged");
});

test("constraints and groups hold on the surrogate", async () => {
  const model = await fitted(points(), linear());
  const free = await explain(model, query, { controls: 0 });
  const constrained = await explain(model, query, { controls: 0, protect: free.ids.slice(0, 2), margin: 0.05 });
  expect(constrained.ids).not.toContain(free.ids[0]);
  expect(Math.abs(constrained.after.probability - 0.5)).toBeGreaterThan(0.05);
  const limited = await explain(model, query, { controls: 0, maxK: free.k - 1, retrainings: 6 });
  expect(limited.status).toBe("not-found");
});

test("a model that the surrogate does not match is searched by real trainings", async () => {
  const rings = points().map((row) => ({ ...row, label: Math.hypot(row.x - 0.5, row.y - 0.5) < 1 ? "north" : "east" }));
  const trainer = vi.fn(async (training) => ({ ...(await voter()(training)), features: vi.fn(matrixOf) }));
  const record = await explain(await fitted(rings, trainer), query, { controls: 0 });
  expect(record.status).toBe("flipped");
  expect(await askedForFeatures(trainer)).toBe(1 + record.retrainings);
});
