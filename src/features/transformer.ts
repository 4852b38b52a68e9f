import { counted } from "../base/wording.js";
import { breathe, type Embedded, type EmbedOptions, type TransformerRecipe } from "./recipe.js";

export interface Tokenizer {
  /** With the opening and closing tokens. */
  encode(text: string): number[];
  /** How many special tokens come before the text's own, and how many after. */
  readonly opening: number;
  readonly closing: number;
}

export interface Network {
  /** The last hidden states of sequences of one length, as sequence × token × dimension. */
  run(sequences: readonly Int32Array[]): Promise<Float32Array>;
  /** False if a sequence's result would depend on the others in its batch. */
  readonly takesBatches: boolean;
}

export interface EmbeddingCache {
  /** Calls `found` for each sequence whose embedding was saved before. */
  read(sequences: readonly Int32Array[], found: (index: number, embedding: Float32Array) => void): Promise<void>;
  write(sequences: readonly Int32Array[], embeddings: readonly Float32Array[]): Promise<void>;
}

export interface Transformer {
  readonly settings: Pick<TransformerRecipe, "dimensions" | "pooling" | "maxTokens" | "normalize">;
  readonly tokenizer: Tokenizer;
  readonly network: Network;
  readonly cache?: EmbeddingCache;
}

/** Enough to keep the matrix products efficient, and little to lose when interrupted. */
const TOKENS_A_BATCH = 1024;
const TEXTS_BETWEEN_PAUSES = 500;

/** The text's tokens, cut to `maxTokens` with the closing ones kept. */
export function tokensOf(tokenizer: Tokenizer, text: string, maxTokens: number): { ids: Int32Array; cut: boolean } {
  // Of a long text only the start is tokenised: enough that the break falls far behind the last token kept.
  let ids: number[];
  for (let length = 32 * maxTokens; ; length *= 2) {
    ids = tokenizer.encode(text.slice(0, length));
    if (length >= text.length || ids.length > 2 * maxTokens + 128) break;
  }
  const cut = ids.length > maxTokens;
  if (cut) ids.splice(maxTokens - tokenizer.closing, ids.length - maxTokens);
  return { ids: Int32Array.from(ids), cut };
}

/** A batch holds one length only. With no padding no work is wasted, and no text's result depends on its neighbours. */
function* batchesByLength(rows: readonly number[], sequences: readonly Int32Array[], budget: number) {
  const lengthOf = (row: number) => sequences[row].length;
  let batch: number[] = [];
  // Longest first, so that the time left is never underestimated.
  for (const row of rows.toSorted((a, b) => lengthOf(b) - lengthOf(a))) {
    if (batch.length > 0 && (lengthOf(row) !== lengthOf(batch[0]) || (batch.length + 1) * lengthOf(row) > budget)) {
      yield batch;
      batch = [];
    }
    batch.push(row);
  }
  if (batch.length > 0) yield batch;
}

function pool(states: Float32Array, { pooling, normalize }: Transformer["settings"], embedding: Float32Array): void {
  const dimensions = embedding.length;
  const tokens = pooling === "first" ? 1 : states.length / dimensions;
  for (let dimension = 0; dimension < dimensions; dimension++) {
    let sum = 0;
    for (let token = 0; token < tokens; token++) sum += states[token * dimensions + dimension];
    embedding[dimension] = sum / tokens;
  }
  const length = normalize && Math.hypot(...embedding);
  if (length) embedding.set(embedding.map((value) => value / length));
}

async function tokenizeAll({ tokenizer, settings }: Transformer, texts: readonly string[], signal?: AbortSignal) {
  const sequences: Int32Array[] = [];
  const warnings: string[][] = [];
  let [cutTexts, emptyTexts] = [0, 0];
  for (const text of texts) {
    const { ids, cut } = tokensOf(tokenizer, text, settings.maxTokens);
    const isEmpty = ids.length === tokenizer.opening + tokenizer.closing;
    cutTexts += Number(cut);
    emptyTexts += Number(isEmpty);
    if (cut) warnings.push([`The encoder read only the first ${counted(settings.maxTokens, "token")} of this text.`]);
    else warnings.push(isEmpty ? ["This text is empty."] : []);
    if (sequences.push(ids) % TEXTS_BETWEEN_PAUSES === 0) await breathe(signal);
  }
  const notes = [];
  if (cutTexts > 0) notes.push(`${counted(cutTexts, "text")} cut to ${counted(settings.maxTokens, "token")}`);
  if (emptyTexts > 0) notes.push(counted(emptyTexts, "empty text"));
  return { sequences, warnings, notes };
}

/** Each text as the pooled last hidden states of a transformer. */
export async function embedWithTransformer(
  transformer: Transformer,
  texts: readonly string[],
  { onProgress, signal }: EmbedOptions = {},
): Promise<Embedded> {
  const { network, cache, settings } = transformer;
  const { dimensions } = settings;
  const data = new Float32Array(texts.length * dimensions);
  const embeddingOf = (row: number) => data.subarray(row * dimensions, (row + 1) * dimensions);
  signal?.throwIfAborted();
  const { sequences, warnings, notes } = await tokenizeAll(transformer, texts, signal);

  // A tokenizer with no special tokens gives an empty text no states to pool: it stays zero.
  const isDone = sequences.map((ids) => ids.length === 0);
  await cache?.read(sequences, (row, embedding) => {
    embeddingOf(row).set(embedding);
    isDone[row] = true;
  });
  const pending = [...sequences.keys()].filter((row) => !isDone[row]);
  let done = texts.length - pending.length;
  onProgress?.({ done, total: texts.length });

  for (const rows of batchesByLength(pending, sequences, network.takesBatches ? TOKENS_A_BATCH : 0)) {
    await breathe(signal);
    const batch = rows.map((row) => sequences[row]);
    const states = await network.run(batch);
    const size = batch[0].length * dimensions;
    for (const [at, row] of rows.entries())
      pool(states.subarray(at * size, (at + 1) * size), settings, embeddingOf(row));
    await cache?.write(batch, rows.map(embeddingOf));
    done += rows.length;
    onProgress?.({ done, total: texts.length });
  }
  return { features: { shape: [texts.length, dimensions], data }, warnings, notes };
}
