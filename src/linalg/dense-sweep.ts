// Both products of a dense matrix in one reading of it. Memory is the limit, so while a strip of rows is in the
// cache it serves every waiting product, whichever way that goes, and both halves of a Hessian product.

import { bytesOf, padded } from "./arena.js";
import { BATCH_WIDTH, BatchTable, type StoredDense, strideOf, stripHeight } from "./dense.js";
import type { Operator, Product, Products } from "./lockstep.js";
import type { Vector, Vectors } from "./vectors.js";

type Leg = Pick<Product, "input" | "output">;

interface Visit extends Product {
  readonly across?: Leg;
  readonly down?: Leg;
  /** With both legs, the second's input is the first's output times these. */
  readonly weights?: Vector;
}

export function denseSweep(matrix: StoredDense, vectors: Vectors): Products {
  const { arena, precision } = vectors;
  const [rowProducts, addRows] = ["rowProducts", "addRows"].map((name) =>
    arena.kernel(`${name}_${matrix.precision}_${precision}`),
  );
  const multiply = arena.kernel(`multiply_${precision}`);
  const [acrossTable, downTable] = [new BatchTable(arena), new BatchTable(arena, "second batch")];
  const [stride, rows, bytes] = [strideOf(matrix), padded(matrix.rows), bytesOf(precision)];

  const operator: Operator = {
    width: BATCH_WIDTH,
    run(batch: readonly Visit[]) {
      const acrossEnd = acrossTable.fill(batch.flatMap((visit) => visit.across ?? []));
      const downEnd = downTable.fill(batch.flatMap((visit) => visit.down ?? []));
      const height = stripHeight(batch.length);
      for (let first = 0; first < rows; first += height) {
        const [last, at] = [Math.min(first + height, rows), first * bytes];
        rowProducts(matrix.at, stride, first, last, acrossTable.at, acrossEnd);
        for (const { across, down, weights } of batch) {
          if (across && down && weights)
            multiply((last - first) * bytes, down.input.at + at, across.output.at + at, weights.at + at);
        }
        addRows(matrix.at, stride, first, last, downTable.at, downEnd, 0, padded(matrix.columns));
      }
    },
  };
  const visit = (input: Vector, output: Vector, legs: Omit<Visit, keyof Product>): Visit => ({
    operator,
    input,
    output,
    ...legs,
  });

  return {
    *forward(input, output) {
      yield visit(input, output, { across: { input, output } });
    },
    *backward(input, output) {
      vectors.clear(output);
      yield visit(input, output, { down: { input, output } });
    },
    *roundTrip(input, output, { weights, image }) {
      const weighted = vectors.takeUncleared(matrix.rows);
      try {
        vectors.clear(output);
        yield visit(input, output, { across: { input, output: image }, down: { input: weighted, output }, weights });
      } finally {
        vectors.release(weighted);
      }
    },
  };
}
