import type { Transformer } from "../../src/features/transformer.js";

export const [OPENING, CLOSING] = [1, 2];

/** A token is a letter, and its state is (id, position). Every batch that is run lands in `batches`. */
export function letterTransformer(settings: Partial<Transformer["settings"]> = {}, takesBatches = true) {
  const batches: number[][][] = [];
  const transformer: Transformer = {
    settings: { dimensions: 2, pooling: "mean", maxTokens: 16, ...settings },
    tokenizer: {
      encode: (text) => [OPENING, ...Buffer.from(text.replaceAll(" ", "")), CLOSING],
      opening: 1,
      closing: 1,
    },
    network: {
      takesBatches,
      async run(sequences) {
        batches.push(sequences.map((ids) => [...ids]));
        return Float32Array.from(sequences.flatMap((ids) => [...ids].flatMap((id, position) => [id, position])));
      },
    },
  };
  return { transformer, batches };
}
