import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** One field of a protocol buffer, in Latin-1. */
function field(number: number, content: string): string {
  const { length } = content;
  return (
    String.fromCharCode(8 * number + 2, ...(length < 128 ? [length] : [128 + (length % 128), length >> 7])) + content
  );
}

/** A tensor's `external_data` entry, or under another field number some other list's. */
export const weightsIn = (path: string, list = 13) => field(list, field(1, "location") + field(2, path));

/** As sentence-transformers/all-MiniLM-L6-v2 has them. */
export const MINILM_SETTINGS = {
  "modules.json": [
    { path: "", type: "sentence_transformers.models.Transformer" },
    { path: "1_Pooling", type: "sentence_transformers.models.Pooling" },
    { path: "2_Normalize", type: "sentence_transformers.models.Normalize" },
  ],
  "sentence_bert_config.json": { max_seq_length: 256, do_lower_case: false },
  "1_Pooling/config.json": { pooling_mode_cls_token: false, pooling_mode_mean_tokens: true },
};

export function writeJsonFiles(folder: string, files: Record<string, unknown>): string {
  for (const [path, json] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), JSON.stringify(json));
  }
  return folder;
}
