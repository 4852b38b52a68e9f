import { useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import type { Trait } from "../../src/record/record.js";
import { traitInWords, traitName } from "../../src/record/traits.js";
import type { RowPage } from "../../src/server/protocol.js";
import { Failure, Waiting } from "../common/states.js";
import { useAnswer } from "../lib/api.js";
import { useModel } from "../lib/model.js";
import type { OpenReview } from "../lib/open-review.js";
import { RowList } from "./row-list.js";

/** What a set's rows share. Each trait opens all the training rows that have it. */
export function Traits({ traits, rows, work }: { traits: readonly Trait[]; rows: number; work: OpenReview }) {
  const { trainingRows } = useModel();
  const [opened, setOpened] = useState<Trait>();
  const trait = traits.find((each) => each === opened);
  const page = useAnswer<RowPage>(trait && { path: "trait", body: { column: trait.column, value: trait.value } });
  return (
    <section class="traits card" aria-label="What the rows share">
      <h2>What the rows behind it share</h2>
      <ul>
        {traits.map((each) => (
          <li key={traitName(each)}>
            {traitInWords(each, { rows, trainingRows })}{" "}
            <button
              type="button"
              class="link"
              aria-expanded={each === trait}
              onClick={() => setOpened(each === trait ? undefined : each)}
            >
              {each === trait ? "Hide them" : `See all ${counted(each.inTraining, "row")}`}
            </button>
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
