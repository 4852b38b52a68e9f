import {
  each,
  exportedFunction,
  forRange,
  get,
  int,
  lanesOf,
  load,
  type Precision,
  plus,
  range,
  type Simd,
  set,
  simd,
  store,
  times,
  VECTOR_BYTES,
  ZERO,
} from "./wat.js";

/** Four independent sums hide an addition's latency. Vectors are padded to suit. */
const UNROLL = 4;

interface Element {
  /** The current elements of an array, or a scalar in every lane. */
  read(name: string): string;
  write(name: string, value: string): string;
  /** Adds to the kernel's result, or for a maximum, raises it. */
  collect(value: string): string;
}

interface Kernel {
  arrays: string[];
  scalars?: string[];
  result?: "add" | "max";
  body(element: Element, math: Simd): string;
}

/** exp(−x) for x ≥ 0, as 2ⁿ · exp(t) with |t| ≤ ln(2) / 2. Leaves the result in `v_exp`. */
export function negativeExp(x: string, math: Simd): string {
  const single = math.precision === "f32";
  // Past the cap the result is too small to matter, and subnormal numbers are slow.
  const [cap, degree, mantissaBits, bias] = single ? [45, 6, 23, 127] : [300, 12, 52, 1023];
  // Adding this rounds to an integer, and leaves its biased value in the low bits.
  const rounder = math.constant(1.5 * 2 ** mantissaBits + bias);
  // ln 2 in two parts, the first so short that its product with n is exact.
  const [ln2High, ln2Low] = [0.693359375, -2.1219444005469057e-4];
  const factorial = (n: number): number => (n ? n * factorial(n - 1) : 1);
  const series = range(degree).reduceRight(
    (tail, power) => math.addProduct(math.constant(1 / factorial(power)), tail, get("v_t")),
    math.constant(1 / factorial(degree)),
  );
  return [
    set("v_x", math.neg(math.min(x, math.constant(cap)))),
    set("v_rounded", math.addProduct(rounder, get("v_x"), math.constant(Math.LOG2E))),
    set("v_n", math.sub(get("v_rounded"), rounder)),
    set("v_t", math.addProduct(get("v_x"), get("v_n"), math.constant(-ln2High))),
    set("v_t", math.addProduct(get("v_t"), get("v_n"), math.constant(-ln2Low))),
    set("v_exp", math.mul(series, `(${single ? "i32x4" : "i64x2"}.shl ${get("v_rounded")} ${int(mantissaBits)})`)),
  ].join("\n");
}

const KERNELS: Record<string, Kernel> = {
  dot: {
    arrays: ["a", "b"],
    result: "add",
    body: ({ read, collect }, { mul }) => collect(mul(read("a"), read("b"))),
  },
  weightedSquares: {
    arrays: ["weights", "a"],
    result: "add",
    body: ({ read, collect }, { mul }) => collect(mul(mul(read("weights"), read("a")), read("a"))),
  },
  sumAbs: { arrays: ["a"], result: "add", body: ({ read, collect }, { abs }) => collect(abs(read("a"))) },
  maxAbs: { arrays: ["a"], result: "max", body: ({ read, collect }, { abs }) => collect(abs(read("a"))) },
  scale: {
    arrays: ["out", "a"],
    scalars: ["factor"],
    body: ({ read, write }, { mul }) => write("out", mul(read("factor"), read("a"))),
  },
  multiply: {
    arrays: ["out", "a", "b"],
    body: ({ read, write }, { mul }) => write("out", mul(read("a"), read("b"))),
  },
  addProduct: {
    arrays: ["out", "a", "b"],
    body: ({ read, write }, { addProduct }) => write("out", addProduct(read("out"), read("a"), read("b"))),
  },
  addScaled: {
    arrays: ["out", "a", "b"],
    scalars: ["factor"],
    body: ({ read, write }, { addProduct }) => write("out", addProduct(read("a"), read("factor"), read("b"))),
  },
  addScaledSquares: {
    arrays: ["out", "a"],
    scalars: ["factor"],
    result: "add",
    body: ({ read, write, collect }, { addProduct, mul }) =>
      set("v_sum", addProduct(read("out"), read("factor"), read("a"))) +
      write("out", get("v_sum")) +
      collect(mul(get("v_sum"), get("v_sum"))),
  },
  // The logistic loss's first two derivatives. A weight's sign is its row's label, and
  // working from the smaller of p and 1 − p keeps both exact when the other rounds to 1.
  logistic: {
    arrays: ["slopes", "curvatures", "logits", "weights"],
    body: ({ read, write }, math) =>
      [
        set("v_logit", read("logits")),
        set("v_weight", read("weights")),
        negativeExp(math.abs(get("v_logit")), math),
        set("v_larger", math.div(math.constant(1), math.add(math.constant(1), get("v_exp")))),
        set("v_smaller", math.mul(get("v_exp"), get("v_larger"))),
        set("v_wrong", math.less(math.mul(get("v_logit"), get("v_weight")), math.constant(0))),
        set("v_error", `(v128.bitselect ${get("v_larger")} ${get("v_smaller")} ${get("v_wrong")})`),
        write("slopes", math.neg(math.mul(get("v_weight"), get("v_error")))),
        write("curvatures", math.mul(math.abs(get("v_weight")), math.mul(get("v_larger"), get("v_smaller")))),
      ].join("\n"),
  },
};

