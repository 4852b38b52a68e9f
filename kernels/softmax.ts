// Kernels across the classes of a stacked vector, which holds one run of `bytes` for each class.
import { negativeExp } from "./elementwise.js";
import {
  each,
  exportedFunction,
  forRange,
  get,
  int,
  load,
  type Precision,
  plus,
  type Simd,
  set,
  simd,
  store,
  VECTOR_BYTES,
  ZERO,
} from "./wat.js";

/** A whole cache line of each class at a time. */
const UNROLL = 4;

/** One vector of rows: its entries in the present class, and its own locals. */
interface Lane {
  read(array: string): string;
  write(array: string, value: string): string;
  get(local: string): string;
  set(local: string, value: string): string;
}

type Step = (lane: Lane) => string;

const inLanes = (step: Step): string =>
  each(UNROLL, (copy) =>
    step({
      read: (array) => load(plus(get(array), get("place")), copy * VECTOR_BYTES),
      write: (array, value) => store(plus(get(array), get("place")), value, copy * VECTOR_BYTES),
      get: (local) => get(`v_${local}${copy}`),
      set: (local, value) => set(`v_${local}${copy}`, value),
    }),
  );

const overClasses = (step: Step): string => forRange("place", get("at"), get("total"), get("bytes"), inLanes(step));

const kernel = (name: string, arrays: string[], body: string[]): string =>
  exportedFunction(
    name,
    { integers: ["bytes", "total", ...arrays] },
    forRange("at", int(0), get("bytes"), int(UNROLL * VECTOR_BYTES), body.join("\n")),
  );

/** The own class's slope is minus the sum of the others', which stays exact where its probability rounds to 1. */
function derivatives(math: Simd): string[] {
  const { add, sub, mul, div, max, neg, less, constant } = math;
  const ifOwn = (lane: Lane, own: string, other: string): string =>
    `(v128.bitselect ${own} ${other} ${less(ZERO, lane.read("sampleWeights"))})`;
  return [
    inLanes(({ set }) => set("top", constant(-3e38)) + ["sum", "others", "weight"].map((n) => set(n, ZERO)).join("")),
    overClasses(({ get, set, read }) => set("top", max(get("top"), read("logits")))),
    overClasses(
      (lane) =>
        negativeExp(sub(lane.get("top"), lane.read("logits")), math) +
        lane.write("curvatures", get("v_exp")) +
        lane.set("sum", add(lane.get("sum"), get("v_exp"))) +
        lane.set("others", add(lane.get("others"), ifOwn(lane, ZERO, get("v_exp")))) +
        lane.set("weight", add(lane.get("weight"), lane.read("sampleWeights"))),
    ),
    inLanes(({ get, set }) => set("weight", div(get("weight"), get("sum")))),
    overClasses(
      (lane) =>
        lane.set("share", mul(lane.get("weight"), lane.read("curvatures"))) +
        lane.write("curvatures", lane.get("share")) +
        lane.write("slopes", ifOwn(lane, neg(mul(lane.get("weight"), lane.get("others"))), lane.get("share"))),
    ),
  ];
}

/** out = weights · (a − the weighted mean of a) */
function centre({ add, addProduct, sub, mul, div, max, constant }: Simd): string[] {
  return [
    inLanes(({ set }) => set("mean", ZERO) + set("sum", ZERO)),
    overClasses(
      ({ get, set, read }) =>
        set("mean", addProduct(get("mean"), read("weights"), read("a"))) + set("sum", add(get("sum"), read("weights"))),
    ),
    inLanes(({ get, set }) => set("mean", div(get("mean"), max(get("sum"), constant(1e-37))))),
    overClasses(({ get, read, write }) => write("out", mul(read("weights"), sub(read("a"), get("mean"))))),
  ];
}

export function softmaxKernels(): string[] {
  return (["f32", "f64"] satisfies Precision[]).flatMap((precision) => [
    kernel(`softmax_${precision}`, ["slopes", "curvatures", "logits", "sampleWeights"], derivatives(simd(precision))),
    kernel(`centre_${precision}`, ["out", "weights", "a"], centre(simd(precision))),
  ]);
}
