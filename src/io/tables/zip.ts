import { unzipSync } from "fflate";
import { sizeText, tooLarge } from "../limits.js";
import { damaged } from "./bytes.js";

/** The names in a zip, from its directory alone. */
export function zipNames(bytes: Uint8Array, name: string): string[] {
  const names: string[] = [];
  unzipSome(bytes, name, 0, (entry) => {
    names.push(entry);
    return false;
  });
  return names;
}

/**
 * The wanted entries, refused unopened if together they declare more than `limit` bytes.
 * fflate never writes past an entry's declared size, so a zip that understates it gains no memory.
 */
export function unzipSome(
  bytes: Uint8Array,
  name: string,
  limit: number,
  isWanted: (entry: string) => boolean,
): Map<string, Uint8Array> {
  try {
    let declared = 0;
    unzipSync(bytes, {
      filter: (entry) => {
        if (isWanted(entry.name)) declared += Math.max(entry.originalSize, entry.size);
        return false;
      },
    });
    if (declared > limit) throw tooLarge(name, `unpacks to more than ${sizeText(limit)}`);
    return new Map(declared === 0 ? [] : Object.entries(unzipSync(bytes, { filter: (entry) => isWanted(entry.name) })));
  } catch (error) {
    throw damaged(name, "a zip", error);
  }
}
