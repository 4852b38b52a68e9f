import { InputError } from "./errors.js";
import { isRow, shown } from "./wording.js";

import * as z from "./zod.js";

export interface Progress {
  done: number;
  total: number;
}

/** How a caller writes an option, by its camelCase name. A value in capitals, such as FILE, stands for any. */
export type OptionSpelling = (name: string, value?: string) => string;

let spelling: OptionSpelling = (name, value) =>
  value === undefined || /^[A-Z]+$/.test(value) ? `\`${name}\`` : `\`${name}: ${value}\``;

/** Like a locale, it holds for the whole process: only a program's entry sets it, before any work. */
export function spellOptionsAs(spell: OptionSpelling): void {
  spelling = spell;
}

/** An option as a message names it. */
export const option: OptionSpelling = (name, value) => spelling(name, value);

export const badOption = (message: string): InputError => new InputError("bad-option", message);

/** What each option accepts. A rule's description finishes the sentence "It must be…". */
export type Rules<Options> = Record<keyof Options, z.ZodType>;

export const SWITCH = z.boolean().describe("true or false");
export const SIGNAL = z.instanceof(AbortSignal).describe("an AbortSignal");
export const CALLBACK = z.custom((value) => typeof value === "function").describe("a function");
/** For a value whose own checks say more than a rule could. */
export const CHECKED_LATER = z.unknown();
export const wholeFrom = (least: number): z.ZodType => z.int().min(least).describe(`a whole number from ${least}`);
export const oneOf = (...names: readonly string[]): z.ZodType => z.enum(names).describe(`one of ${names.join(", ")}`);

/** Checks the options that have a rule, and lets others pass. */
export function checkValues(options: object, rules: Readonly<Record<string, z.ZodType>>): void {
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || !Object.hasOwn(rules, name) || rules[name].safeParse(value).success) continue;
    throw badOption(`${option(name)} is ${shown(value)}. It must be ${rules[name].description}.`);
  }
}

/** Also refuses an unknown option, since a misspelt one would silently answer another question. */
export function checkOptions(caller: string, options: unknown, rules: Readonly<Record<string, z.ZodType>>): void {
  if (!isRow(options)) throw badOption(`The options of ${caller} must be an object, but got ${shown(options)}.`);
  const known = Object.keys(rules);
  const unknown = Object.keys(options).find((name) => options[name] !== undefined && !known.includes(name));
  if (unknown !== undefined) {
    const plain = (text: string) => text.toLowerCase().replace(/[-_]|s$/g, "");
    const near = known.find((name) => plain(name) === plain(unknown));
    const wayOut = near ? `Did you mean "${near}"?` : `It takes ${known.join(", ")}.`;
    throw badOption(`${caller} has no option ${shown(unknown)}. ${wayOut}`);
  }
  checkValues(options, rules);
}
