import { vi } from "vitest";
import { fit } from "../../src/index.js";
import { randomness } from "../reference.js";

export const CENTRES = { north: [0, 1], east: [1, 0], west: [-1, 0] };

export function points(labels = ["north", "east"], count = 90) {
  const random = randomness(3);
  return Array.from({ length: count }, (_, row) => {
    const label = labels[row % labels.length];
    const [x, y] = CENTRES[label].map((centre) => centre + 0.7 * random.normal());
    return { id: `p${row}`, x, y, label, site: `s${row % 15}` };
  });
}

/** A kernel vote, which is nothing like the surrogate. */
export function votes(rows, labels, classes, { x, y }) {
  const totals = classes.map(() => 1e-3);
  for (const [at, row] of rows.entries())
    totals[classes.indexOf(labels[at])] += Math.exp(-4 * ((row.x - x) ** 2 + (row.y - y) ** 2));
  return totals.map((total) => total / totals.reduce((sum, each) => sum + each));
}

export const voter = (field = "probabilities") =>
  vi.fn(async ({ rows, labels, classes }) => ({
    predict: (cases) => {
      const shares = cases.map(({ values }) =>
        votes(
          rows.map((row) => row.values),
          labels,
          classes,
          values,
        ),
      );
      return { [field]: field === "scores" ? shares.map((each) => each.map(Math.log)) : shares };
    },
  }));

/** The decision after a record's changes, by the vote itself. */
export function decisionAfter(rows, record, query) {
  const to = new Map(record.changes?.map((change) => [change.row, change.to]));
  const kept = rows
    .map((row, at) => ({ ...row, label: to.get(at) ?? row.label }))
    .filter((_, at) => to.get(at) || !record.rows.includes(at));
  const classes = Object.keys(CENTRES);
  const shares = votes(
    kept,
    kept.map(({ label }) => label),
    classes,
    query,
  );
  return classes[shares.indexOf(Math.max(...shares))];
}

export const query = { x: 0.3, y: 0.6 };
export const fitted = (rows, trainer, options = {}) => fit(rows, { trainer, ignore: "site", ...options });
