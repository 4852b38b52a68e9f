// Both products of a row-ordered matrix with a batch of vectors. The batch is a table of
// (input, output) addresses, and a vector's sums run in the same order whatever shares its batch.
import {
  advance,
  below,
  bytesOf,
  each,
  exportedFunction,
  forRange,
  get,
  int,
  load,
  loadInt,
  type MultiplyAdd,
  type Precision,
  plus,
  repeatWhile,
  type Simd,
  set,
  shuffle,
  simd,
  store,
  times,
  VECTOR_BYTES,
  when,
  ZERO,
} from "./wat.js";

/** A tile is four vectors of the matrix by two of the batch. More sums would spill out of the registers. */
const TILE = 4;
const ENTRY_BYTES = 8;
const UNROLL = 4;

const sum = (index: number, member: number): string => `v_sum${index}_${member}`;
const eachSum = (members: number, write: (index: number, member: number) => string): string =>
  each(TILE, (index) => each(members, (member) => write(index, member)));
const input = (member: number): string => loadInt(get("entry"), member * ENTRY_BYTES);
const output = (member: number): string => loadInt(get("entry"), member * ENTRY_BYTES + 4);

/**
 * V8 would move every step's loads ahead of all the arithmetic, and spill them. A branch between the steps,
 * never taken since no stride is that small, keeps each step together for less than a loop's price.
 */
function unrolled(step: (copy: number) => string): string {
  return each(UNROLL, (copy) => (copy ? `(br_if 1 (i32.eq ${get("stride")} ${int(copy)}))` : "") + step(copy));
}

function overBatch(tile: (members: number) => string): string {
  return (
    set("entry", get("batch")) +
    repeatWhile(
      below(plus(get("entry"), int(ENTRY_BYTES)), get("batchEnd")),
      tile(2) + advance("entry", int(2 * ENTRY_BYTES)),
    ) +
    when(below(get("entry"), get("batchEnd")), tile(1))
  );
}

interface Layout {
  math: Simd;
  /** The bytes of the matrix that fill one vector: half as many when float32 is read as float64. */
  storedBytes: number;
  loadMatrix(address: string, offset: number): string;
}

function multiplyTile(math: Simd, members: number, matrixVector: (index: number) => string): string {
  return each(
    TILE,
    (index) =>
      set("v_matrix", matrixVector(index)) +
      each(members, (member) =>
        set(sum(index, member), math.addProduct(get(sum(index, member)), get("v_matrix"), get(`v_input${member}`))),
      ),
  );
}

/** Adds up the lanes of each of a member's four sums, and stores the four totals in a row. */
function storeTotals({ add, precision }: Simd, member: number, address: string): string {
  const fold = (a: string, b: string, low: number[], high: number[]): string =>
    add(shuffle(a, b, low), shuffle(a, b, high));
  const halves = (a: string, b: string): string => fold(a, b, [0, 1, 4, 5], [2, 3, 6, 7]);
  const pairs = each(2, (pair) =>
    set(`v_pair${pair}`, halves(get(sum(2 * pair, member)), get(sum(2 * pair + 1, member)))),
  );
  if (precision === "f64") return pairs + each(2, (pair) => store(address, get(`v_pair${pair}`), pair * VECTOR_BYTES));
  return pairs + store(address, fold(get("v_pair0"), get("v_pair1"), [0, 2, 4, 6], [1, 3, 5, 7]));
}

/** output[row] = matrix[row] · input, for rows from `first` up to `last`. */
function rowProducts({ math, storedBytes, loadMatrix }: Layout): string {
  const step = (members: number, copy: number): string =>
    each(members, (member) => set(`v_input${member}`, load(get(`input${member}`), copy * VECTOR_BYTES))) +
    multiplyTile(math, members, (index) => loadMatrix(get(`row${index}`), copy * storedBytes));
  const tile = (members: number): string =>
    eachSum(members, (index, member) => set(sum(index, member), ZERO)) +
    each(members, (member) => set(`input${member}`, input(member))) +
    each(TILE, (index) => set(`row${index}`, plus(get("matrix"), times(plus(get("row"), int(index)), get("stride"))))) +
    set("end", get("row1")) +
    repeatWhile(
      below(get("row0"), get("end")),
      unrolled((copy) => step(members, copy)) +
        each(members, (member) => advance(`input${member}`, int(UNROLL * VECTOR_BYTES))) +
        each(TILE, (index) => advance(`row${index}`, int(UNROLL * storedBytes))),
    ) +
    each(members, (member) =>
      storeTotals(math, member, plus(output(member), times(get("row"), int(bytesOf(math.precision))))),
    );
  return forRange("row", get("first"), get("last"), int(TILE), overBatch(tile));
}

