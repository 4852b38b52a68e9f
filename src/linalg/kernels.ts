import { COMMON_KERNELS, DENSE_KERNELS_FASTEST_FIRST } from "./kernels.generated.js";

export type Kernel = (...parameters: number[]) => number;
type Kernels = Record<string, Kernel>;

const bytesOf = (base64: string): Uint8Array<ArrayBuffer> =>
  Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));

function instantiate(module: WebAssembly.Module, memory: WebAssembly.Memory): Kernels {
  return new WebAssembly.Instance(module, { host: { memory } }).exports as Kernels;
}

/** An engine may lack fused multiply-add, or take its operands in another order. */
function fastestDenseModule(memory: WebAssembly.Memory): WebAssembly.Module {
  for (const base64 of DENSE_KERNELS_FASTEST_FIRST) {
    const bytes = bytesOf(base64);
    if (!WebAssembly.validate(bytes)) continue;
    const module = new WebAssembly.Module(bytes);
    const { probe_f32, probe_f64 } = instantiate(module, memory);
    if ([probe_f32, probe_f64].every((addProduct) => addProduct(2, 3, 5) === 17)) return module;
  }
  throw new Error("flipset needs WebAssembly with SIMD and shared memory, and this JavaScript engine lacks them.");
}

let compiled: readonly WebAssembly.Module[] | undefined;

export function kernelsOn(memory: WebAssembly.Memory): Kernels {
  compiled ??= [new WebAssembly.Module(bytesOf(COMMON_KERNELS)), fastestDenseModule(memory)];
  return Object.assign({}, ...compiled.map((module) => instantiate(module, memory)));
}
