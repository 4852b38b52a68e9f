import type { Model } from "../model/model.js";
import { rowContent } from "../query/evidence.js";
import type { ShownRow } from "./show-rows.js";

/** Gives a training row as it may be shown: under --redact, only its id and label. */
export function rowDescriber(model: Model, redact: boolean | undefined): (row: number) => ShownRow {
  return (row) => {
    const content = rowContent(model, row);
    return redact ? { row, id: content.id, label: content.label } : content;
  };
}
