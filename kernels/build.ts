// Assembles the kernels into a source module, so that loading them needs no file system.
import { writeFileSync } from "node:fs";
import loadWabt from "wabt";
import { denseKernels } from "./dense.js";
import { elementwiseKernels } from "./elementwise.js";
import { sparseKernels } from "./sparse.js";

const text = `(module
  (import "host" "memory" (memory 1 65536 shared))
  ${[...elementwiseKernels(), ...denseKernels(), ...sparseKernels()].join("\n")})`;

const features = { simd: true, threads: true, bulk_memory: true };
const module = (await loadWabt()).parseWat("kernels.wat", text, features);
const { buffer } = module.toBinary({ write_debug_names: true });
writeFileSync(
  new URL("../src/linalg/kernels.generated.ts", import.meta.url),
  `export const KERNELS_BASE64: string = "${Buffer.from(buffer).toString("base64")}";\n`,
);
