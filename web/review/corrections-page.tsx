import { useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import type { TrainingRow } from "../../src/record/record.js";
import type { CorrectedFile, ModelInfo, Retrained } from "../../src/server/protocol.js";
import { number } from "../../src/telling/figures.js";
import { fullLabelName } from "../../src/telling/labels.js";
import { firstClick } from "../common/clicks.js";
import { Content, Label } from "../common/content.js";
import { Failure, Waiting, Warnings } from "../common/states.js";
import { ask, messageOf, saveFile, useAnswer } from "../lib/api.js";
import { agreedMarks, type Correction, correctionsIn, settle } from "../lib/corrections.js";
import { changesIn, idsMarked, reasonOf } from "../lib/marks.js";
import { otherLabels, useModel } from "../lib/model.js";
import { isTyped, type Mark, type Review, reviewName } from "../lib/review.js";
import { linkTo } from "../lib/route.js";
import { useContents } from "../lib/rows.js";
import { loadReview, releasedReviews, saveReview, useReviews } from "../lib/storage.js";
import { OtherDecisionList } from "./other-decisions.js";

const PAGE_SIZE = 20;

/** The changes of all the model's reviews, and the training table with them made. */
export function CorrectionsPage() {
  const { hash, classes } = useModel();
  const [reviews, refresh] = useReviews(hash);
  const corrections = correctionsIn(reviews, classes);
  const [shown, setShown] = useState(PAGE_SIZE);
  const listed = corrections.slice(0, shown);
  const contents = useContents(listed.map(({ id }) => id));
  const marked = reviews.filter(({ marks }) => marks.some(({ choice }) => choice));
  const unopened = releasedReviews(hash).length;
  const onSettle = (mark: Mark) => {
    settle(hash, mark);
    refresh();
  };
  return (
    <>
      <header class="hero">
        <h1>Corrections to the data</h1>
        <p>
          These are the training rows that you removed or relabelled, in all your reviews of this model. Download the
          table with them changed, and train the next model on it.
        </p>
      </header>
      {marked.length === 0 ? (
        <p class="card muted">There are none yet. Open a decision, and remove or relabel the rows that you dispute.</p>
      ) : (
        <>
          <Download corrections={corrections} />
          <Sources reviews={marked} onChange={refresh} />
        </>
      )}
      {unopened > 0 && (
        <p class="notice">This leaves out {counted(unopened, "older review")}, whose test file is not being served.</p>
      )}
      <ol class="rows">
        {listed.map((correction) => {
          const row = contents.known.get(correction.id);
          return row && <CorrectedRow key={row.id} row={row} correction={correction} onSettle={onSettle} />;
        })}
      </ol>
      <Failure answer={contents.answer} />
      {corrections.length > shown && (
        <button type="button" class="more" onClick={() => setShown(shown + PAGE_SIZE)}>
          Show more <span class="muted">{number(corrections.length - shown)} not shown</span>
        </button>
      )}
    </>
  );
}

function Download({ corrections }: { corrections: readonly Correction[] }) {
  const { classes, costly, testRows } = useModel();
  const { remove, relabel } = changesIn(agreedMarks(corrections), classes);
  const body = { remove, relabel };
  const changed = remove.length + relabel.length;
  const conflicts = corrections.length - changed;
  const [outcome, setOutcome] = useState<{ error?: string; warnings?: string[] }>({});
  const [askedOf, setAskedOf] = useState<string>();
  const isWanted = changed > 0 && testRows > 0 && (!costly || askedOf === JSON.stringify(body));
  const retrained = useAnswer<Retrained>(isWanted ? { path: "retrain", body } : undefined);
  const save = () =>
    ask<CorrectedFile>({ path: "corrected", body }).then(
      ({ name, text, base64 = "", warnings }) => {
        saveFile(text ?? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)), name);
        setOutcome({ warnings });
      },
      (error: unknown) => setOutcome({ error: messageOf(error) }),
    );
  return (
    <section class="card" aria-label="The corrected table">
      <div class="actions spread">
        <h2>
          {counted(remove.length, "row")} removed, and {number(relabel.length)} relabelled
        </h2>
        <button type="button" class="primary" disabled={changed === 0} onClick={save}>
          Download the table
        </button>
      </div>
      {conflicts > 0 && (
        <p class="notice">
          Your reviews disagree about {counted(conflicts, "more row")}. Until you settle that below, the table has{" "}
          {conflicts === 1 ? "it" : "them"} unchanged.
        </p>
      )}
      {retrained.value?.others && <OtherDecisionList others={retrained.value.others} />}
      {isWanted && !retrained.value && !retrained.error && <Waiting>Retraining on the corrected table…</Waiting>}
      {!isWanted && changed > 0 && testRows > 0 && (
        <button type="button" class="link" onClick={() => setAskedOf(JSON.stringify(body))}>
          Which test decisions change? This retrains.
        </button>
      )}
      <Failure answer={outcome.error ? outcome : retrained} />
      <Warnings warnings={outcome.warnings} />
    </section>
  );
}