function elementwise(name: string, { arrays, scalars = [], result, body }: Kernel, precision: Precision): string {
  const math = simd(precision);
  const merge = math[result ?? "add"];
  const step = (copy: number): string => {
    const [offset, total] = [copy * VECTOR_BYTES, `v_total${copy}`];
    const address = (array: string): string => plus(get(array), get("at"));
    return body(
      {
        read: (source) => (scalars.includes(source) ? get(`v_${source}`) : load(address(source), offset)),
        write: (array, value) => store(address(array), value, offset),
        collect: (value) => set(total, merge(get(total), value)),
      },
      math,
    );
  };
  const total = (): string =>
    set("v_total0", merge(merge(get("v_total0"), get("v_total1")), merge(get("v_total2"), get("v_total3")))) +
    range(lanesOf(precision))
      .map((lane) => math.lane(get("v_total0"), lane))
      .reduce((a, b) => `(${precision}.${result} ${a} ${b})`);
  return exportedFunction(
    `${name}_${precision}`,
    { integers: ["bytes", ...arrays], scalars: { names: scalars, precision }, result: result && precision },
    scalars.map((scalar) => set(`v_${scalar}`, math.splat(get(scalar)))).join("") +
      forRange("at", int(0), get("bytes"), int(UNROLL * VECTOR_BYTES), each(UNROLL, step)) +
      (result ? total() : ""),
  );
}

/** `bytes` measures the float32 side. */
function conversion(name: string, write: (single: string, double: string) => string): string {
  const body = write(plus(get("single"), get("at")), plus(get("double"), times(get("at"), int(2))));
  return exportedFunction(
    name,
    { integers: ["bytes", "single", "double"] },
    forRange("at", int(0), get("bytes"), int(8), body),
  );
}

function overwriting(name: string, sources: string[], value: (offset: number) => string): string {
  const step = (copy: number): string =>
    store(plus(get("out"), get("at")), value(copy * VECTOR_BYTES), copy * VECTOR_BYTES);
  return exportedFunction(
    name,
    { integers: ["bytes", "out", ...sources] },
    forRange("at", int(0), get("bytes"), int(UNROLL * VECTOR_BYTES), each(UNROLL, step)),
  );
}

export function elementwiseKernels(): string[] {
  return [
    ...(["f32", "f64"] as const).flatMap((precision) =>
      Object.entries(KERNELS).map(([name, kernel]) => elementwise(name, kernel, precision)),
    ),
    conversion("promote", (single, double) => store(double, `(f64x2.promote_low_f32x4 (v128.load64_zero ${single}))`)),
    conversion(
      "demote",
      (single, double) => `(v128.store64_lane 0 ${single} (f32x4.demote_f64x2_zero ${load(double)}))`,
    ),
    // On a shared memory, memory.copy and memory.fill go a word at a time.
    overwriting("copy", ["a"], (offset) => load(plus(get("a"), get("at")), offset)),
    overwriting("clear", [], () => ZERO),
  ];
}
