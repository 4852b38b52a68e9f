import { useState } from "preact/hooks";
import type { StoredCell } from "../../src/table/table.js";
import { fullLabelName, labelName } from "../../src/telling/labels.js";
import { toneOf, useModel } from "../lib/model.js";

/** `bare` is for where the label column is named already. */
export function Label({ name, bare }: { name: string; bare?: boolean }) {
  const model = useModel();
  const isNumber = !model.classes.includes(name);
  const full = isNumber ? `${model.labelColumn} = ${name}` : fullLabelName(model, name);
  return <bdi class={`label ${toneOf(model, name)}`}>{bare ? labelName(model, name) : full}</bdi>;
}

const SHORT_TEXT = 420;
const FEW_VALUES = 16;

interface ContentProps {
  text?: string;
  values?: Record<string, StoredCell>;
  /** Words and columns to highlight. */
  shared?: readonly string[];
}

/** A case or a training row: its text, then its other cells. */
export function Content({ text = "", values = {}, shared = [] }: ContentProps) {
  const [whole, setWhole] = useState(false);
  const cells = Object.entries(values).filter(([, value]) => !text || value !== text);
  const cut = text.length > SHORT_TEXT && !whole;
  if (!text.trim() && cells.length === 0) return <p class="muted">No text or columns to show.</p>;
  return (
    <div class="content">
      {text && (
        <p class="text" dir="auto" data-long={text.length > 140}>
          {highlight(cut ? `${text.slice(0, SHORT_TEXT)}…` : text, shared)}
        </p>
      )}
      {cells.length > 0 && (
        <dl class="cells">
          {cells.slice(0, whole ? undefined : FEW_VALUES).map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd dir="auto">{shared.includes(name) ? <mark>{cellText(value)}</mark> : cellText(value)}</dd>
            </div>
          ))}
        </dl>
      )}
      {(text.length > SHORT_TEXT || cells.length > FEW_VALUES) && (
        <button type="button" class="link" aria-expanded={whole} onClick={() => setWhole(!whole)}>
          {whole ? "Show less" : "Show all of it"}
        </button>
      )}
    </div>
  );
}

export function cellText(value: StoredCell): string {
  return value === null || value === "" ? "(empty)" : String(value);
}

export function highlight(text: string, shared: readonly string[]) {
  const words = new Set(shared.map((word) => word.toLowerCase()));
  if (words.size === 0) return text;
  return text
    .split(/([\p{L}\p{M}\p{N}_]+)/u)
    .map((part) => (words.has(part.toLowerCase()) ? <mark>{part}</mark> : part));
}
