import { InputError } from "../base/errors.js";
import { checkDeployed, type Deployed } from "../fit/deployed-settings.js";
import { toUtf8 } from "./encoding.js";
import { readWholeFile } from "./read-file.js";

// Under the longest string that Node can hold.
const MOST_BYTES = 500_000_000;

/** Reads the JSON file that the snippet in docs/guide/deployed.md writes. */
export async function readDeployed(path: string): Promise<Deployed> {
  const bytes = await readWholeFile(path, MOST_BYTES);
  let json: unknown;
  try {
    const text = (await toUtf8(bytes, path)).toString();
    // Python writes an infinite C, which means no penalty, as a word that JSON lacks.
    json = JSON.parse(text.replace(/("C":\s*)Infinity/, "$1 1e999"));
  } catch (error) {
    throw new InputError(
      "unreadable-file",
      `${path} is not JSON in UTF-8 or UTF-16. A pickle or joblib file cannot be read: export the model with the snippet in docs/guide/deployed.md.`,
      { cause: error },
    );
  }
  return checkDeployed(json, path);
}
