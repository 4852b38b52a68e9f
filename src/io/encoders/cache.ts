import { createHash, randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { appendFile, mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { EmbeddingCache } from "../../features/transformer.js";
import { chunksOf } from "../read-file.js";

const KEY_BYTES = 16;
const CHECK_BYTES = 8;
const ENTRIES_A_READ = 1024;

/** Where downloaded encoders and computed embeddings are kept. */
export function defaultCacheFolder(): string {
  const { FLIPSET_CACHE, XDG_CACHE_HOME } = process.env;
  return FLIPSET_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "flipset");
}

function digest(data: NodeJS.ArrayBufferView, bytes: number): Buffer {
  return createHash("sha256").update(data).digest().subarray(0, bytes);
}

/**
 * Entries of one size: a hash of the tokens, the embedding, and a checksum. Each run appends to a file of its own,
 * so runs need no lock, and an interruption can tear only a file's last entry, which is then ignored.
 */
export class DiskCache implements EmbeddingCache {
  /** Set when the cache could not be read or written. The embeddings are right all the same. */
  failure?: string;
  readonly #folder: string;
  readonly #file: string;
  readonly #entryBytes: number;
  #isWritable = true;

  constructor(folder: string, dimensions: number) {
    this.#folder = folder;
    this.#file = join(folder, `${randomUUID()}.bin`);
    this.#entryBytes = KEY_BYTES + 4 * dimensions + CHECK_BYTES;
  }

  async read(sequences: readonly Int32Array[], found: (index: number, embedding: Float32Array) => void): Promise<void> {
    const wanted = new Map<string, number[]>();
    for (const [index, ids] of sequences.entries()) {
      const key = digest(ids, KEY_BYTES).toString("latin1");
      if (!wanted.get(key)?.push(index)) wanted.set(key, [index]);
    }
    try {
      for (const entry of this.#entries()) {
        const key = entry.toString("latin1", 0, KEY_BYTES);
        const indices = wanted.get(key);
        const body = entry.subarray(0, -CHECK_BYTES);
        if (!indices || !digest(body, CHECK_BYTES).equals(entry.subarray(-CHECK_BYTES))) continue;
        const embedding = new Float32Array(new Uint8Array(body.subarray(KEY_BYTES)).buffer);
        for (const index of indices) found(index, embedding);
        wanted.delete(key);
        if (wanted.size === 0) return;
      }
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") this.#fail("read", error);
    }
  }

  async write(sequences: readonly Int32Array[], embeddings: readonly Float32Array[]): Promise<void> {
    if (!this.#isWritable) return;
    const parts = embeddings.flatMap(({ buffer, byteOffset, byteLength }, index) => {
      const body = Buffer.concat([digest(sequences[index], KEY_BYTES), new Uint8Array(buffer, byteOffset, byteLength)]);
      return [body, digest(body, CHECK_BYTES)];
    });
    try {
      // Embeddings give away much of their text, so they are for the user's eyes only.
      await mkdir(this.#folder, { recursive: true, mode: 0o700 });
      await appendFile(this.#file, Buffer.concat(parts), { mode: 0o600 });
    } catch (error) {
      this.#isWritable = false;
      this.#fail("write", error);
    }
  }

  *#entries(): Generator<Buffer> {
    const size = this.#entryBytes;
    for (const name of readdirSync(this.#folder)
      .filter((name) => name.endsWith(".bin"))
      .sort()) {
      for (const chunk of chunksOf(join(this.#folder, name), size * ENTRIES_A_READ)) {
        for (let at = 0; at + size <= chunk.length; at += size) yield chunk.subarray(at, at + size);
      }
    }
  }

  #fail(verb: string, error: unknown): void {
    const { code } = error as NodeJS.ErrnoException;
    if (!code) throw error;
    this.failure = `could not ${verb} the embedding cache in ${this.#folder} (${code}); FLIPSET_CACHE moves it`;
  }
}
