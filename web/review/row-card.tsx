import { useId } from "preact/hooks";
import { DOUBTFUL } from "../../src/base/wording.js";
import type { Action, RowEvidence, TrainingRow } from "../../src/record/record.js";
import { Content, Label } from "../common/content.js";
import { Waiting } from "../common/states.js";
import { otherLabels, toneOf, useModel } from "../lib/model.js";
import type { Choice, Mark } from "../lib/reviews.js";
import { percent, points } from "../lib/words.js";

const CHOICES: { choice: Choice | null; name: string; help: string }[] = [
  { choice: null, name: "Leave", help: "Leave it as it is" },
  { choice: "remove", name: "Remove", help: "Retrain without it" },
  { choice: "relabel", name: "Relabel", help: "Retrain with another label on it" },
  { choice: "protect", name: "Protect", help: "It is sound: keep it out of the next search" },
];
const PROMPTS: Record<Choice, string> = {
  remove: "Why should it be removed?",
  relabel: "Why is its label wrong?",
  protect: "Why should it stay?",
};

interface RowCardProps {
  row: TrainingRow;
  evidence?: RowEvidence | "waiting" | "failed";
  /** The label that the search gave it, where there are more than two. */
  newLabel?: string;
  action: Action;
  largestEffect: number;
  mark?: Mark;
  onMark(change: Partial<Mark>): void;
  /** Offered once the example is protected. */
  onSearchWithout?: () => void;
}

export function RowCard(props: RowCardProps) {
  const { row, evidence, newLabel, action, largestEffect, mark, onMark, onSearchWithout } = props;
  const model = useModel();
  const group = useId();
  const chosen = mark?.choice ?? null;
  const others = otherLabels(model, row.label);
  const to = mark?.to ?? newLabel ?? others[0];
  const choose = (choice: Choice | null) =>
    onMark({ choice, ...(choice === "relabel" && others.length > 1 && { to }) });
  return (
    <li class="row" data-choice={chosen} data-plain={!evidence}>
      <div class="row-content">
        <p class="facts">
          <Label name={row.label} />
          {chosen === "relabel" && (
            <>
              to <Label name={to} />
            </>
          )}
          {chosen !== "relabel" && newLabel !== undefined && (
            <>
              in the search, <Label name={newLabel} />
            </>
          )}
          <span>
            Example <bdi>{row.id}</bdi>
          </span>
        </p>
        <Content text={row.text} values={row.values} shared={typeof evidence === "object" ? evidence.shared : []} />
      </div>
      {evidence && (
        <div class="evidence">
          {evidence === "waiting" && <Waiting>Retraining…</Waiting>}
          {typeof evidence === "object" && <Evidence evidence={evidence} action={action} largest={largestEffect} />}
        </div>
      )}
      <div class="row-choice">
        <fieldset class="segments" aria-label={`What to do with example ${row.id}`}>
          {CHOICES.map(({ choice, name, help }) => (
            <label key={name} title={help} data-choice={choice}>
              <input type="radio" name={group} checked={chosen === choice} onChange={() => choose(choice)} />
              {name}
            </label>
          ))}
        </fieldset>
        {chosen === "relabel" && others.length > 1 && (
          <select
            aria-label={`New label for example ${row.id}`}
            value={to}
            onChange={(event) => onMark({ to: event.currentTarget.value })}
          >
            {others.map((label) => (
              <option key={label} value={label}>
                {label}
              </option>
            ))}
          </select>
        )}
        {chosen && (
          <input
            type="text"
            aria-label={`Reason for example ${row.id}`}
            placeholder={PROMPTS[chosen]}
            maxLength={2000}
            dir="auto"
            value={mark?.reason}
            onInput={(event) => onMark({ reason: event.currentTarget.value })}
          />
        )}
        {chosen === "protect" && onSearchWithout && (
          <button type="button" class="small" onClick={onSearchWithout}>
            Search without it
          </button>
        )}
      </div>
    </li>
  );
}

function Evidence({ evidence, action, largest }: { evidence: RowEvidence; action: Action; largest: number }) {
  const model = useModel();
  const { effect, leaveOneOut } = evidence;
  if (effect === null)
    return <p>No model could be trained without it, as when it is the last example with its label.</p>;
  const toward = model.classes[effect > 0 ? 1 : 0];
  return (
    <>
      <p>
        {action === "remove" ? "Removed" : "Relabelled"} alone: <strong>{points(effect)}</strong> toward “{toward}”
      </p>
      <span class={`effect ${toneOf(model, toward)}`}>
        <span style={{ width: `${(100 * Math.abs(effect)) / largest}%` }} />
      </span>
      {leaveOneOut !== null && (
        <p>
          Support for its label: <strong>{percent(leaveOneOut)}</strong>{" "}
          {leaveOneOut < DOUBTFUL && <span class="flag">doubtful</span>}
        </p>
      )}
    </>
  );
}
