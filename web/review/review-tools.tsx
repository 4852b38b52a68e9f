import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import { Warnings } from "../common/states.js";
import { saveFile } from "../lib/api.js";
import { correctionsIn } from "../lib/corrections.js";
import { useModel } from "../lib/model.js";
import type { OpenReview } from "../lib/open-review.js";
import { reviewToFile } from "../lib/review.js";
import { linkTo } from "../lib/route.js";
import { useReviews } from "../lib/storage.js";

/** Undo and redo, by button or by the usual keys. A text box keeps those keys for its own text. */
export function UndoButtons({ work: { undo, redo } }: { work: OpenReview }) {
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      const typing = document.activeElement?.matches("textarea, [type=text], [type=search], dialog *");
      if (typing || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
      event.preventDefault();
      (event.shiftKey ? redo : undo)?.();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
  return (
    <div class="undo">
      <button type="button" class="link" disabled={!undo} onClick={undo}>
        Undo
      </button>
      <button type="button" class="link" disabled={!redo} onClick={redo}>
        Redo
      </button>
    </div>
  );
}

interface ReviewToolsProps {
  work: OpenReview;
  fileStem: string;
  children?: ComponentChildren;
}

/** What can be done with the review as a whole. */
export function ReviewTools({ work: { review, edit, unsaved }, fileStem, children }: ReviewToolsProps) {
  const { hash, classes } = useModel();
  const [stored] = useReviews(hash);
  const corrections = correctionsIn([review, ...stored.filter(({ key }) => key !== review.key)], classes);
  const conflicts = corrections.filter(({ conflict, opinions }) => conflict && opinions[0].review === review).length;
  return (
    <>
      <div class="actions end tools">
        {children}
        <button
          type="button"
          class="small"
          disabled={review.marks.length === 0}
          onClick={() => edit((review) => ({ ...review, marks: [] }))}
        >
          Clear marks
        </button>
        <button
          type="button"
          class="small"
          title="A file with the case, your marks and your reasons. Open it from the overview, on any computer with this model."
          onClick={() => saveFile(reviewToFile(review), `flipset-${fileStem}-review.json`)}
        >
          Save review
        </button>
        <a
          class="button small"
          title="The training table, with the changes of all your reviews"
          href={linkTo("corrections")}
        >
          Corrected table…
        </a>
      </div>
      {conflicts > 0 && (
        <p class="notice">
          Another review marks {counted(conflicts, "row")} of this one otherwise.{" "}
          <a href={linkTo("corrections")}>Settle {conflicts === 1 ? "it" : "them"}</a>
        </p>
      )}
      {unsaved && (
        <Warnings warnings={["This browser would not keep your work. Press “Save review” before you leave."]} />
      )}
    </>
  );
}
