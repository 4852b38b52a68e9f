// Both products of a sparse matrix with a batch of vectors, in one reading of it. The batch is interleaved into a
// panel, so that one non-zero multiplies a whole cache line, and each lane sums in the order that a lone vector would.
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
  minus,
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
const UNROLL = 4;

/** What a kernel holds for one row or column: a lone number, or a panel's vectors. */
interface Lanes {
  readonly parts: number;
  readonly bytes: number;
  /** The prefix that gives a local this type. */
  readonly type: string;
  readonly zero: string;
  value(address: string, offset: number): string;
  load(address: string, offset: number): string;
  store(address: string, value: string, offset: number): string;
  add(a: string, b: string): string;
  mul(a: string, b: string): string;
}

function lone(stored: Precision, computed: Precision): Lanes {
  return {
    parts: 1,
    bytes: bytesOf(computed),
    type: computed,
    zero: `(${computed}.const 0)`,
    // The scalar conversion would wait on its register's last value.
    value: (address, offset) =>
      stored === computed
        ? `(${stored}.load offset=${offset} ${address})`
        : `(f64x2.extract_lane 0 (f64x2.promote_low_f32x4 (v128.load32_zero offset=${offset} ${address})))`,
    load: (address, offset) => `(${computed}.load offset=${offset} ${address})`,
    store: (address, value, offset) => `(${computed}.store offset=${offset} ${address} ${value})`,
    add: (a, b) => `(${computed}.add ${a} ${b})`,
    mul: (a, b) => `(${computed}.mul ${a} ${b})`,
  };
}

function panel(stored: Precision, computed: Precision, parts: number): Lanes {
  const { add, mul, loadSplat } = simd(computed);
  const value = (address: string, offset: number): string =>
    stored === computed
      ? loadSplat(address, offset)
      : `(f64x2.promote_low_f32x4 (v128.load32_splat offset=${offset} ${address}))`;
  return { parts, bytes: VECTOR_BYTES, type: "v", zero: ZERO, value, load, store, add, mul };
}

type Way = "forward" | "backward" | "both";

/**
 * `rows` lists (row, count of non-zeros) in stored order. Going forward, a row's product with `input` goes to `images`.
 * Going backward, the row times its entry in `weights` is added to `output`. Going both ways, that entry is first
 * multiplied by the product, except in a panel's lanes that are set in `oneWay`.
 */
function sweep(name: string, stored: Precision, lanes: Lanes, way: Way): string {
  const { parts, bytes, type, add, mul } = lanes;
  const [pitch, value] = [parts * bytes, `${type}_value`];
  const local = (role: string, part: number): string => `${type}_${role}${part}`;
  const nonZeros = (count: number, end: string, base: string, body: (part: number) => string): string =>
    repeatWhile(
      below(get("index"), get(end)),
      each(
        count,
        (copy) =>
          // As in the dense kernels, a branch that is never taken keeps each step's loads with its arithmetic.
          (copy && parts > 1 ? `(br_if 1 (i32.eq ${get("end")} ${int(copy)}))` : "") +
          set("column", plus(get(base), times(loadInt(get("index"), 4 * copy), int(pitch)))) +
          set(value, lanes.value(get("number"), copy * bytesOf(stored))) +
          each(parts, body),
      ) +
        advance("index", int(4 * count)) +
        advance("number", int(count * bytesOf(stored))),
    );
  const eachNonZero = (base: string, body: (part: number) => string): string =>
    set("index", get("start")) +
    set("number", get("values")) +
    nonZeros(UNROLL, "nearEnd", base, body) +
    nonZeros(1, "end", base, body);
  const inColumn = (part: number): string => lanes.load(get("column"), part * bytes);
  const inRow = (base: string): string => plus(get(base), get("row"));

  const gather =
    each(parts, (part) => set(local("total", part), lanes.zero)) +
    eachNonZero("input", (part) =>
      set(local("total", part), add(get(local("total", part)), mul(get(value), inColumn(part)))),
    );
  const factor = (part: number): string => {
    const weight = lanes.load(inRow("weights"), part * bytes);
    if (way === "backward") return weight;
    const weighted = mul(weight, get(local("total", part)));
    return type === "v" ? `(v128.bitselect ${weight} ${weighted} ${load(get("oneWay"), part * bytes)})` : weighted;
  };
  const scatter = eachNonZero("output", (part) =>
    lanes.store(get("column"), add(inColumn(part), mul(get(value), get(local("factor", part)))), part * bytes),
  );
  const [forward, backward] = [way !== "backward", way !== "forward"];
  const sides = [...(forward ? ["input"] : []), ...(backward ? ["output"] : [])];
  const row = [
    set("row", times(loadInt(get("entry")), int(pitch))),
    set("end", plus(get("start"), times(loadInt(get("entry"), 4), int(4)))),
    set("nearEnd", minus(get("end"), int(4 * (UNROLL - 1)))),
    forward && gather,
    // Before the image is stored, since the two may share their space.
    backward && each(parts, (part) => set(local("factor", part), factor(part))),
    forward && each(parts, (part) => lanes.store(inRow("images"), get(local("total", part)), part * bytes)),
    backward && scatter,
    set("start", get("end")),
    set("values", get("number")),
  ];
  return exportedFunction(
    name,
    { integers: ["rows", "rowsEnd", "start", "ahead", "values", "input", "output", "weights", "images", "oneWay"] },
    prefetch(sides, pitch) + forRange("entry", get("rows"), get("rowsEnd"), int(8), row.filter(Boolean).join("")),
  );
}

/**
 * Reads one word of each column that the indices up to `ahead` name. WebAssembly cannot prefetch, but in a loop this
 * tight many cache misses overlap, where amid the arithmetic each would be waited for. The words are stored after `oneWay`, or the
 * compiler might drop the reads.
 */
function prefetch(sides: readonly string[], pitch: number): string {
  const read = (copy: number): string =>
    set("column", times(loadInt(get("index"), 4 * copy), int(pitch))) +
    sides.map((side) => set("seen", `(i32.or ${get("seen")} ${loadInt(plus(get(side), get("column")))})`)).join("");
  return (
    forRange("index", get("start"), get("ahead"), int(16), each(4, read)) +
    `(i32.store offset=${WIDTHS[WIDTHS.length - 1] * VECTOR_BYTES} ${get("oneWay")} ${get("seen")})`
  );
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
  const widths = [lone(stored, computed), ...WIDTHS.map((parts) => panel(stored, computed, parts))];
  return widths.flatMap((lanes) =>
    (["forward", "backward", "both"] as const).map((way) => {
      const members = (lanes.parts * lanes.bytes) / bytesOf(computed);
      return sweep(`${way}_${stored}_${computed}_${members}`, stored, lanes, way);
    }),
  );
}

export function sparseKernels(): string[] {
  const copies = (["f32", "f64"] as const).flatMap((precision) =>
    WIDTHS.flatMap((width) => [panelCopy("interleave", precision, width), panelCopy("separate", precision, width)]),
  );
  return [...productsFor("f32", "f32"), ...productsFor("f32", "f64"), ...productsFor("f64", "f64"), ...copies];
}
