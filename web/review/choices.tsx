import { labelName, useModel } from "../lib/model.js";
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
    ...labels.map((to) => ({ choice: "relabel" as const, to, words: `Relabel to ${labelName(model, to)}` })),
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
  name: string;
  choice: Choice;
  reason: string;
  onWrite(reason: string): void;
}

export function ReasonBox({ name, choice, reason, onWrite }: ReasonBoxProps) {
  return (
    <textarea
      class="reason"
      aria-label={name}
      placeholder={PROMPTS[choice]}
      maxLength={10_000}
      rows={2}
      dir="auto"
      value={reason}
      onInput={(event) => onWrite(event.currentTarget.value)}
    />
  );
}
