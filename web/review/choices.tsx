import { useLayoutEffect, useRef } from "preact/hooks";
import { fullLabelName } from "../../src/telling/labels.js";
import { useModel } from "../lib/model.js";
import type { Choice, Mark } from "../lib/review.js";

export type Chosen = Pick<Mark, "choice" | "to">;

interface ChoiceSelectProps {
  name: string;
  /** Those that it may be relabelled to. */
  labels: readonly string[];
  chosen: Chosen;
  mayLeave?: boolean;
  onChoose(chosen: Chosen): void;
}

export function ChoiceSelect({ name, labels, chosen, mayLeave, onChoose }: ChoiceSelectProps) {
  const model = useModel();
  const all: (Chosen & { words: string })[] = [
    { choice: null, words: "Leave" },
    { choice: "remove", words: "Remove" },
    ...labels.map((to) => ({ choice: "relabel" as const, to, words: `Relabel to ${fullLabelName(model, to)}` })),
    { choice: "protect", words: "Protect" },
  ];
  const options = all.filter(({ choice }) => choice || mayLeave);
  const at = options.findIndex(({ choice, to }) => choice === chosen.choice && (!to || to === (chosen.to ?? to)));
  return (
    <select
      aria-label={name}
      value={at}
      onChange={({ currentTarget }) => {
        const { words, ...picked } = options[currentTarget.selectedIndex];
        onChoose(picked);
      }}
    >
      {options.map(({ words }, at) => (
        <option key={words} value={at}>
          {words}
        </option>
      ))}
    </select>
  );
}

const PROMPTS: Record<Choice, string> = {
  remove: "Why should it be removed?",
  relabel: "Why is its label wrong?",
  protect: "Why should it stay?",
};

interface ReasonBoxProps {
  /** Its id. Without one, the reason is for many rows. */
  row?: string;
  choice: Choice;
  reason: string;
  onWrite(reason: string): void;
}

/** The box that was being typed in when it left the page, until the page has been redrawn. */
let interrupted: HTMLTextAreaElement | undefined;

/** The id of the row whose reason is being typed. */
export const rowBeingWritten = (): string | undefined =>
  (interrupted ?? document.activeElement)?.getAttribute("data-row") ?? undefined;

export function ReasonBox({ row, choice, reason, onWrite }: ReasonBoxProps) {
  const box = useRef<HTMLTextAreaElement>(null);
  // When a search ends, a row may move within its list or to another. The typing goes on there.
  const hadFocus = box.current !== null && box.current === document.activeElement;
  useLayoutEffect(() => {
    if (hadFocus) box.current?.focus();
  });
  useLayoutEffect(() => {
    const element = box.current;
    if (interrupted && row !== undefined && rowBeingWritten() === row) {
      element?.focus();
      element?.setSelectionRange(interrupted.selectionStart, interrupted.selectionEnd);
    }
    return () => {
      if (!element || document.activeElement !== element) return;
      interrupted = element;
      setTimeout(() => {
        interrupted = undefined;
      });
    };
  }, []);
  return (
    <textarea
      ref={box}
      class="reason"
      data-row={row}
      aria-label={row === undefined ? "One reason for them all" : `Reason for row ${row}`}
      placeholder={PROMPTS[choice]}
      maxLength={10_000}
      rows={2}
      dir="auto"
      value={reason}
      onInput={(event) => onWrite(event.currentTarget.value)}
    />
  );
}