/** output[column] += Σ input[row] · matrix[row][column], over those rows and the given span of columns. */
function addRows({ math, storedBytes, loadMatrix }: Layout): string {
  const bytes = bytesOf(math.precision);
  const columnsPerVector = VECTOR_BYTES / bytes;
  const step = (members: number, copy: number): string =>
    each(members, (member) => set(`v_input${member}`, math.loadSplat(get(`input${member}`), copy * bytes))) +
    multiplyTile(math, members, (index) => loadMatrix(get("row"), index * storedBytes)) +
    advance("row", get("stride"));
  const target = (member: number): string => plus(output(member), times(get("column"), int(bytes)));
  const tile = (members: number): string =>
    eachSum(members, (index, member) => set(sum(index, member), load(target(member), index * VECTOR_BYTES))) +
    each(members, (member) => set(`input${member}`, plus(input(member), times(get("first"), int(bytes))))) +
    set("end", plus(input(0), times(get("last"), int(bytes)))) +
    set("row", plus(get("strip"), times(get("first"), get("stride")))) +
    repeatWhile(
      below(get("input0"), get("end")),
      unrolled((copy) => step(members, copy)) +
        each(members, (member) => advance(`input${member}`, int(UNROLL * bytes))),
    ) +
    eachSum(members, (index, member) => store(target(member), get(sum(index, member)), index * VECTOR_BYTES));
  // Each row of a strip is a cache miss of its own. In a loop this tight they overlap. The words read may trap, so they stay.
  const rowAt = (row: string): string => plus(get("strip"), times(get(row), get("stride")));
  const prefetch = forRange("row", rowAt("first"), rowAt("last"), get("stride"), `(drop ${loadInt(get("row"))})`);
  return forRange(
    "column",
    get("firstColumn"),
    get("lastColumn"),
    int(TILE * columnsPerVector),
    set("strip", plus(get("matrix"), times(get("column"), int(storedBytes / columnsPerVector)))) +
      prefetch +
      overBatch(tile),
  );
}

function denseKernelsFor(stored: Precision, computed: Precision, multiplyAdd: MultiplyAdd): string[] {
  const widened = stored !== computed;
  const layout: Layout = {
    math: simd(computed, multiplyAdd),
    storedBytes: widened ? VECTOR_BYTES / 2 : VECTOR_BYTES,
    loadMatrix: (address, offset) =>
      widened ? `(f64x2.promote_low_f32x4 (v128.load64_zero offset=${offset} ${address}))` : load(address, offset),
  };
  const integers = ["matrix", "stride", "first", "last", "batch", "batchEnd"];
  return [
    exportedFunction(`rowProducts_${stored}_${computed}`, { integers }, rowProducts(layout)),
    exportedFunction(
      `addRows_${stored}_${computed}`,
      { integers: [...integers, "firstColumn", "lastColumn"] },
      addRows(layout),
    ),
  ];
}

/** Returns sum + a · b if the engine reads the instruction as these kernels mean it. */
function probe(precision: Precision, multiplyAdd: MultiplyAdd): string {
  const { addProduct, splat, lane } = simd(precision, multiplyAdd);
  return exportedFunction(
    `probe_${precision}`,
    { integers: [], scalars: { names: ["sum", "a", "b"], precision }, result: precision },
    lane(addProduct(splat(get("sum")), splat(get("a")), splat(get("b"))), 0),
  );
}

export function denseKernels(multiplyAdd: MultiplyAdd): string[] {
  return [
    ...denseKernelsFor("f32", "f32", multiplyAdd),
    ...denseKernelsFor("f32", "f64", multiplyAdd),
    ...denseKernelsFor("f64", "f64", multiplyAdd),
    probe("f32", multiplyAdd),
    probe("f64", multiplyAdd),
  ];
}
