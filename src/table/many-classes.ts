// A column with more than two values may be classes, or the wrong column.

import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { counted, integer } from "../base/wording.js";
import { quoted, quotedList } from "./cells.js";

const MOST_CLASSES = 1000;
/** So few labels are taken as classes, however rare each is. */
const FEW = 5;
/** Ratings in half stars have 10 values, and scales in whole numbers about 20 at most. */
const MOST_STEPS = { fractional: 12, whole: 21 };

interface Tally {
  readonly name: string;
  readonly count: number;
  /** Where it first appears, for a person. */
  place(): string;
}

/** Refuses labels that are not classes, and warns of those that may be mistakes. `subject` names the column. */
export function checkClasses(subject: string, classes: readonly Tally[]): string[] {
  const names = classes.map(({ name }) => name);
  const numbers = names.map((name) => Number(name.replace(",", ".")));
  const [areNumbers, areWhole] = [numbers.every(Number.isFinite), numbers.every(Number.isInteger)];
  const alone = classes.filter(({ count }) => count === 1);
  const rows = classes.reduce((sum, { count }) => sum + count, 0);
  const has = `${subject} has ${counted(classes.length, "different value")} in ${counted(rows, "row")} (${quotedList(names, 3)})`;
  const refuse = (fault: string): InputError => new InputError("bad-labels", `${has}, ${fault}.`);
  const elsewhere = `name the column of classes with ${option("label")}`;

  const orNumber = areNumbers ? `. If it is a number to predict, add ${option("regression")}` : "";

  const mostlyAlone = classes.length > FEW && alone.length > classes.length / 2;
  const areIds = areWhole && alone.length > 0.9 * rows;
  if (areNumbers && !areIds && (mostlyAlone || (!areWhole && classes.length > MOST_STEPS.fractional)))
    throw refuse(
      `so it looks like measurements. To predict the number, add ${option("regression")}. Otherwise ${elsewhere}`,
    );
  if (mostlyAlone) {
    const words = alone.reduce((sum, { name }) => sum + name.split(/\s+/).length, 0) / alone.length;
    throw refuse(
      `most of them only once, so it looks like ${words > 2 ? "free text" : "ids"}. Instead, ${elsewhere}${orNumber}`,
    );
  }
  if (classes.length > MOST_CLASSES) {
    throw refuse(
      `and a model may have ${integer(MOST_CLASSES)} classes. Merge the rare ones, or set one against the rest with ${option("positive")}${orNumber}`,
    );
  }

  const areCodes = Math.min(...numbers) <= 1 && Math.max(...numbers) <= 1.25 * classes.length;
  return [
    areWhole &&
      !areCodes &&
      classes.length > MOST_STEPS.whole &&
      `${has}, and each is taken as a class. If they are measurements, add ${option("regression")}.`,
    alone.length > 0 &&
      `${subject} has the label ${quoted(alone[0].name)} only once, at ${alone[0].place()}` +
        (alone.length > 1 ? `, and likewise ${quotedList(alone.slice(1).map(({ name }) => name))}` : "") +
        ". It becomes a class of its own. If it is a stray spelling, mend it.",
  ].filter((warning) => typeof warning === "string");
}
