// Both products of a sparse matrix in one reading of it. Rows pass by in order, so only the columns are reached at
// random, and the few that most rows use stay in the cache however many rows there are.

import { bytesOf, type Precision, padded } from "./arena.js";
import type { Operator, Product, Products, Task } from "./lockstep.js";
import { BLOCK_ROWS, type StoredSparse } from "./sparse.js";
import type { Vector, Vectors } from "./vectors.js";

/** image = X · source. sums = Xᵀ · weights, with the weights first multiplied by the image if there is one. */
interface Legs {
  readonly source?: Vector;
  readonly image?: Vector;
  readonly weights?: Vector;
  readonly sums?: Vector;
}

/** Where a kernel finds each of those. */
type Addresses = Record<keyof Legs, number>;

const WIDEST = 64;
/** The bytes that a panel holds for each row or column. */
const PITCHES = [16, 32, WIDEST];
/** With fewer columns, a panel of eight lanes stays in the cache unaided. With more, a miss had better serve a whole line. */
const MANY_COLUMNS = 2 ** 16;

export const batchWidthOf = ({ columns }: StoredSparse, precision: Precision): number =>
  columns < MANY_COLUMNS ? 8 : WIDEST / bytesOf(precision);

function wayOf(batch: readonly Legs[]): "forward" | "backward" | "both" {
  if (!batch.some((legs) => legs.sums)) return "forward";
  return batch.some((legs) => legs.source) ? "both" : "backward";
}

class SparseSweep implements Operator {
  readonly width: number;
  private readonly bytes: number;
  private readonly blockStarts: Uint32Array;
  /** Each lane's (read, written) addresses, for moving vectors into a panel and out of it. */
  private readonly table: Uint32Array;
  /** All ones in the lanes that only go backward, and then a word for the kernel's own use. */
  private readonly oneWay: Uint32Array;
  private readonly zeros: number;

  constructor(
    private readonly matrix: StoredSparse,
    private readonly vectors: Vectors,
  ) {
    const { arena, precision } = vectors;
    const words = (count: number): Uint32Array => arena.integers(arena.allocate(4 * count), count);
    this.bytes = bytesOf(precision);
    this.width = batchWidthOf(matrix, precision);
    this.blockStarts = arena.integers(matrix.blockStarts, Math.ceil(matrix.rows / BLOCK_ROWS) + 1);
    [this.table, this.oneWay] = [words(2 * this.width), words(WIDEST / 4 + 1)];
    this.zeros = arena.allocate(BLOCK_ROWS * this.bytes);
  }

  run(batch: readonly (Product & Legs)[]): void {
    if (batch.length === 1) this.runLone(batch[0]);
    else this.runPanel(batch);
  }

  private runLone(legs: Legs): void {
    if (legs.sums) this.vectors.clear(legs.sums);
    // The kernel writes the rows alone, and a part of a stacked vector may hold anything after them.
    if (legs.image)
      this.vectors.arena.kernel("clear")(16 * this.bytes, legs.image.at + legs.image.bytes - 16 * this.bytes);
    const [source, image, weights, sums] = [legs.source, legs.image, legs.weights, legs.sums].map(
      (leg) => leg?.at ?? 0,
    );
    const sweep = this.blockSweeper(wayOf([legs]), this.bytes);
    for (let first = 0; first < this.matrix.rows; first += BLOCK_ROWS) sweep(first, { source, image, weights, sums });
  }

  private runPanel(batch: readonly Legs[]): void {
    const { bytes, matrix, table } = this;
    const { arena, precision } = this.vectors;
    const [rows, columns, way] = [padded(matrix.rows), padded(matrix.columns), wayOf(batch)];
    const pitch = PITCHES.find((size) => size >= batch.length * bytes) ?? WIDEST;
    const kernel = (name: string) => arena.kernel(`${name}_${precision}_${pitch / bytes}`);
    const [interleave, separate, clear] = [kernel("interleave"), kernel("separate"), arena.kernel("clear")];
    const sweep = this.blockSweeper(way, pitch);
    const source = arena.scratch("panels", (2 * columns + BLOCK_ROWS) * WIDEST);
    const [sums, block] = [source + columns * pitch, source + 2 * columns * pitch];
    const unread = arena.scratch("unread", 8 * Math.max(columns, BLOCK_ROWS));
    const point = (read: keyof Legs, written: keyof Legs, offset: number, standIn: number): void => {
      for (let lane = 0; lane < pitch / bytes; lane++) {
        const [from, to] = [batch[lane]?.[read], batch[lane]?.[written]];
        table[2 * lane] = from ? from.at + offset : standIn;
        table[2 * lane + 1] = to ? to.at + offset : unread;
      }
    };
    for (let word = 0; word < pitch / 4; word++)
      this.oneWay[word] = batch[Math.floor((4 * word) / bytes)]?.source ? 0 : -1;

    const anySource = batch.find((legs) => legs.source)?.source?.at ?? 0;
    point("source", "sums", 0, anySource);
    if (way !== "backward") interleave(columns * bytes, table.byteOffset, source);
    if (way !== "forward") clear(columns * pitch, sums);
    for (let first = 0; first < matrix.rows; first += BLOCK_ROWS) {
      const length = Math.min(BLOCK_ROWS, rows - first);
      point("weights", "image", first * bytes, this.zeros);
      // Images overwrite the weights. Either way the padding past the last row starts as zero, and stays so.
      if (way === "forward") clear(length * pitch, block);
      else interleave(length * bytes, table.byteOffset, block);
      sweep(first, { source, sums, weights: block - first * pitch, image: block - first * pitch });
      if (way !== "backward") separate(length * bytes, table.byteOffset, block);
    }
    point("source", "sums", 0, anySource);
    if (way !== "forward") separate(columns * bytes, table.byteOffset, sums);
  }

  private blockSweeper(way: string, pitch: number): (first: number, at: Addresses) => void {
    const { blockStarts, matrix, oneWay, vectors } = this;
    const { order, rows, indices, values } = matrix;
    const kernel = vectors.arena.kernel(`${way}_${matrix.precision}_${vectors.precision}_${pitch / this.bytes}`);
    const prefetches = pitch > this.bytes && matrix.columns >= MANY_COLUMNS;
    return (first, { source, sums, weights, image }) => {
      const [start, end] = [blockStarts[first / BLOCK_ROWS], blockStarts[first / BLOCK_ROWS + 1]];
      kernel(
        order + 8 * first,
        order + 8 * Math.min(first + BLOCK_ROWS, rows),
        indices + 4 * start,
        // The kernel prefetches for four indices at a time.
        prefetches ? indices + 4 * (end - 3) : 0,
        values + bytesOf(matrix.precision) * start,
        source,
        sums,
        weights,
        image,
        oneWay.byteOffset,
      );
    };
  }
}

export function sparseSweep(matrix: StoredSparse, vectors: Vectors): Products {
  const operator = new SparseSweep(matrix, vectors);
  function* visit(input: Vector, output: Vector, legs: Legs): Task<void> {
    yield { operator, input, output, ...legs };
  }
  return {
    forward: (source, image) => visit(source, image, { source, image }),
    backward: (weights, sums) => visit(weights, sums, { weights, sums }),
    roundTrip: (source, sums, { weights, image }) => visit(source, sums, { source, image, weights, sums }),
  };
}
