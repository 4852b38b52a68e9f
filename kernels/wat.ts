// A few helpers for writing WebAssembly text. Every value here is a fragment of that text.

export type Precision = "f32" | "f64";

export const VECTOR_BYTES = 16;
export const bytesOf = (precision: Precision): number => (precision === "f32" ? 4 : 8);
export const lanesOf = (precision: Precision): number => VECTOR_BYTES / bytesOf(precision);
export const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);
export const each = (count: number, write: (index: number) => string): string => range(count).map(write).join("\n");

export const get = (name: string): string => `(local.get $${name})`;
export const set = (name: string, value: string): string => `(local.set $${name} ${value})`;
export const int = (value: number): string => `(i32.const ${value})`;
export const plus = (a: string, b: string): string => `(i32.add ${a} ${b})`;
export const minus = (a: string, b: string): string => `(i32.sub ${a} ${b})`;
export const times = (a: string, b: string): string => `(i32.mul ${a} ${b})`;
export const below = (a: string, b: string): string => `(i32.lt_u ${a} ${b})`;
export const advance = (name: string, step: string): string => set(name, plus(get(name), step));
export const loadInt = (address: string, offset = 0): string => `(i32.load offset=${offset} ${address})`;
export const load = (address: string, offset = 0): string => `(v128.load offset=${offset} ${address})`;
export const store = (address: string, value: string, offset = 0): string =>
  `(v128.store offset=${offset} ${address} ${value})`;
export const ZERO = "(v128.const i32x4 0 0 0 0)";

export const when = (condition: string, body: string): string => `(if ${condition} (then ${body}))`;
export const repeatWhile = (condition: string, body: string): string =>
  when(condition, `(loop ${body} (br_if 0 ${condition}))`);

export function forRange(name: string, start: string, end: string, step: string, body: string): string {
  return set(name, start) + repeatWhile(below(get(name), end), body + advance(name, step));
}

/** Picks four 32-bit words from the eight of two vectors. */
export function shuffle(a: string, b: string, words: number[]): string {
  return `(i8x16.shuffle ${words.flatMap((word) => range(4).map((byte) => 4 * word + byte)).join(" ")} ${a} ${b})`;
}

/** Node 20 has a draft of the fused instruction, which takes the sum first where the standard takes it last. */
export type MultiplyAdd = "fused" | "draft" | "separate";

/** Arithmetic on whole vectors. */
export function simd(precision: Precision, multiplyAdd: MultiplyAdd = "separate") {
  const shape = precision === "f32" ? "f32x4" : "f64x2";
  const op =
    (name: string) =>
    (...operands: string[]): string =>
      `(${shape}.${name} ${operands.join(" ")})`;
  const [add, mul, fused] = [op("add"), op("mul"), op("relaxed_madd")];
  const addProduct = (sum: string, a: string, b: string): string =>
    ({ fused: fused(a, b, sum), draft: fused(sum, a, b), separate: add(sum, mul(a, b)) })[multiplyAdd];
  return {
    precision,
    add,
    mul,
    sub: op("sub"),
    div: op("div"),
    abs: op("abs"),
    neg: op("neg"),
    min: op("pmin"),
    max: op("pmax"),
    less: op("lt"),
    splat: op("splat"),
    addProduct,
    constant: (value: number): string => `(v128.const ${shape} ${each(lanesOf(precision), () => String(value))})`,
    lane: (vector: string, lane: number): string => `(${shape}.extract_lane ${lane} ${vector})`,
    loadSplat: (address: string, offset = 0): string =>
      `(v128.load${8 * bytesOf(precision)}_splat offset=${offset} ${address})`,
  };
}

export type Simd = ReturnType<typeof simd>;

export interface Signature {
  /** Addresses and counts. */
  integers: string[];
  /** These follow the integers. */
  scalars?: { names: string[]; precision: Precision };
  result?: Precision;
}

/** Declares locals by their names: `v_…` are vectors, `f32_…` and `f64_…` floats, and the rest integers. */
export function exportedFunction(name: string, signature: Signature, body: string): string {
  const { integers, scalars, result } = signature;
  const typeOf = (local: string): string => (local.startsWith("v_") ? "v128" : (/^f(32|64)/.exec(local)?.[0] ?? "i32"));
  const assigned = new Set(Array.from(body.matchAll(/local\.set \$(\w+)/g), (match) => match[1]));
  return `(func $${name} (export "${name}")
    ${integers.map((parameter) => `(param $${parameter} i32)`).join(" ")}
    ${scalars?.names.map((parameter) => `(param $${parameter} ${scalars.precision})`).join(" ") ?? ""}
    ${result ? `(result ${result})` : ""}
    ${[...assigned]
      .filter((local) => !integers.includes(local))
      .map((local) => `(local $${local} ${typeOf(local)})`)
      .join(" ")}
    ${body})`;
}
