import { besidesItsOwn } from "../../src/record/others.js";
import type { FlipRecord, OtherDecisions } from "../../src/record/record.js";
import { number } from "../../src/telling/figures.js";
import { otherSentences, turnOf } from "../../src/telling/others.js";
import { Label } from "../common/content.js";
import { linkTo } from "../lib/route.js";

const MOST_LISTED = 50;

/** The test decisions that change, besides the case's `own`. Those that go wrong come first. */
export function OtherDecisionList({
  others,
  own,
}: {
  others: OtherDecisions;
  own?: Pick<FlipRecord, "query" | "before">;
}) {
  const changed = own ? besidesItsOwn(own, others) : others.changed;
  const [count, accuracy] = otherSentences(others, own);
  if (changed.length === 0) return <p class="others">{count.text}</p>;
  const turns = changed.map((decision) => ({ ...decision, turn: turnOf(decision) }));
  turns.sort((a, b) => Number(b.turn === "now wrong") - Number(a.turn === "now wrong"));
  return (
    <details class="others">
      <summary>{count.text}</summary>
      {accuracy && <p>{accuracy.text}</p>}
      <ul>
        {turns.slice(0, MOST_LISTED).map(({ id, text, after, turn }) => (
          <li key={id}>
            <a class="preview" dir="auto" href={linkTo("test", id)}>
              {text?.slice(0, 200) || `Test case ${id}`}
            </a>
            to <Label name={after.label} />
            {turn && <span class={turn === "now right" ? "flag good" : "flag"}>{turn}</span>}
          </li>
        ))}
        {changed.length > MOST_LISTED && <li>and {number(changed.length - MOST_LISTED)} more</li>}
      </ul>
    </details>
  );
}
