// Sets of units, counting as one those that differ only in which of some identical units they hold.

import type { RunContext } from "../goal/context.js";
import { runAlone } from "../linalg/lockstep.js";
import type { Optimum } from "../solver/optimum.js";

type Classes = readonly (readonly number[])[];

/** How many sets there are of each size up to `largest`. */
export function countSubsets(classes: Classes, largest: number): number[] {
  const counts = Array.from({ length: largest + 1 }, (_, size) => Number(size === 0));
  for (const { length } of classes) {
    for (let size = largest; size > 0; size--) {
      for (let taken = 1; taken <= Math.min(length, size); taken++) counts[size] += counts[size - taken];
    }
  }
  return counts;
}

/** Every set of this size, those from the earliest classes first. */
export function* subsets(classes: Classes, size: number, before = classes.length): Generator<number[]> {
  if (size === 0) return yield [];
  for (let last = 0, earlier = 0; last < before; earlier += classes[last++].length) {
    const members = classes[last];
    for (let taken = Math.max(1, size - earlier); taken <= Math.min(members.length, size); taken++) {
      for (const units of subsets(classes, size - taken, last)) {
        for (let member = 0; member < taken; member++) units.push(members[member]);
        yield units;
      }
    }
  }
}

/** The rows that have the same features, label and weight as another, in classes. */
function identicalRows({ exact, labels }: Optimum): Classes {
  const { vectors, rows, columns } = exact.operators;
  const sorted = exact.logits.values.subarray(0, rows).toSorted();
  const shared = new Set<number>();
  for (let at = 1; at < rows; at++) if (sorted[at] === sorted[at - 1]) shared.add(sorted[at]);
  if (shared.size === 0) return [];
  // Rows that agree in float64 on their logit and on two arbitrary, well-scaled projections are the same row.
  const projections = [12.9898, 78.233].map((frequency) => {
    const probe = vectors.from(new Float64Array(columns).map((_, column) => Math.sin(frequency * (column + 1) ** 1.5)));
    const image = vectors.take(rows);
    runAlone(exact.operators.forward(probe, image));
    const values = Float64Array.from(image.values);
    vectors.release(probe, image);
    return values;
  });
  const keys = [...projections, exact.logits.values, exact.sampleWeights.values, labels];
  const classes = new Map<string, number[]>();
  for (let row = 0; row < rows; row++) {
    if (!shared.has(exact.logits.values[row])) continue;
    const key = keys.map((values) => values[row]).join();
    if (!classes.get(key)?.push(row)) classes.set(key, [row]);
  }
  return [...classes.values()].filter((members) => members.length > 1);
}

export interface Duplicates {
  /** The allowed units that are interchangeable with another, in classes. */
  readonly repeated: Classes;
  /** How many units are allowed, and how many of them differ. */
  readonly units: number;
  readonly distinct: number;
}

export function duplicatesOf({ optimum, spec: { allowed, grouping }, memo }: RunContext): Duplicates {
  return memo.of(duplicatesOf, () => {
    const repeated = (grouping ? [] : optimum.memo.of(identicalRows, () => identicalRows(optimum)))
      .map((members) => members.filter((row) => allowed[row]))
      .filter((members) => members.length > 1);
    const units = allowed.reduce((sum, isAllowed) => sum + isAllowed, 0);
    return { repeated, units, distinct: repeated.reduce((sum, members) => sum - members.length + 1, units) };
  });
}

/** Every allowed unit, with those that are interchangeable together. */
export function classesOf(run: RunContext): Classes {
  return run.memo.of(classesOf, () => {
    const { repeated } = duplicatesOf(run);
    const { allowed } = run.spec;
    const inClass = new Set(repeated.flat());
    const alone = [...allowed.keys()].filter((unit) => allowed[unit] && !inClass.has(unit));
    return [...repeated, ...alone.map((unit) => [unit])];
  });
}
