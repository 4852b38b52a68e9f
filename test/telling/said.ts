import { tell } from "../../src/telling/tell.js";

/** All that a record's sentences say. */
export function said({ classes, roles, ids }, record): string {
  const { sentences } = tell(record, { classes, labelColumn: roles.label, trainingRows: ids.length });
  return sentences.map(({ text }) => text).join(" ");
}
