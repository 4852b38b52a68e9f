// Assembles the kernels into a source module, so that loading them needs no file system.
import { writeFileSync } from "node:fs";
import loadWabt from "wabt";
import { denseKernels } from "./dense.js";
import { elementwiseKernels } from "./elementwise.js";
import { intervalKernels } from "./intervals.js";
import { softmaxKernels } from "./softmax.js";
import { sparseKernels } from "./sparse.js";

const wabt = await loadWabt();

function assemble(kernels: readonly string[]): string {
  const text = `(module (import "host" "memory" (memory 1 65536 shared)) ${kernels.join("\n")})`;
  const module = wabt.parseWat("kernels.wat", text, {
    simd: true,
    relaxed_simd: true,
    threads: true,
    bulk_memory: true,
  });
  return Buffer.from(module.toBinary({ write_debug_names: true }).buffer).toString("base64");
}

const common = assemble([...elementwiseKernels(), ...softmaxKernels(), ...sparseKernels(), ...intervalKernels()]);
const dense = (["fused", "draft", "separate"] as const).map((multiplyAdd) => assemble(denseKernels(multiplyAdd)));
writeFileSync(
  new URL("../src/linalg/kernels.generated.ts", import.meta.url),
  `export const COMMON_KERNELS: string = "${common}";\n` +
    `export const DENSE_KERNELS_FASTEST_FIRST: readonly string[] = ${JSON.stringify(dense)};\n`,
);
