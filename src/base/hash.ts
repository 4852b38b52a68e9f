export type NumberArray = Uint8Array | Int32Array | Float32Array | Float64Array;

/** Gives the digest in hexadecimal. */
export type Sha256 = (bytes: Uint8Array) => Promise<string>;

// Web Crypto copies what it is given and cannot stream, so an array is hashed block by block.
const BLOCK_BYTES = 1 << 20;
const BLOCKS_AT_ONCE = 16;

/** As NumPy names it: "float32" for a Float32Array. */
export function typeName(data: { readonly [Symbol.toStringTag]: string }): string {
  return data[Symbol.toStringTag].replace("Array", "").toLowerCase();
}

/** The SHA-256 of each MiB of the array's bytes, in hexadecimal. */
export async function blockDigests(data: NumberArray, sha256: Sha256): Promise<string[]> {
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  const digests: Promise<string>[] = [];
  for (let start = 0; start < bytes.length; start += BLOCK_BYTES) {
    await digests.at(-BLOCKS_AT_ONCE);
    digests.push(sha256(bytes.subarray(start, start + BLOCK_BYTES)));
  }
  return Promise.all(digests);
}

/** "sha256:…" of a JSON value, whatever the order of its keys. */
export async function hashOfJson(value: unknown, sha256: Sha256): Promise<string> {
  return `sha256:${await sha256(new TextEncoder().encode(canonicalJson(value)))}`;
}

function canonicalJson(value: unknown): string {
  if (!isObject(value)) return JSON.stringify(value);
  if (Array.isArray(value)) {
    return value.some(isObject) ? `[${value.map(canonicalJson).join(",")}]` : JSON.stringify(value);
  }
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  const members = keys.sort().map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`);
  return `{${members.join(",")}}`;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

export async function portableSha256(bytes: Uint8Array): Promise<string> {
  const unshared = bytes.buffer instanceof ArrayBuffer ? (bytes as Uint8Array<ArrayBuffer>) : bytes.slice();
  // A page served over plain HTTP has no Web Crypto.
  const digest = globalThis.crypto?.subtle
    ? new Uint8Array(await crypto.subtle.digest("SHA-256", unshared))
    : (await import("@noble/hashes/sha2")).sha256(unshared);
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
