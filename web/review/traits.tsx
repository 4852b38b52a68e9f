import { useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import type { RowPage } from "../../src/server/protocol.js";
import type { Sentence } from "../../src/telling/sentence.js";
import { traitName } from "../../src/telling/traits.js";
import { Failure, Waiting } from "../common/states.js";
import { useAnswer } from "../lib/api.js";
import type { OpenReview } from "../lib/open-review.js";
import { RowList } from "./row-list.js";

/** What a set's rows share. Each trait opens all the training rows that have it. */
export function Traits({ sentences, work }: { sentences: readonly Sentence[]; work: OpenReview }) {
  const [opened, setOpened] = useState<string>();
  const trait = sentences.find(({ text }) => text === opened)?.trait;
  const page = useAnswer<RowPage>(trait && { path: "trait", body: { column: trait.column, value: trait.value } });
  if (sentences.length === 0) return null;
  return (
    <section class="traits card" aria-label="What the rows share">
      <h2>What the rows share</h2>
      <ul>
        {sentences.map(({ text, trait: each }) => (
          <li key={text}>
            {text}{" "}
            {each && (
              <button
                type="button"
                class="link"
                aria-expanded={each === trait}
                onClick={() => setOpened(each === trait ? undefined : text)}
              >
                {each === trait
                  ? "Hide them"
                  : `See all ${counted(each.inTraining, "row")}${each.inTraining > (each.within ?? each).inTraining ? ", of any label" : ""}`}
              </button>
            )}
          </li>
        ))}
      </ul>
      {trait && (
        <div class="found">
          <h3>Every training row with {traitName(trait)}</h3>
          <Failure answer={page} />
          {page.value ? (
            <RowList ids={page.value.ids} work={work} traits={[trait]} together />
          ) : (
            !page.error && <Waiting>Finding them…</Waiting>
          )}
        </div>
      )}
    </section>
  );
}
