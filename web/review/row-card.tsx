import { useId } from "preact/hooks";
import { doubtText, isDoubtful } from "../../src/base/wording.js";
import { unusualUnder } from "../../src/record/classes.js";
import type { Action, Prediction, RowEvidence, TrainingRow } from "../../src/record/record.js";
import { amount, percent, signedAmount } from "../../src/telling/figures.js";
import { fullLabelName, quotedLabel } from "../../src/telling/labels.js";
import { Content, Label } from "../common/content.js";
import { Waiting } from "../common/states.js";
import { type MarkChange, reasonOf } from "../lib/marks.js";
import { followedLabel, isRegression, otherLabels, toneOf, useModel } from "../lib/model.js";
import type { Choice, Mark } from "../lib/review.js";
import { points } from "../lib/words.js";
import { ReasonBox } from "./choices.js";

const CHOICES: { choice: Choice | null; name: string; help: string }[] = [
  { choice: null, name: "Leave", help: "Leave it as it is" },
  { choice: "remove", name: "Remove", help: "Retrain without it" },
  { choice: "relabel", name: "Relabel", help: "Retrain with another label on it" },
  { choice: "protect", name: "Protect", help: "It is sound: keep it out of the next search" },
];

/** A training row, and what is known of it. */
export interface RowView {
  row: TrainingRow;
  evidence?: RowEvidence;
  /** The words that the rows of its list have in common. */
  traits: readonly string[];
  /** The label that the search gave it, where there are more than two. */
  newLabel?: string;
  mark?: Mark;
  /** The probability that its label is wrong, and the label that it then most likely has. */
  doubt?: number;
  likeliest?: string;
}

/** What to highlight: what it shares with the case, and without one the words that the list shares. */
export const sharedBy = ({ evidence, traits }: RowView): readonly string[] => evidence?.shared ?? traits;

interface RowCardProps extends RowView {
  /** Evidence is on its way, if it is not there. */
  measuring: boolean;
  action: Action;
  /** The case's prediction with no change, where there is evidence. */
  before?: Prediction;
  largestEffect: number;
  onMark(change: Omit<MarkChange, "id">): void;
  /** Offered once the row is protected. */
  onSearchWithout?: () => void;
}

export function RowCard(props: RowCardProps) {
  const { row, evidence, measuring, newLabel, action, before, largestEffect, mark, onMark, onSearchWithout } = props;
  const { doubt, likeliest } = props;
  const model = useModel();
  const group = useId();
  const chosen = mark?.choice ?? null;
  const others = otherLabels(model, row.label);
  const to = mark?.to ?? newLabel ?? likeliest ?? others[0];
  const choose = (choice: Choice | null) => onMark({ choice, ...(choice === "relabel" && { to }) });
  return (
    <li class="row" data-choice={chosen} data-plain={!evidence && !measuring}>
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
            Row <bdi>{row.id}</bdi>
          </span>
          {doubt !== undefined && (
            <span class="doubt">
              Doubt: <strong>{doubtText(doubt)}</strong> {isDoubtful(doubt) && <span class="flag">doubtful</span>}
              {isDoubtful(doubt) &&
                likeliest !== undefined &&
                others.length > 1 &&
                ` likelier ${quotedLabel(model, likeliest)}`}
            </span>
          )}
        </p>
        <Content text={row.text} values={row.values} shared={sharedBy(props)} />
      </div>
      {(evidence || measuring) && (
        <div class="evidence">
          {evidence && before ? (
            <Evidence evidence={evidence} action={action} before={before} largest={largestEffect} />
          ) : (
            <Waiting>Retraining…</Waiting>
          )}
        </div>
      )}
      <div class="row-choice">
        <fieldset class="segments" aria-label={`What to do with row ${row.id}`}>
          {CHOICES.filter(({ choice }) => choice !== "relabel" || others.length > 0).map(({ choice, name, help }) => (
            <label key={name} title={help} data-choice={choice}>
              <input type="radio" name={group} checked={chosen === choice} onChange={() => choose(choice)} />
              {name}
            </label>
          ))}
        </fieldset>
        {chosen === "relabel" && others.length > 1 && (
          <select
            aria-label={`New label for row ${row.id}`}
            value={to}
            onChange={(event) => onMark({ to: event.currentTarget.value })}
          >
            {others.map((label) => (
              <option key={label} value={label}>
                {fullLabelName(model, label)}
              </option>
            ))}
          </select>
        )}
        {chosen && (
          <ReasonBox row={row.id} choice={chosen} reason={reasonOf(mark)} onWrite={(reason) => onMark({ reason })} />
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

interface EvidenceProps {
  action: Action;
  before: Prediction;
  evidence: RowEvidence;
  largest: number;
}

function Evidence({ evidence, action, before, largest }: EvidenceProps) {
  const model = useModel();
  const { effect, leaveOneOut, predicted } = evidence;
  if (effect === null) return <p>No model could be trained without it, as when it is its label’s last row.</p>;
  const away = effect <= 0 && model.classes.length > 2;
  const toward = away || effect > 0 ? followedLabel(model, before.label) : model.classes[0];
  return (
    <>
      <p>
        {action === "remove" ? "Removed" : "Relabelled"} alone:{" "}
        <strong>{isRegression(model) ? signedAmount(effect) : points(effect)}</strong>{" "}
        {isRegression(model) ? "on the prediction" : `${away ? "away from" : "toward"} ${quotedLabel(model, toward)}`}
      </p>
      <span class={`effect ${toneOf(model, toward)}`}>
        <span style={{ width: `${(100 * Math.abs(effect)) / largest}%` }} />
      </span>
      {predicted !== undefined && (
        <p>
          Predicted without it: <strong>{amount(predicted)}</strong>
        </p>
      )}
      {leaveOneOut !== null && (
        <p>
          Label fit: <strong>{percent(leaveOneOut)}</strong>{" "}
          {leaveOneOut < unusualUnder(before) && <span class="flag mild">unusual</span>}
        </p>
      )}
    </>
  );
}
