import { expect, test } from "vitest";
import { type Matrix, sliceRows } from "../../src/linalg/matrix.js";
import { decodeQueries, encodeQueries } from "../../src/queue/protocol.js";

test.each<Matrix>([
  { shape: [1, 2], data: Float32Array.of(0.1, 1e-40) },
  { shape: [1, 9], data: Float64Array.of(1 / 3, 1e300), indices: Int32Array.of(2, 8), indptr: Int32Array.of(0, 2) },
])("queries reach a worker exactly as they were, alone or joined", (features) => {
  const records = [{ id: "007", text: "half a pair \ud83d", values: JSON.parse('{"__proto__": 1}') }];
  const queries = { features, records, warnings: [["a warning"]] };
  const encoded = encodeQueries(queries);
  expect(decodeQueries([encoded])).toStrictEqual({ queries, sizes: [1] });
  const joined = decodeQueries([encoded, encoded, encoded]).queries;
  expect(sliceRows(joined.features, 2, 3)).toStrictEqual(features);
  expect([joined.features.shape[0], joined.records[2], joined.warnings[2]]).toEqual([3, records[0], ["a warning"]]);
});
