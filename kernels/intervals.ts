// The inner loops of the interval bound, in float32. src/proof/dual-bound.ts lays out their table and says what they
// mean.
import {
  advance,
  each,
  exportedFunction,
  forRange,
  get,
  int,
  load,
  minus,
  plus,
  range,
  set,
  simd,
  store,
  times,
  VECTOR_BYTES,
  when,
  ZERO,
} from "./wat.js";

const { add, sub, mul, max, abs, less, splat, lane } = simd("f32");

/**
 * The table holds this many vectors for each four rows: four corners (remainder, cost) of a kept row, then a changed
 * one.
 */
const ENTRIES = 15;
const [RESIDUAL, RADIUS, SPAN, ENDS] = [8, 9, 10, 11];

const entry = (index: number): string => load(get("table"), index * VECTOR_BYTES);
const at = (array: string): string => plus(get(array), get("at"));
const overRows = (body: string): string => forRange("at", int(0), get("bytes"), int(VECTOR_BYTES), body);
const total = (vector: string): string =>
  range(4)
    .map((index) => lane(get(vector), index))
    .reduce((a, b) => `(f32.add ${a} ${b})`);

/**
 * Returns the sum of the kept rows' terms, and leaves in `extras` what changing each row would add to its term.
 * A shift of 0 stands for any within `truncation` of it.
 */
function rowTerms(): string {
  const [u, multiplier, unsure] = [get("v_u"), get("v_multiplier"), get("v_unsure")];
  const corners = (shift: string, first: number): string =>
    max(
      ...[first, first + 2].map((remainder) =>
        sub(mul(get(shift), entry(remainder)), mul(multiplier, entry(remainder + 1))),
      ),
    );
  const end = (remainder: number): string =>
    add(mul(u, entry(remainder)), max(add(get("v_residual"), mul(multiplier, entry(remainder + 1))), ZERO));
  const unknown = add(mul(abs(u), entry(RADIUS)), mul(unsure, entry(SPAN)));
  const body = [
    set("v_u", mul(get("v_sign"), load(at("shifts")))),
    set("v_unsure", `(v128.and ${get("v_truncation")} (f32x4.eq ${u} ${ZERO}))`),
    set("v_high", add(u, unsure)),
    set("v_low", sub(u, unsure)),
    set("v_kept", max(max(corners("v_high", 0), corners("v_low", 4)), ZERO)),
    set("v_sum", add(get("v_sum"), get("v_kept"))),
    set("v_residual", mul(u, entry(RESIDUAL))),
    store(at("extras"), sub(add(max(end(ENDS), end(ENDS + 2)), unknown), get("v_kept"))),
    advance("table", int(ENTRIES * VECTOR_BYTES)),
  ];
  const names = ["sign", "multiplier", "truncation"];
  return exportedFunction(
    "rowTerms",
    { integers: ["bytes", "extras", "shifts", "table"], scalars: { names, precision: "f32" }, result: "f32" },
    names.map((name) => set(`v_${name}`, splat(get(name)))).join("") + overRows(body.join("\n")) + total("v_sum"),
  );
}

/**
 * Lists the `extras` that are over `cutoff`, in float64, and returns how many there are. The list needs one spare
 * place.
 */
function valuesOver(): string {
  const keep = (index: number): string =>
    `(f64.store ${get("end")} (f64.promote_f32 ${lane(get("v_extras"), index)}))` +
    advance("end", times(`(i32x4.extract_lane ${index} ${get("v_over")})`, int(-8)));
  const body = [
    set("v_extras", load(at("extras"))),
    set("v_over", less(get("v_cutoff"), get("v_extras"))),
    when(`(v128.any_true ${get("v_over")})`, each(4, keep)),
  ];
  return exportedFunction(
    "valuesOver",
    { integers: ["bytes", "extras", "list"], scalars: { names: ["cutoff"], precision: "f32" }, result: "f64" },
    `${set("v_cutoff", splat(get("cutoff")))} ${set("end", get("list"))} ${overRows(body.join("\n"))}
    (f64.convert_i32_u (i32.shr_u ${minus(get("end"), get("list"))} ${int(3)}))`,
  );
}

export const intervalKernels = (): string[] => [rowTerms(), valuesOver()];
