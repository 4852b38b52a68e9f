import { InputError } from "../errors.js";
import { isRow, shown } from "./fit-checks.js";
import { checkValues } from "./search-options.js";

const ID_LISTS = ["remove", "relabel", "protect", "only"];

/** For `whatIf` and `verify`, where a misspelt option would silently answer another question. */
export function checkReviewOptions(options: unknown, caller: string, known: readonly string[]): void {
  const refuse = (message: string) => new InputError("bad-option", message);
  if (!isRow(options)) throw refuse(`The options are ${shown(options)}. Give an object.`);
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!known.includes(name)) throw refuse(`${caller} has no option ${shown(name)}. It takes ${known.join(", ")}.`);
    if (ID_LISTS.includes(name) && !Array.isArray(value))
      throw refuse(`--${name} is ${shown(value)}. Give a list of row ids.`);
    if (name === "rebuildFeatures" && typeof value !== "boolean") {
      throw refuse(`--rebuild-features is ${shown(value)}. It must be true or false.`);
    }
    if (name === "reasons" && Object.prototype.toString.call(value) !== "[object Object]") {
      throw refuse(`"reasons" is ${shown(value)}. Give a plain object of texts, by row id.`);
    }
  }
  checkValues({ signal: options.signal, onProgress: options.onProgress });
  checkTestMatrix(options);
}

export function checkTestMatrix({ test, testMatrix }: { test?: unknown; testMatrix?: unknown }): void {
  if (testMatrix === undefined || test !== undefined) return;
  throw new InputError("bad-option", "--test-matrix holds the features of a test file. Name that file with --test.");
}
