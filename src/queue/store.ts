import { createHash } from "node:crypto";
import type { ChainableCommander, Redis } from "ioredis";
import { PREFIX, VERSION } from "./protocol.js";

/** Everything expires unless a coordinator keeps renewing it, so one that was killed leaves nothing for good. */
const KEEP_SECONDS = 3600;
/** Far below Redis's 512 MB a value, and short enough not to hold up its other clients. */
const CHUNK_BYTES = 4 << 20;
const WORKER_SECONDS = 10;
const NAMESPACE = `${PREFIX}:${VERSION}`;
const WORKERS_KEY = `${NAMESPACE}:workers`;
const ANSWER_IF_WANTED = `
  if redis.call("EXISTS", KEYS[1]) == 1 then redis.call("HSET", KEYS[1], "outcome", ARGV[1]) end`;

const blobKey = (hash: string) => `${NAMESPACE}:blob:${hash}`;
const blockKey = (hash: string) => `${NAMESPACE}:block:${hash}`;
const jobKey = (hash: string) => `${NAMESPACE}:${hash}`;

/** Bytes that are stored under their SHA-256. */
export interface HashedBlob {
  readonly hash: string;
  readonly size: number;
  readonly chunks: readonly Buffer[];
}

export function blobOf(bytes: Uint8Array): HashedBlob {
  const hash = createHash("sha256");
  const chunks = Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, index) => {
    const { buffer, byteOffset, length } = bytes.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES);
    return Buffer.from(buffer, byteOffset, length);
  });
  for (const chunk of chunks) hash.update(chunk);
  return { hash: hash.digest("hex"), size: bytes.length, chunks };
}

async function repliesOf(transaction: ChainableCommander): Promise<unknown[]> {
  const replies = await transaction.exec().catch((error: { previousErrors?: Error[] }) => {
    // The transaction's own error does not say why it was refused.
    throw error.previousErrors?.[0] ?? error;
  });
  return (replies ?? []).map(([error, reply]) => {
    if (error) throw error;
    return reply;
  });
}

/** All that flipset keeps in Redis beside BullMQ's own keys. */
export class Store {
  readonly #redis: Redis;

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  /** Renews a blob, and uploads it if Redis does not have all of it. */
  async keepBlob({ hash, size, chunks }: HashedBlob, signal: AbortSignal): Promise<void> {
    const key = blobKey(hash);
    const [fields] = await repliesOf(this.#redis.multi().hlen(key).expire(key, KEEP_SECONDS));
    if (fields === chunks.length + 1) return;
    for (const [field, value] of [...chunks.entries(), ["size", String(size)] as const]) {
      signal.throwIfAborted();
      await this.#put(key, String(field), value);
    }
  }

  /** Undefined if it is missing. A damaged one is deleted, so that its coordinator uploads it again. */
  async fetchBlob(hash: string): Promise<Uint8Array<ArrayBuffer> | undefined> {
    const size = Number(await this.#redis.hget(blobKey(hash), "size"));
    if (!size) return undefined;
    const bytes = new Uint8Array(size);
    const found = createHash("sha256");
    for (let at = 0; at < size; at += CHUNK_BYTES) {
      const chunk = await this.#redis.hgetBuffer(blobKey(hash), String(at / CHUNK_BYTES));
      if (!chunk) return undefined;
      found.update(chunk);
      bytes.set(chunk.subarray(0, size - at), at);
    }
    if (found.digest("hex") === hash) return bytes;
    await this.remove({ blobs: [hash] });
    return undefined;
  }

  putBlock(hash: string, queries: string): Promise<void> {
    return this.#put(blockKey(hash), "queries", queries);
  }

  /** Renews blocks, and tells for each whether it is lost: gone, or with neither an outcome nor a job. */
  async keepBlocks(hashes: readonly string[]): Promise<boolean[]> {
    const transaction = this.#redis.multi();
    for (const hash of hashes) {
      transaction.expire(blockKey(hash), KEEP_SECONDS).hexists(blockKey(hash), "outcome").exists(jobKey(hash));
    }
    const replies = await repliesOf(transaction);
    return hashes.map((_, at) => !replies[3 * at] || !(replies[3 * at + 1] || replies[3 * at + 2]));
  }

  /** Undefined if nobody is waiting for this block any more. */
  async unansweredQueries(hash: string): Promise<string | undefined> {
    const [queries, outcome] = await this.#redis.hmget(blockKey(hash), "queries", "outcome");
    return queries === null || outcome !== null ? undefined : queries;
  }

  async hasBlock(hash: string): Promise<boolean> {
    return (await this.#redis.exists(blockKey(hash))) === 1;
  }

  async putOutcome(hash: string, outcome: string): Promise<void> {
    await this.#redis.eval(ANSWER_IF_WANTED, 1, blockKey(hash), outcome);
  }

  outcomeOf(hash: string): Promise<string | null> {
    return this.#redis.hget(blockKey(hash), "outcome");
  }

  async remove({ blobs = [], blocks = [] }: { blobs?: readonly string[]; blocks?: readonly string[] }): Promise<void> {
    await this.#redis.unlink([...blobs.map(blobKey), ...blocks.map(blockKey)]);
  }

  /** A worker counts as present for a few seconds after each call. */
  async announceWorker(id: string, slots: number): Promise<void> {
    const now = await this.#now();
    const transaction = this.#redis.multi().zremrangebyscore(WORKERS_KEY, "-inf", now);
    transaction.zadd(WORKERS_KEY, now + WORKER_SECONDS, `${slots} ${id}`).expire(WORKERS_KEY, WORKER_SECONDS);
    await repliesOf(transaction);
  }

  async withdrawWorker(id: string, slots: number): Promise<void> {
    await this.#redis.zrem(WORKERS_KEY, `${slots} ${id}`);
  }

  /** For each worker that is present, how many blocks it takes at once. */
  async workerSlots(): Promise<number[]> {
    const workers = await this.#redis.zrangebyscore(WORKERS_KEY, await this.#now(), "+inf");
    return workers.map((worker) => Number.parseInt(worker, 10));
  }

  /** Redis's clock, since the machines' own may disagree. */
  async #now(): Promise<number> {
    return Number((await this.#redis.time())[0]);
  }

  async #put(key: string, field: string, value: string | Buffer): Promise<void> {
    await repliesOf(this.#redis.multi().hset(key, field, value).expire(key, KEEP_SECONDS));
  }
}
