import { runAlone } from "../linalg/lockstep.js";
import type { Context } from "./case.js";
import type { Workspace } from "./workspace.js";

/** For each row, the first row with the same features and weight. */
function firstTwins({ exact }: Workspace): Uint32Array {
  const { vectors, rows, columns } = exact.space;
  // Rows that agree in float64 on their logit and on two arbitrary, well-scaled projections are the same row.
  const [first, second] = [12.9898, 78.233].map((frequency) => {
    const probe = vectors.from(new Float64Array(columns).map((_, column) => Math.sin(frequency * (column + 1) ** 1.5)));
    const image = vectors.take(rows);
    runAlone(exact.space.forward(probe, image));
    const values = Float64Array.from(image.values);
    vectors.release(probe, image);
    return values;
  });
  const keys = [second, exact.logits.values, exact.weights.values];
  const seen = new Map<number, number[]>();
  return new Uint32Array(rows).map((_, row) => {
    const alike = seen.get(first[row]);
    const twin = alike?.find((other) => keys.every((key) => key[other] === key[row]));
    if (!alike) seen.set(first[row], [row]);
    else if (twin === undefined) alike.push(row);
    return twin ?? row;
  });
}

export interface Twins {
  /** The allowed units, with those that are interchangeable together. */
  readonly classes: readonly (readonly number[])[];
  /** The classes of more than one. */
  readonly repeated: readonly (readonly number[])[];
}

export function twinsOf(context: Context): Twins {
  const { workspace, question, memo } = context;
  return memo.of(twinsOf, () => {
    const first = question.grouping ? undefined : workspace.memo.of(firstTwins, () => firstTwins(workspace));
    const byFirst = new Map<number, number[]>();
    question.allowed.forEach((allowed, unit) => {
      if (!allowed) return;
      const members = byFirst.get(first?.[unit] ?? unit);
      if (members) members.push(unit);
      else byFirst.set(first?.[unit] ?? unit, [unit]);
    });
    const classes = [...byFirst.values()];
    return { classes, repeated: classes.filter((members) => members.length > 1) };
  });
}
