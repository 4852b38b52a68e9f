import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { decodeNpy, encodeNpy } from "../../src/io/npy.js";
import { readMatrix } from "../../src/io/read-matrix.js";
import { fixture, refusal, save } from "./tables/files.js";

const values = [0, 1, 0, 2, 0, 0, 0, 0, 3, 0, 4, 5];
const sparse = { shape: [3, 4], data: [1, 2, 3, 4, 5], indices: [1, 3, 0, 2, 3], indptr: [0, 2, 2, 5] };

async function plain(path: string) {
  return Object.fromEntries(Object.entries(await readMatrix(path)).map(([key, list]) => [key, Array.from(list)]));
}

function npy(descr: string, shape: string, body: Uint8Array, isFortran = false): Buffer {
  const header = `{'descr': '${descr}', 'fortran_order': ${isFortran ? "True" : "False"}, 'shape': (${shape}), }\n`;
  return Buffer.concat([
    Buffer.from(`\x93NUMPY\x01\x00${String.fromCharCode(header.length)}\0${header}`, "latin1"),
    body,
  ]);
}

function npz(format: string, arrays: Record<string, number[]>): string {
  const entries = Object.entries(arrays).map(([name, list]) => [
    `${name}.npy`,
    Buffer.concat(encodeNpy(Int32Array.from(list), [list.length])),
  ]);
  return save(zipSync({ "format.npy": npy("|S3", "", Buffer.from(format)), ...Object.fromEntries(entries) }));
}

function pack(type: string, value: number): Buffer {
  if (type === "f4") return Buffer.from(Float32Array.of(value).buffer);
  if (type === "f8") return Buffer.from(Float64Array.of(value).buffer);
  return Buffer.from(BigInt64Array.of(BigInt(value)).buffer, 0, Number(type[1]));
}

test.each(["f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])("%s reads in every order", async (type) => {
  const rows = type[0] === "u" ? [1, 2, 3, 4, 5, 200] : [1, -2, 3, 4, 5, 100];
  for (const endian of "<>") {
    for (const isFortran of [false, true]) {
      const cells = (isFortran ? [0, 3, 1, 4, 2, 5] : [0, 1, 2, 3, 4, 5]).map((at) => pack(type, rows[at]));
      const body = Buffer.concat(endian === ">" ? cells.map((cell) => cell.reverse()) : cells);
      expect(await plain(save(npy(endian + type, "2, 3", body, isFortran)))).toEqual({ shape: [2, 3], data: rows });
    }
  }
});

test("float16 keeps its smallest, largest and special values", () => {
  const bits = Uint16Array.of(0x0001, 0x7bff, 0xc100, 0xfc00, 0x7e00);
  const { data } = decodeNpy(npy("<f2", "5,", new Uint8Array(bits.buffer)), "x");
  expect([...data]).toEqual([2 ** -24, 65504, -2.5, Number.NEGATIVE_INFINITY, Number.NaN]);
});

test("encoding gives NumPy's own bytes, and decoding copies nothing", () => {
  const saved = new Uint8Array(readFileSync(fixture("matrix.npy")));
  expect(new Uint8Array(Buffer.concat(encodeNpy(Float32Array.from(values), [3, 4])))).toEqual(saved);
  expect(decodeNpy(saved, "x").data.buffer).toBe(saved.buffer);
});

test.each(["matrix.npy", "matrix-half-fortran-big.npy", "matrix-savez.npz"])(
  "NumPy's %s is the matrix",
  async (name) => {
    expect(await plain(fixture(name))).toEqual({ shape: [3, 4], data: values });
    expect(await plain(save(gzipSync(readFileSync(fixture(name)))))).toEqual({ shape: [3, 4], data: values });
  },
);

test.each(["csr", "csc", "coo"])("SciPy's %s is the matrix", async (format) => {
  expect(await plain(fixture(`matrix-${format}.npz`))).toEqual(sparse);
});

test.each([
  ["csr", { data: [2, 1, 2, 3, 4, 3], indices: [3, 1, 3, 0, 2, 3], indptr: [0, 2, 2, 6] }],
  ["csc", { data: [3, 1, 4, 2, 2, 3], indices: [2, 0, 2, 2, 0, 2], indptr: [0, 1, 2, 3, 6] }],
  ["coo", { data: [2, 2, 3, 1, 4, 3], row: [2, 0, 2, 0, 2, 2], col: [3, 3, 0, 1, 2, 3] }],
])("unsorted and repeated indices of %s are sorted and added", async (format, arrays) => {
  expect(await plain(npz(format, { shape: [3, 4], ...arrays }))).toEqual(sparse);
});

const floats = (shape: number[], ...list: number[]) => save(Buffer.concat(encodeNpy(Float64Array.from(list), shape)));

test.each([
  [() => floats([2, 2], 1, 2, Number.NaN, 4), /NaN at row 1, column 0/],
  [() => floats([2, 2], 1, 2, 3), /cut short/],
  [() => floats([1, 1, 2], 1, 2), /shape \(1, 1, 2\)/],
  [() => floats([0, 2]), /shape \(0, 2\)/],
  [() => floats([10 ** 9, 10 ** 9], 1), /cut short/],
  [() => save(npy("|O", "", Buffer.of(1))), /pickled/],
  [() => save(npy("<c16", "1, 1", Buffer.alloc(16))), /type "c16"/],
  [() => save("1,2\n"), /not a \.npy or \.npz/],
  [() => fixture("matrix-dia.npz"), /"dia".*tocsr/],
  [() => npz("csr", { ...sparse, indices: [1, 4, 0, 2, 3] }), /index 4/],
  [() => npz("csr", { ...sparse, indptr: [0, 3, 2, 5] }), /indptr/],
])("a bad matrix is refused with its cause: %#", async (path, message) => {
  await expect(readMatrix(path())).rejects.toMatchObject(refusal("bad-matrix", message));
});

test("a sparse shape cannot claim more memory than the limits allow", async () => {
  const path = npz("coo", { shape: [2 ** 31 - 1, 2], data: [], row: [], col: [] });
  await expect(readMatrix(path)).rejects.toMatchObject(refusal("too-large", /rows/));
});
