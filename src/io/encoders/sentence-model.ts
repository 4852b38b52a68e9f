// What a sentence-transformers model says of itself, in the files beside its network.

import { join } from "node:path";
import { isRow } from "../../base/wording.js";
import type { Pooling } from "../../features/recipe.js";
import { type Json, readJson } from "./folder.js";

export const MODULES = "modules.json";
const TRANSFORMER_CONFIG = "sentence_bert_config.json";

const POOLINGS = new Map<unknown, Pooling>([
  ["mean", "mean"],
  ["mean_tokens", "mean"],
  ["cls", "first"],
  ["cls_token", "first"],
]);

export interface SentenceModel {
  /** Undefined if flipset has no such pooling. */
  pooling?: Pooling;
  /** Undefined if the tokenizer's limit stands. */
  maxTokens?: number;
  normalize: boolean;
  lowercases: boolean;
  /** The steps of Python's `encode` that flipset does not take, by name. */
  otherModules: string[];
}

async function modulesOf(folder: string): Promise<{ kind: string; config: string }[]> {
  return Object.values(await readJson(join(folder, MODULES)))
    .filter(isRow)
    .map(({ type, path }) => ({ kind: String(type).replace(/.*\./, ""), config: `${path}/config.json` }));
}

/** The further files that `readSentenceModel` reads, once the folder has its list of modules. */
export async function sentenceFilesOf(folder: string): Promise<string[]> {
  const poolings = (await modulesOf(folder)).filter(({ kind }) => kind === "Pooling");
  return [TRANSFORMER_CONFIG, ...poolings.map(({ config }) => config)];
}

/** Older versions save a switch for each mode. Several modes at once are joined end to end. */
function poolingOf(config: Json): Pooling | undefined {
  const switchedOn = Object.keys(config).flatMap((key) => (config[key] && /^pooling_mode_(.*)/.exec(key)?.[1]) || []);
  const [mode = "mean", ...others] = [config.pooling_mode ?? switchedOn].flat();
  return others.length === 0 ? POOLINGS.get(mode) : undefined;
}

/** Undefined for an encoder that is not such a model. */
export async function readSentenceModel(folder: string): Promise<SentenceModel | undefined> {
  const modules = await modulesOf(folder);
  const pooler = modules.find(({ kind }) => kind === "Pooling");
  if (!pooler) return undefined;
  const kinds = modules.map(({ kind }) => kind);
  const { max_seq_length, do_lower_case } = await readJson(join(folder, TRANSFORMER_CONFIG));
  return {
    pooling: poolingOf(await readJson(join(folder, pooler.config), "required")),
    maxTokens: typeof max_seq_length === "number" ? max_seq_length : undefined,
    normalize: kinds.includes("Normalize"),
    lowercases: do_lower_case === true,
    otherModules: kinds.filter((kind) => !["Transformer", "Pooling", "Normalize"].includes(kind)),
  };
}
