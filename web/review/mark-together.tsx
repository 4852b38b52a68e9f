import { useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import { Failure } from "../common/states.js";
import { markedTogether } from "../lib/marks.js";
import { otherLabels, useModel } from "../lib/model.js";
import type { OpenReview } from "../lib/open-review.js";
import { useContents } from "../lib/rows.js";
import { ChoiceSelect, type Chosen, ReasonBox } from "./choices.js";

/** One choice and one reason for many rows. */
export function MarkTogether({ ids, work }: { ids: readonly string[]; work: OpenReview }) {
  const labels = otherLabels(useModel());
  const [chosen, setChosen] = useState<Chosen>({ choice: "remove" });
  const [reason, setReason] = useState("");
  const { known, missing, answer } = useContents(chosen.choice === "relabel" ? ids : []);
  const otherwise = new Set(
    work.review.marks.filter(({ choice }) => choice && choice !== chosen.choice).map(({ id }) => id),
  );
  const changeable = ids.filter((id) => chosen.choice !== "relabel" || known.get(id)?.label !== chosen.to);
  const free = changeable.filter((id) => !otherwise.has(id));
  const left = [
    changeable.length < ids.length && `${counted(ids.length - changeable.length, "row")} with that label already`,
    free.length < changeable.length && `${counted(changeable.length - free.length, "row")} that you marked otherwise`,
  ].filter(Boolean);
  const changes = free.map((id) => ({ id, ...chosen, reason }));
  return (
    <div class="together">
      <ChoiceSelect name="What to do with them all" labels={labels} chosen={chosen} onChoose={setChosen} />
      <ReasonBox choice={chosen.choice ?? "remove"} reason={reason} onWrite={setReason} />
      <button
        type="button"
        class="small"
        disabled={missing > 0 || free.length === 0}
        onClick={() => work.edit((review) => markedTogether(review, changes))}
      >
        Mark {counted(free.length, "row")}
      </button>
      {left.length > 0 && <p class="footnote">This leaves {left.join(", and ")}.</p>}
      <Failure answer={answer} />
    </div>
  );
}
