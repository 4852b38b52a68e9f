import { InputError } from "../errors.js";
import { flagOf } from "../wording.js";
import { isRow, shown } from "./fit-checks.js";
import type { AuditOptions, ExplainOptions } from "./options.js";

type Rule = readonly [accepts: (value: unknown) => boolean, expected: string];
type Name = keyof (AuditOptions & ExplainOptions);

const oneOf = (...names: string[]): Rule => [(value) => names.includes(value as string), `one of ${names.join(", ")}`];
const wholeFrom = (least: number): Rule => [
  (value) => Number.isSafeInteger(value) && (value as number) >= least,
  `a whole number from ${least}`,
];
const SWITCH: Rule = [(value) => typeof value === "boolean", "true or false"];
const IDS: Rule = [Array.isArray, "a list of row ids"];

const RULES = {
  method: oneOf("search", "greedy", "iterative"),
  moveParameters: SWITCH,
  margin: [(value) => typeof value === "number" && value >= 0 && value < 1, "a probability from 0 to under 1"],
  maxK: wholeFrom(1),
  timeLimit: [(value) => Number.isFinite(value) && (value as number) > 0, "a number of seconds above 0"],
  action: oneOf("remove", "relabel"),
  protect: IDS,
  only: IDS,
  groupBy: [(value) => typeof value === "string", "a column's name"],
  prove: SWITCH,
  redact: SWITCH,
  jobs: wholeFrom(1),
  signal: [(value) => value instanceof AbortSignal, "an AbortSignal"],
  matrix: [(value) => typeof value === "object", "a matrix"],
  alternatives: wholeFrom(0),
  evidence: [(value) => SWITCH[0](value) || wholeFrom(0)[0](value), "true, false or a number of rows"],
  limit: wholeFrom(0),
  onProgress: [(value) => typeof value === "function", "a function"],
} satisfies Record<Name, Rule>;

export function checkValues(options: Partial<Record<Name, unknown>>): void {
  for (const [name, [accepts, expected]] of Object.entries(RULES)) {
    const value = options[name as Name];
    if (value === undefined || accepts(value)) continue;
    throw new InputError("bad-option", `${flagOf(name)} is ${shown(value)}. It must be ${expected}.`);
  }
  const { method = "search" } = options;
  if (options.prove && method !== "search") {
    throw new InputError(
      "bad-option",
      `--prove is part of --method search, but the method is ${method}. Leave one out.`,
    );
  }
  if (options.moveParameters && method !== "iterative") {
    throw new InputError(
      "bad-option",
      `--move-parameters changes only --method iterative, but the method is ${method}.`,
    );
  }
}

/** A misspelt constraint would silently answer another question. */
export function checkNames(options: unknown, caller: string, notFor: readonly Name[]): void {
  if (!isRow(options)) throw new InputError("bad-option", `The options are ${shown(options)}. Give an object.`);
  const known = Object.keys(RULES).filter((name) => !notFor.includes(name as Name));
  const unknown = Object.keys(options).find((name) => options[name] !== undefined && !known.includes(name));
  if (unknown === undefined) return;
  throw new InputError("bad-option", `${caller} has no option ${shown(unknown)}. It takes ${known.join(", ")}.`);
}
