import { Tokenizer as HubTokenizer } from "@huggingface/tokenizers";
import { InputError } from "../../base/errors.js";
import type { Tokenizer } from "../../features/transformer.js";
import type { EncoderFiles, Json } from "./folder.js";

/** These number their positions from 2. */
const OFFSET_POSITIONS = /roberta|camembert|mpnet|longformer/;

const RARE_IDEOGRAPH = /[\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]/gu;

/** Python's BERT normaliser, unlike the library's, never makes a final sigma, and sets rare ideographs apart too. */
function asInPython(text: string, normalizer: Json): string {
  if (normalizer.type !== "BertNormalizer") return text;
  const lowered = normalizer.lowercase ? text.replaceAll("Σ", "σ") : text;
  return normalizer.handle_chinese_chars ? lowered.replace(RARE_IDEOGRAPH, " $& ") : lowered;
}

export function openTokenizer(files: EncoderFiles, source: string): Tokenizer {
  try {
    // As in Python, tokenizer.json alone decides the tokens. That is also all that the fingerprint covers.
    const tokenizer = new HubTokenizer(files.tokenizer, {});
    const encode = (text: string): number[] =>
      tokenizer.encode(asInPython(text, Object(files.tokenizer.normalizer))).ids;
    const bare: number[] = tokenizer.encode("a", { add_special_tokens: false }).ids;
    const framed = encode("a");
    const opening = framed.indexOf(bare[0]);
    return { encode, opening, closing: framed.length - opening - bare.length };
  } catch (cause) {
    throw new InputError(
      "unreadable-file",
      `The tokenizer.json of ${source} cannot be used (${(cause as Error).message}). Download or export the encoder again.`,
      { cause },
    );
  }
}

/** The most tokens that the model can take, or Infinity if its files do not say. */
export function tokenLimitOf({ config, tokenizerConfig }: EncoderFiles): number {
  const reserved = OFFSET_POSITIONS.test(String(config.model_type)) ? 2 : 0;
  const limits = [Number(config.max_position_embeddings) - reserved, Number(tokenizerConfig.model_max_length)];
  return Math.min(...limits.filter((limit) => Number.isSafeInteger(limit) && limit > 0));
}
