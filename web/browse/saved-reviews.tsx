import { useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import type { CasesInfo } from "../../src/server/protocol.js";
import { firstClick } from "../common/clicks.js";
import { Failure } from "../common/states.js";
import { ask, messageOf } from "../lib/api.js";
import { holdsWork } from "../lib/marks.js";
import { useModel } from "../lib/model.js";
import { aboutCase, aboutCases, type Review, reviewFromFile, reviewName } from "../lib/review.js";
import { linkTo } from "../lib/route.js";
import { forgetReview, loadReview, releasedReviews, saveReview, useReviews } from "../lib/storage.js";

const marksOf = ({ marks }: Review) => counted(marks.filter(({ choice }) => choice).length, "mark");

async function openFile(file: File, model: string): Promise<void> {
  const saved = reviewFromFile(await file.text(), file.name, model);
  const cases = (saved.cases ?? [saved.case]).map((each) => ({ case: each }));
  const info = await ask<CasesInfo>({ path: "cases", body: { cases } });
  const review = { ...saved, ...(saved.cases ? aboutCases(info) : aboutCase(info.cases[0])) };
  const own = loadReview(review);
  const differs = own && holdsWork(own) && JSON.stringify(own.marks) !== JSON.stringify(review.marks);
  if (differs && !confirm(`You have a review of this case, with ${marksOf(own)}. Replace it with the file’s?`)) return;
  saveReview(review);
  location.hash = linkTo("review", review.key);
}

export function SavedReviews() {
  const { hash } = useModel();
  const [reviews] = useReviews(hash);
  const [error, setError] = useState<string>();
  return (
    <section class="card">
      <div class="actions spread">
        <h2>Your reviews</h2>
        {reviews.some(holdsWork) && (
          <a class="button small" href={linkTo("corrections")}>
            Corrected table…
          </a>
        )}
      </div>
      <ul class="reviews">
        {reviews.map((review) => (
          <Entry key={`${review.key} ${review.savedAt}`} review={review} />
        ))}
        {releasedReviews(hash).map(({ entry, preview }) => (
          <li key={entry}>
            <span class="preview" dir="auto">
              {preview}
            </span>
            <span class="muted">Serve its test file to open it</span>
          </li>
        ))}
      </ul>
      <div class="actions spread">
        <p class="footnote">Kept in this browser only. To take one elsewhere, open it and press “Save review”.</p>
        <label class="button small file">
          Open a saved review…
          <input
            type="file"
            accept=".json"
            onChange={({ currentTarget: input }) => {
              const [file] = input.files ?? [];
              setError(undefined);
              if (!file) return;
              openFile(file, hash)
                .catch((error: unknown) => setError(messageOf(error)))
                .finally(() => Object.assign(input, { value: "" }));
            }}
          />
        </label>
      </div>
      <Failure answer={{ error }} />
    </section>
  );
}

/** A deleted review keeps its line, so that it can be restored and no other slides under the pointer. */
function Entry({ review }: { review: Review }) {
  const [deleted, setDeleted] = useState<Review>();
  function remove() {
    // Another tab may have added to it since this list was drawn.
    const latest = loadReview(review) ?? review;
    if (holdsWork(latest) && !confirm(`Delete this review, with its ${marksOf(latest)} and their reasons?`)) return;
    forgetReview(latest);
    setDeleted(latest);
  }
  function restore(review: Review) {
    saveReview(review);
    setDeleted(undefined);
  }
  const name = reviewName(review);
  return (
    <li>
      <a class="preview" dir="auto" href={deleted ? undefined : linkTo("review", review.key)}>
        {deleted ? <s>{name}</s> : name}
      </a>
      <span class="muted">{deleted ? "Deleted" : marksOf(review)}</span>
      <button
        type="button"
        class="link"
        aria-label={`${deleted ? "Restore" : "Delete"} ${name}`}
        onClick={firstClick(() => (deleted ? restore(deleted) : remove()))}
      >
        {deleted ? "Restore" : "Delete"}
      </button>
    </li>
  );
}
