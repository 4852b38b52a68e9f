import { type Arena, bytesOf, type Kernel, type Precision, padded } from "./arena.js";
import type { Floats } from "./matrix.js";

/** A padded run of floats in an arena. */
export interface Vector {
  readonly at: number;
  readonly bytes: number;
  /** Without the padding. */
  readonly values: Floats;
}

const KERNEL_NAMES = [
  "dot",
  "weightedSquares",
  "sumAbs",
  "maxAbs",
  "scale",
  "multiply",
  "addProduct",
  "addScaled",
  "addScaledSquares",
  "logistic",
  "softmax",
  "centre",
] as const;

/** The length of a vector that holds `count` parts of this length, each padded. */
export const stackedLength = (length: number, count: number): number => (count - 1) * padded(length) + length;

/** Vectors of one precision, and SIMD arithmetic on them. `out` may be one of the inputs. */
export class Vectors {
  private readonly kernels: Record<(typeof KERNEL_NAMES)[number] | "copy" | "clear" | "promote" | "demote", Kernel>;
  private readonly spare = new Map<number, Vector[]>();
  private readonly parts = new WeakMap<Vector, readonly Vector[]>();

  constructor(
    readonly arena: Arena,
    readonly precision: Precision,
  ) {
    this.kernels = Object.fromEntries([
      ...KERNEL_NAMES.map((name) => [name, arena.kernel(`${name}_${precision}`)]),
      ...["copy", "clear", "promote", "demote"].map((name) => [name, arena.kernel(name)]),
    ]);
  }

  view(at: number, length: number): Vector {
    return {
      at,
      bytes: padded(length) * bytesOf(this.precision),
      values: this.arena.floats(this.precision, at, length),
    };
  }

  /** The `count` parts of a stacked vector. They are views, and must not be released. */
  partsOf(stacked: Vector, count: number): readonly Vector[] {
    if (count === 1) return [stacked];
    let parts = this.parts.get(stacked);
    if (!parts) {
      const length = stacked.values.length - ((count - 1) * padded(stacked.values.length)) / count;
      parts = Array.from({ length: count }, (_, at) => this.view(stacked.at + (at * stacked.bytes) / count, length));
      this.parts.set(stacked, parts);
    }
    return parts;
  }

  /** A vector that holds whatever its last user left. */
  takeUncleared(length: number): Vector {
    return (
      this.spare.get(length)?.pop() ?? this.view(this.arena.allocate(padded(length) * bytesOf(this.precision)), length)
    );
  }

  /** A vector of zeros. */
  take(length: number): Vector {
    const vector = this.takeUncleared(length);
    this.clear(vector);
    return vector;
  }

  from(values: ArrayLike<number>): Vector {
    const vector = this.take(values.length);
    vector.values.set(values);
    return vector;
  }

  release(...vectors: Vector[]): void {
    for (const vector of vectors) {
      const spare = this.spare.get(vector.values.length);
      if (spare) spare.push(vector);
      else this.spare.set(vector.values.length, [vector]);
    }
  }

  clear(out: Vector): void {
    this.kernels.clear(out.bytes, out.at);
  }

  /** Copies, converting if the two differ in precision. */
  copy(out: Vector, a: Vector): void {
    if (out.bytes === a.bytes) this.kernels.copy(out.bytes, out.at, a.at);
    else if (out.bytes < a.bytes) this.kernels.demote(out.bytes, out.at, a.at);
    else this.kernels.promote(a.bytes, a.at, out.at);
  }

  dot(a: Vector, b: Vector): number {
    return this.kernels.dot(a.bytes, a.at, b.at);
  }

  norm(a: Vector): number {
    return Math.sqrt(this.dot(a, a));
  }

  /** Σ weights · a² */
  weightedSquares(weights: Vector, a: Vector): number {
    return this.kernels.weightedSquares(a.bytes, weights.at, a.at);
  }

  sumAbs(a: Vector): number {
    return this.kernels.sumAbs(a.bytes, a.at);
  }

  maxAbs(a: Vector): number {
    return this.kernels.maxAbs(a.bytes, a.at);
  }

  scale(out: Vector, factor: number, a: Vector): void {
    this.kernels.scale(out.bytes, out.at, a.at, factor);
  }

  multiply(out: Vector, a: Vector, b: Vector): void {
    this.kernels.multiply(out.bytes, out.at, a.at, b.at);
  }

  /** out += a · b */
  addProduct(out: Vector, a: Vector, b: Vector): void {
    this.kernels.addProduct(out.bytes, out.at, a.at, b.at);
  }

  /** out = a + factor · b */
  addScaled(out: Vector, a: Vector, factor: number, b: Vector): void {
    this.kernels.addScaled(out.bytes, out.at, a.at, b.at, factor);
  }

  /** out += factor · a, returning ‖out‖². */
  addScaledSquares(out: Vector, factor: number, a: Vector): number {
    return this.kernels.addScaledSquares(out.bytes, out.at, a.at, factor);
  }

  /** The logistic loss's derivatives, fused. loss/logistic.ts has their definition. */
  logistic(slopes: Vector, curvatures: Vector, logits: Vector, sampleWeights: Vector): void {
    this.kernels.logistic(logits.bytes, slopes.at, curvatures.at, logits.at, sampleWeights.at);
  }

  /** The same for loss/softmax.ts, on vectors of `count` parts. */
  softmax(count: number, slopes: Vector, curvatures: Vector, logits: Vector, sampleWeights: Vector): void {
    this.kernels.softmax(logits.bytes / count, logits.bytes, slopes.at, curvatures.at, logits.at, sampleWeights.at);
  }

  /** out = weights · (a − its weighted mean over the `count` parts) */
  centre(count: number, out: Vector, weights: Vector, a: Vector): void {
    this.kernels.centre(out.bytes / count, out.bytes, out.at, weights.at, a.at);
  }
}

/** Borrows vectors for one piece of work, and gives them all back at once. */
export class BorrowedVectors {
  private readonly taken: [Vectors, Vector][] = [];

  take(vectors: Vectors, length: number): Vector {
    const vector = vectors.take(length);
    this.taken.push([vectors, vector]);
    return vector;
  }

  release(): void {
    for (const [vectors, vector] of this.taken.splice(0)) vectors.release(vector);
  }
}
