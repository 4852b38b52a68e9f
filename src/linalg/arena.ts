import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { COMMON_KERNELS, DENSE_KERNELS_FASTEST_FIRST } from "./kernels.generated.js";

export type Kernel = (...parameters: number[]) => number;
type Kernels = Record<string, Kernel>;

const decoded = (base64: string): Uint8Array<ArrayBuffer> =>
  Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));

function instantiate(module: WebAssembly.Module, memory: WebAssembly.Memory): Kernels {
  return new WebAssembly.Instance(module, { host: { memory } }).exports as Kernels;
}

/** An engine may lack fused multiply-add, or take its operands in another order. */
function fastestDenseModule(memory: WebAssembly.Memory): WebAssembly.Module {
  for (const base64 of DENSE_KERNELS_FASTEST_FIRST) {
    const bytes = decoded(base64);
    if (!WebAssembly.validate(bytes)) continue;
    const module = new WebAssembly.Module(bytes);
    const { probe_f32, probe_f64 } = instantiate(module, memory);
    if ([probe_f32, probe_f64].every((addProduct) => addProduct(2, 3, 5) === 17)) return module;
  }
  throw new Error("flipset needs WebAssembly with SIMD and shared memory, and this JavaScript engine lacks them.");
}

let compiled: readonly WebAssembly.Module[] | undefined;

function kernelsOn(memory: WebAssembly.Memory): Kernels {
  compiled ??= [new WebAssembly.Module(decoded(COMMON_KERNELS)), fastestDenseModule(memory)];
  return Object.assign({}, ...compiled.map((module) => instantiate(module, memory)));
}

export type Precision = "f32" | "f64";

const PAGE_BYTES = 65536;
const MOST_PAGES = 65536;
const LINE_BYTES = 64;
export const ARENA_BYTES = MOST_PAGES * PAGE_BYTES;

export const bytesOf = (precision: Precision): number => (precision === "f32" ? 4 : 8);

/** Kernels have no ragged ends: every length is rounded up to this, and the padding holds zeros. */
export const padded = (length: number): number => Math.ceil(length / 16) * 16;

/** One thread's handle on a WebAssembly memory, which other threads may share, and the kernels that work on it. */
export class Arena {
  private next = 0;
  private end = 0;
  private readonly scratches = new Map<string, { at: number; bytes: number }>();
  private readonly kernels: Readonly<Record<string, Kernel>>;

  constructor(readonly memory = new WebAssembly.Memory({ initial: 1, maximum: MOST_PAGES, shared: true })) {
    this.kernels = kernelsOn(memory);
  }

  kernel(name: string): Kernel {
    return this.kernels[name];
  }

  /** The address of zeroed bytes, which last as long as the memory. */
  allocate(bytes: number): number {
    // The spare line keeps equal-sized vectors from falling on the same cache sets.
    const size = (Math.ceil(bytes / LINE_BYTES) + 1) * LINE_BYTES;
    if (this.next + size > this.end) this.claim(size);
    this.next += size;
    return this.next - size;
  }

  /** Takes back all that was allocated, for an arena that no other thread shares. */
  clear(): void {
    new Uint8Array(this.memory.buffer, PAGE_BYTES, Math.max(this.next - PAGE_BYTES, 0)).fill(0);
    this.scratches.clear();
    [this.next, this.end] = [PAGE_BYTES, this.memory.buffer.byteLength];
  }

  /** Named space that is reused, and so holds whatever its last user left. */
  scratch(name: string, bytes: number): number {
    let space = this.scratches.get(name);
    if (!space || space.bytes < bytes) {
      space = { at: this.allocate(bytes), bytes };
      this.scratches.set(name, space);
    }
    return space.at;
  }

  floats(precision: Precision, at: number, length: number): Float32Array | Float64Array {
    return new (precision === "f32" ? Float32Array : Float64Array)(this.memory.buffer, at, length);
  }

  integers(at: number, length: number): Uint32Array {
    return new Uint32Array(this.memory.buffer, at, length);
  }

  /** Growing is atomic, so threads claim pages without a lock. */
  private claim(bytes: number): void {
    const pages = Math.max(Math.ceil(bytes / PAGE_BYTES), 64);
    try {
      this.next = this.memory.grow(pages) * PAGE_BYTES;
    } catch (cause) {
      throw new InputError(
        "too-large",
        "The model and its working space do not fit in the 4 GiB that WebAssembly allows. " +
          `Use fewer threads (${option("jobs")}), rows or columns, or float32 features.`,
        { cause },
      );
    }
    this.end = this.next + pages * PAGE_BYTES;
  }
}