function Sources({ reviews, onChange }: { reviews: readonly Review[]; onChange(): void }) {
  const toggle = (review: Review) => {
    saveReview({ ...(loadReview(review) ?? review), leftOut: !review.leftOut });
    onChange();
  };
  return (
    <section class="card">
      <h2>From these reviews</h2>
      <ul class="reviews sources">
        {/* Saving moves a review to the head of the stored list, which must not move it under the pointer. */}
        {reviews
          .toSorted((a, b) => reviewName(a).localeCompare(reviewName(b)))
          .map((review) => (
            <li key={review.key}>
              <input
                type="checkbox"
                aria-label={`Count ${reviewName(review)}`}
                checked={!review.leftOut}
                onChange={() => toggle(review)}
              />
              <a class="preview" dir="auto" href={linkTo("review", review.key)}>
                {reviewName(review)}
              </a>
              <span class="muted">{counted(idsMarked(review.marks, "remove", "relabel").length, "change")}</span>
            </li>
          ))}
      </ul>
      <p class="footnote">Untick a review whose marks were only an experiment.</p>
    </section>
  );
}

function choiceInWords(model: ModelInfo, { choice, to }: Mark, row: TrainingRow): string {
  if (choice === "relabel") return `Relabel to ${fullLabelName(model, to ?? otherLabels(model, row.label)[0])}`;
  return choice === "remove" ? "Remove" : "Protect";
}

interface CorrectedRowProps {
  row: TrainingRow;
  correction: Correction;
  onSettle(mark: Mark): void;
}

function CorrectedRow({ row, correction: { opinions, conflict }, onSettle }: CorrectedRowProps) {
  const model = useModel();
  return (
    <li class="row" data-plain data-choice={conflict ? undefined : opinions[0].mark.choice}>
      <div class="row-content">
        <p class="facts">
          <Label name={row.label} />
          <span>
            Row <bdi>{row.id}</bdi>
          </span>
          {conflict && <span class="flag">conflict</span>}
        </p>
        <Content text={row.text} values={row.values} />
      </div>
      <ul class="opinions">
        {opinions.map(({ review, mark }) => (
          <li key={review.key} data-choice={mark.choice}>
            <p>
              <strong>{choiceInWords(model, mark, row)}</strong>, in{" "}
              <a href={linkTo("review", review.key)}>{shortName(review)}</a>
              {reasonOf(mark) && <q dir="auto">{reasonOf(mark)}</q>}
            </p>
            {conflict && (
              <button type="button" class="small" onClick={firstClick(() => onSettle(mark))}>
                {choiceInWords(model, mark, row)} in all
              </button>
            )}
          </li>
        ))}
      </ul>
    </li>
  );
}

function shortName({ case: one, cases }: Review): string {
  if (cases) return `the repair of ${counted(cases.length, "decision")}`;
  return isTyped(one) ? "a typed case" : `case ${one.id}`;
}
