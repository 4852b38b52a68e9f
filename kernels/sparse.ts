// A sparse matrix times a batch of vectors. The batch is interleaved into a panel, so that one
// non-zero multiplies a whole cache line, and each lane sums in the order that a lone vector would.
import {
  advance,
  below,
  bytesOf,
  each,
  exportedFunction,
  forRange,
  get,
  int,
  lanesOf,
  load,
  loadInt,
  type Precision,
  plus,
  repeatWhile,
  set,
  shuffle,
  simd,
  store,
  times,
  VECTOR_BYTES,
  ZERO,
} from "./wat.js";

/** Panel widths, in vectors. */
const WIDTHS = [1, 2, 4];

interface RowSum {
  /** The bytes of the input and the output for each index. */
  pitch: number;
  start(target: string): string;
  add(source: string, value: string): string;
  finish(target: string): string;
}

/** `rows` lists (row, count of non-zeros) in the order that the non-zeros are stored. */
function sparseProduct(name: string, stored: Precision, rowSum: RowSum, scatter = false): string {
  const slot = (base: string, index: string): string => plus(get(base), times(index, int(rowSum.pitch)));
  const nonZero =
    set("source", slot(scatter ? "output" : "input", loadInt(get("indices")))) +
    rowSum.add(get("source"), get("values")) +
    advance("indices", int(4)) +
    advance("values", int(bytesOf(stored)));
  const row =
    set("target", slot(scatter ? "input" : "output", loadInt(get("entry")))) +
    rowSum.start(get("target")) +
    set("end", plus(get("indices"), times(loadInt(get("entry"), 4), int(4)))) +
    repeatWhile(below(get("indices"), get("end")), nonZero) +
    rowSum.finish(get("target"));
  return exportedFunction(
    name,
    { integers: ["rows", "rowsEnd", "indices", "values", "input", "output"] },
    forRange("entry", get("rows"), get("rowsEnd"), int(8), row),
  );
}

function loneValue(stored: Precision, computed: Precision, address: string): string {
  if (stored === computed) return `(${stored}.load ${address})`;
  // The scalar conversion would wait on its register's last value.
  return `(f64x2.extract_lane 0 (f64x2.promote_low_f32x4 (v128.load32_zero ${address})))`;
}

/** The transposed product: each row adds its multiple to the output, which then reads the input in order. */
function loneScatter(stored: Precision, computed: Precision): RowSum {
  const factor = `${computed}_factor`;
  const term = (address: string): string => `(${computed}.mul ${loneValue(stored, computed, address)} ${get(factor)})`;
  return {
    pitch: bytesOf(computed),
    start: (input) => set(factor, `(${computed}.load ${input})`),
    add: (sum, address) => `(${computed}.store ${sum} (${computed}.add (${computed}.load ${sum}) ${term(address)}))`,
    finish: () => "",
  };
}

function loneSum(stored: Precision, computed: Precision): RowSum {
  const total = `${computed}_total`;
  const value = (address: string): string => loneValue(stored, computed, address);
  return {
    pitch: bytesOf(computed),
    start: () => set(total, `(${computed}.const 0)`),
    add: (source, address) =>
      set(total, `(${computed}.add ${get(total)} (${computed}.mul ${value(address)} (${computed}.load ${source})))`),
    finish: (target) => `(${computed}.store ${target} ${get(total)})`,
  };
}

function panelSum(stored: Precision, computed: Precision, width: number): RowSum {
  const math = simd(computed);
  const value = (address: string): string =>
    stored === computed ? math.loadSplat(address) : `(f64x2.promote_low_f32x4 (v128.load32_splat ${address}))`;
  return {
    pitch: width * VECTOR_BYTES,
    start: () => each(width, (part) => set(`v_total${part}`, ZERO)),
    add: (source, address) =>
      set("v_value", value(address)) +
      each(width, (part) =>
        set(
          `v_total${part}`,
          math.addProduct(get(`v_total${part}`), get("v_value"), load(source, part * VECTOR_BYTES)),
        ),
      ),
    finish: (target) => each(width, (part) => store(target, get(`v_total${part}`), part * VECTOR_BYTES)),
  };
}

/** Transposes a square of one vector a lane. */
function transpose(
  precision: Precision,
  read: (index: number) => string,
  write: (index: number, value: string) => string,
): string {
  const halves = [
    [0, 1, 4, 5],
    [2, 3, 6, 7],
  ];
  const loads = each(lanesOf(precision), (index) => set(`v_in${index}`, read(index)));
  if (precision === "f64")
    return loads + each(2, (index) => write(index, shuffle(get("v_in0"), get("v_in1"), halves[index])));
  const zip = (pair: number, words: number[]): string =>
    shuffle(get(`v_in${2 * pair}`), get(`v_in${2 * pair + 1}`), words);
  return (
    loads +
    each(2, (pair) => set(`v_zip0_${pair}`, zip(pair, [0, 4, 1, 5])) + set(`v_zip1_${pair}`, zip(pair, [2, 6, 3, 7]))) +
    each(4, (index) =>
      write(index, shuffle(get(`v_zip${index >> 1}_0`), get(`v_zip${index >> 1}_1`), halves[index & 1])),
    )
  );
}

/** Moves the batch's inputs into a panel, or a panel into its outputs. */
function panelCopy(direction: "interleave" | "separate", precision: Precision, width: number): string {
  const [lanes, pitch] = [lanesOf(precision), width * VECTOR_BYTES];
  const column = direction === "interleave" ? 0 : 4;
  const square = (part: number): string => {
    const vector = (lane: number): string => plus(loadInt(get("batch"), 8 * (part * lanes + lane) + column), get("at"));
    const offset = (index: number): number => index * pitch + part * VECTOR_BYTES;
    return direction === "interleave"
      ? transpose(
          precision,
          (lane) => load(vector(lane)),
          (index, value) => store(get("panel"), value, offset(index)),
        )
      : transpose(
          precision,
          (index) => load(get("panel"), offset(index)),
          (lane, value) => store(vector(lane), value),
        );
  };
  return exportedFunction(
    `${direction}_${precision}_${width * lanes}`,
    { integers: ["bytes", "batch", "panel"] },
    forRange("at", int(0), get("bytes"), int(VECTOR_BYTES), each(width, square) + advance("panel", int(lanes * pitch))),
  );
}

function productsFor(stored: Precision, computed: Precision): string[] {
  const name = (members: number): string => `sparseProduct_${stored}_${computed}_${members}`;
  return [
    sparseProduct(name(1), stored, loneSum(stored, computed)),
    sparseProduct(`sparseScatter_${stored}_${computed}`, stored, loneScatter(stored, computed), true),
    ...WIDTHS.map((width) => sparseProduct(name(width * lanesOf(computed)), stored, panelSum(stored, computed, width))),
  ];
}

export function sparseKernels(): string[] {
  const copies = (["f32", "f64"] as const).flatMap((precision) =>
    WIDTHS.flatMap((width) => [panelCopy("interleave", precision, width), panelCopy("separate", precision, width)]),
  );
  return [...productsFor("f32", "f32"), ...productsFor("f32", "f64"), ...productsFor("f64", "f64"), ...copies];
}
