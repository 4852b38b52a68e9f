import { sizeText, tooLarge } from "../limits.js";
import { listZip } from "../zip-read.js";
import { damaged } from "./bytes.js";

/** The names in a zip. */
export function zipNames(bytes: Buffer, name: string): string[] {
  try {
    return listZip(bytes).map((entry) => entry.name);
  } catch (error) {
    throw damaged(name, "a zip", error);
  }
}

/** The wanted entries, refused unopened if together they declare more than `limit` bytes. */
export function unzipSome(
  bytes: Buffer,
  name: string,
  limit: number,
  isWanted: (entry: string) => boolean,
): Map<string, Buffer> {
  try {
    const wanted = listZip(bytes).filter((entry) => isWanted(entry.name));
    const declared = wanted.reduce((total, entry) => total + entry.size, 0);
    if (declared > limit) throw tooLarge(name, `unpacks to more than ${sizeText(limit)}`);
    return new Map(wanted.map((entry) => [entry.name, entry.read()]));
  } catch (error) {
    throw damaged(name, "a zip", error);
  }
}
