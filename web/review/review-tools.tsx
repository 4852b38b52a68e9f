import { useEffect, useState } from "preact/hooks";
import type { CorrectedFile } from "../../src/server/protocol.js";
import { Failure, Warnings } from "../common/states.js";
import { ask, messageOf, saveFile } from "../lib/api.js";
import { labelName, otherLabels, useModel } from "../lib/model.js";
import type { OpenReview } from "../lib/open-review.js";
import { changesIn, reviewToFile, withMarks } from "../lib/review.js";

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

/** What can be done with the review as a whole. */
export function ReviewTools({
  work: { review, info, edit },
  onAim,
}: {
  work: OpenReview;
  onAim(target?: string): void;
}) {
  const model = useModel();
  const { classes } = model;
  const targets = [undefined, ...otherLabels(model, info.before.label)];
  const [outcome, setOutcome] = useState<{ error?: string; warnings?: string[] }>({});
  const { remove, relabel, protect } = changesIn(review.marks, classes);
  const changed = remove.length + relabel.length;
  const saveTable = () =>
    ask<CorrectedFile>({ path: "corrected", body: { remove, relabel } }).then(
      ({ name, text, warnings }) => {
        saveFile(text, name);
        setOutcome({ warnings });
      },
      (error: unknown) => setOutcome({ error: messageOf(error) }),
    );
  const clear = () =>
    edit((review) =>
      withMarks(
        review,
        review.marks.map(({ id }) => ({ id, choice: null })),
      ),
    );
  return (
    <>
      <div class="actions end tools">
        {classes.length > 2 && (
          <label class="check target">
            Flip it to
            <select
              value={targets.indexOf(review.limits.target)}
              onChange={(event) => onAim(targets[event.currentTarget.selectedIndex])}
            >
              {targets.map((label, at) => (
                <option key={label} value={at}>
                  {label === undefined ? "any other label" : labelName(model, label)}
                </option>
              ))}
            </select>
          </label>
        )}
        <button type="button" class="small" disabled={changed + protect.length === 0} onClick={clear}>
          Clear marks
        </button>
        <button
          type="button"
          class="small"
          title="A file with the case, your marks and your reasons. Open it from the overview, on any computer with this model."
          onClick={() => saveFile(reviewToFile(review), `flipset-${info.fileStem}-review.json`)}
        >
          Save review
        </button>
        <button
          type="button"
          class="small"
          title="The training table, with your removals and relabels made"
          disabled={changed === 0}
          onClick={saveTable}
        >
          Corrected table
        </button>
      </div>
      <Failure answer={outcome} />
      <Warnings warnings={outcome.warnings} />
    </>
  );
}
