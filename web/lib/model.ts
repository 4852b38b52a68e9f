import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ModelInfo } from "../../src/server/protocol.js";

export const ModelContext = createContext<ModelInfo | undefined>(undefined);

export function useModel(): ModelInfo {
  const model = useContext(ModelContext);
  if (!model) throw new Error("The model has not loaded.");
  return model;
}

export function otherLabel({ classes }: ModelInfo, label: string): string {
  return label === classes[1] ? classes[0] : classes[1];
}

/** The CSS class that gives a label its colour. */
export function toneOf({ classes }: ModelInfo, label: string): string {
  return label === classes[1] ? "positive" : "negative";
}
