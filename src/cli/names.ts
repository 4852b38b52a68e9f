import type { Command } from "commander";
import { badOption } from "../base/options.js";
import { factsOf } from "../model/facts.js";
import type { Model } from "../model/model.js";
import { quoted, quotedList } from "../table/cells.js";
import type { Facts } from "../telling/sentence.js";

export interface NameFlags {
  names?: string;
}

export const addNamesFlag = (command: Command): Command =>
  command.option("--names <label=name,…>", "show labels by these names, as in 1=approved,2=refused");

/** A label or a name may itself hold "=" or ",", as <=50K does, so the text is cut only where a known label starts. */
function parseNames(text: string, classes: readonly string[]): Record<string, string> {
  const longestFirst = classes.toSorted((a, b) => b.length - a.length);
  const anyLabel = longestFirst.map((label) => label.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  const [before, ...pieces] = text.split(new RegExp(`(?:^|,)\\s*(${anyLabel})\\s*=`));
  const names = new Map<string, string>();
  for (let at = 0; at < pieces.length; at += 2) names.set(pieces[at], pieces[at + 1].trim());
  const hasStranger = [...names.values()].some((name) => name === "" || /,.*=/.test(name));
  if (before === "" && names.size > 0 && 2 * names.size === pieces.length && !hasStranger)
    return Object.fromEntries(names);
  throw badOption(
    `--names is ${quoted(text)}. Write LABEL=NAME for each label once, with commas between. The labels are ${quotedList(classes)}.`,
  );
}

export const namedFacts = (model: Model, { names }: NameFlags): Facts =>
  factsOf(model, names === undefined ? undefined : parseNames(names, model.classes));
