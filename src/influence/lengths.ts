import type { Floats } from "../linalg/matrix.js";
import { centred } from "../solver/columns.js";
import type { Problem } from "../solver/problem.js";
import { type HessianFloor, hessianFloor, lowerLengths, SLACK, upperLengths } from "./length-bounds.js";
import { topRows } from "./ranking.js";

/** Answers as `Solves` does, for training rows. */
export type RowSolver = (rows: readonly number[], floor?: HessianFloor) => Promise<Float64Array[]>;

/** Must not fall, or must not rise, as the length grows. */
export type KeyAt = (row: number, length: number) => number;

/** Solves are cheaper together, so a few rows that may yet be ruled out fill the batch. */
const LEAST_BATCH = 32;
/** Nearer a leverage of 1, `exactVariances` no longer keeps the length. */
const LEAST_SHARE = 1e-3;

/** What is known so far of each training row's xᵀH⁻¹x. It holds for every query, and only ever tightens. */
export class Lengths {
  private readonly low: Float64Array;
  private readonly high: Float64Array;
  /** Rows for which only a full solve can add anything. */
  private readonly narrowed: Uint8Array;
  private readonly floor: HessianFloor | undefined;

  /** `variances` are those of `exactVariances`, if the model has them. */
  constructor(problem: Problem, penalties: Float64Array, curvatures: Float64Array, variances: Floats | undefined) {
    this.narrowed = new Uint8Array(curvatures.length);
    if (variances) {
      const shares = curvatures.map((curvature, row) => 1 / (1 + curvature * variances[row]));
      this.low = shares.map((share, row) => (share > LEAST_SHARE ? variances[row] * share : 0));
      this.high = shares.map((share, row) => (share > LEAST_SHARE ? this.low[row] : Number.POSITIVE_INFINITY));
      this.narrowed.fill(1);
      return;
    }
    const { features } = centred(problem);
    this.floor = hessianFloor(features, curvatures, penalties[0]);
    this.low = lowerLengths(features, curvatures, penalties);
    this.high = upperLengths(features, curvatures, this.floor);
  }

  /** The `count` rows with the highest keys, and those keys. A row is solved for only while it could be among them. */
  async top(keyAt: KeyAt, count: number, solve: RowSolver): Promise<{ rows: number[]; keys: Float64Array }> {
    const [least, most] = [new Float64Array(this.low.length), new Float64Array(this.low.length)];
    const bound = (row: number): void => {
      const [first, second] = [keyAt(row, this.low[row]), keyAt(row, this.high[row])];
      least[row] = Math.min(first, second);
      most[row] = Math.max(first, second);
    };
    const isOpen = (row: number): boolean => least[row] < most[row];
    let contenders = Array.from(least.keys());
    contenders.forEach(bound);
    for (;;) {
      const cutoff = least[topRows(least, count, contenders).at(-1) ?? 0];
      contenders = contenders.filter((row) => most[row] >= cutoff);
      const leaders = topRows(most, count, contenders);
      const open = leaders.filter(isOpen).length;
      // Every leader's key is exact, and no other row's can be higher.
      if (open === 0) return { rows: leaders, keys: most };
      const batch = topRows(most, Math.max(open, LEAST_BATCH), contenders.filter(isOpen));
      // A full solve costs several loose ones, and is wasted on a row that does not end up leading.
      const loose = batch.filter((row) => !this.narrowed[row]);
      if (loose.length > 0) await this.narrow(loose, solve);
      else await this.settle(batch.slice(0, open), solve);
      batch.forEach(bound);
    }
  }

  private async narrow(rows: readonly number[], solve: RowSolver): Promise<void> {
    for (const [at, [low, high]] of (await solve(rows, this.floor)).entries()) {
      const row = rows[at];
      if (this.narrowed[row]) continue;
      this.low[row] = Math.max(this.low[row], low * (1 - SLACK));
      this.high[row] = Math.min(this.high[row], high * (1 + SLACK));
      this.narrowed[row] = 1;
    }
  }

  private async settle(rows: readonly number[], solve: RowSolver): Promise<void> {
    for (const [at, [length]] of (await solve(rows)).entries()) this.low[rows[at]] = this.high[rows[at]] = length;
  }
}
