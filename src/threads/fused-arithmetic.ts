import { setFlagsFromString } from "node:v8";

/**
 * Lets the dense kernels fuse multiply and add on Node 20; later versions do so unasked. The flag holds for the whole
 * process, which is why the library leaves it alone.
 */
export function enableFusedArithmetic(): void {
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--experimental-wasm-relaxed-simd");
}
