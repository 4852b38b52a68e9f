import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { InputError } from "../../base/errors.js";
import { externalWeightsOf, weightsKnownToFirstRelease } from "./external-weights.js";

export const GRAPH_PATHS = ["onnx/model.onnx", "model.onnx"];

/** This operator picks one scale for a whole batch, so a text's result would depend on its neighbours. */
const BATCH_DEPENDENT_OPERATOR = "DynamicQuantize";

export type Json = Record<string, unknown>;

export interface EncoderFiles {
  graphPath: string;
  tokenizer: Json;
  tokenizerConfig: Json;
  config: Json;
  /** Of the weights and the tokenizer. */
  fingerprint: string;
  /** As release 0.1.0 made it, which may have left weights out. */
  firstFingerprint(): Promise<string>;
  takesBatches: boolean;
}

function findFile(folder: string, paths: readonly string[]): string {
  const found = paths.map((path) => join(folder, path)).find((path) => existsSync(path));
  if (found) return found;
  throw new InputError(
    "unreadable-file",
    `The encoder's folder ${folder} has no ${paths.join(" or ")}. Export the model as flipset's docs/guide/fitting.md shows.`,
  );
}

export async function readJson(path: string, need?: "required"): Promise<Json> {
  if (!need && !existsSync(path)) return {};
  try {
    return Object(JSON.parse(await readFile(path, "utf8")));
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    const fault = code ? `cannot be read (${code})` : "is not valid JSON";
    throw new InputError("unreadable-file", `${path} ${fault}. Download or export the encoder again.`, {
      cause,
    });
  }
}

async function scan(paths: readonly string[]): Promise<Pick<EncoderFiles, "fingerprint" | "takesBatches">> {
  const hash = createHash("sha256");
  const overlap = BATCH_DEPENDENT_OPERATOR.length;
  let takesBatches = true;
  for (const path of paths) {
    let tail: Buffer = Buffer.alloc(0);
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 }) as AsyncIterable<Buffer>) {
      hash.update(chunk);
      const seam = Buffer.concat([tail, chunk.subarray(0, overlap)]);
      if (chunk.includes(BATCH_DEPENDENT_OPERATOR) || seam.includes(BATCH_DEPENDENT_OPERATOR)) takesBatches = false;
      tail = chunk.subarray(-overlap);
    }
  }
  return { fingerprint: `sha256:${hash.digest("hex")}`, takesBatches };
}

export async function readEncoderFolder(folder: string): Promise<EncoderFiles> {
  const graphPath = findFile(folder, GRAPH_PATHS);
  const tokenizerPath = findFile(folder, ["tokenizer.json"]);
  try {
    const scanWith = (weights: readonly string[]) =>
      scan([graphPath, ...weights.map((name) => findFile(dirname(graphPath), [name])), tokenizerPath]);
    return {
      graphPath,
      tokenizer: await readJson(tokenizerPath),
      tokenizerConfig: await readJson(join(folder, "tokenizer_config.json")),
      config: await readJson(join(folder, "config.json")),
      ...(await scanWith(externalWeightsOf(graphPath))),
      firstFingerprint: async () => (await scanWith(weightsKnownToFirstRelease(graphPath))).fingerprint,
    };
  } catch (cause) {
    const { code, syscall } = cause as NodeJS.ErrnoException;
    if (!syscall) throw cause;
    throw new InputError("unreadable-file", `The encoder in ${folder} cannot be read (${code}). Check its files.`, {
      cause,
    });
  }
}
