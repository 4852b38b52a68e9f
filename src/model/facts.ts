import { badOption, option } from "../base/options.js";
import { quoted, quotedList } from "../table/cells.js";
import { labelName } from "../telling/labels.js";
import type { Facts } from "../telling/sentence.js";
import type { Model } from "./model.js";

/** What `tell` needs to know of a model. It refuses a name for a label that the model lacks. */
export function factsOf({ classes, roles, summary, threshold }: Model, names?: Facts["names"]): Facts {
  const stranger = Object.keys(names ?? {}).find((label) => !classes.includes(label));
  if (stranger !== undefined)
    throw badOption(`${option("names")} names ${quoted(stranger)}, but the labels are ${quotedList(classes)}.`);
  const facts = {
    classes,
    labelColumn: roles.label,
    trainingRows: summary.rows,
    names,
    option,
    ...(summary.settings.regression && { passMark: threshold }),
  };
  const shown = classes.map((label) => labelName(facts, label));
  const twice = shown.find((name, at) => shown.indexOf(name) < at);
  if (twice !== undefined)
    throw badOption(`With ${option("names")}, two labels are called ${quoted(twice)}. Give each its own name.`);
  return facts;
}
