import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { isTossUp } from "../../src/record/controls.js";
import type { Prediction } from "../../src/record/record.js";
import { systematicFault } from "../../src/record/repair.js";
import { on } from "../../src/telling/sentence.js";
import { tell } from "../../src/telling/tell.js";
import { Sentences, Warnings } from "../common/states.js";
import { idsMarked, markedTogether, newLabelsIn } from "../lib/marks.js";
import { figureName, isRegression, useModel } from "../lib/model.js";
import type { OpenReview } from "../lib/open-review.js";
import type { Found } from "../lib/review.js";
import { nextQuestion, shownIds, shownQuestion, shownResult } from "../lib/search-state.js";
import { Figures } from "./figures.js";
import { OtherDecisionList } from "./other-decisions.js";
import { OtherRows } from "./other-rows.js";
import { RowList } from "./row-list.js";
import { SearchAgain } from "./search-again.js";
import { SearchState } from "./searching.js";
import { Traits } from "./traits.js";
import type { Search } from "./use-search.js";

interface SearchResultProps {
  work: OpenReview;
  search: Search;
  /** What goes between the finding and its rows. */
  children?: ComponentChildren;
}

/** The search of a case or a repair: how it stands, what it found, its rows, and the way to another. */
export function SearchResult({ work, search, children }: SearchResultProps) {
  const model = useModel();
  const { review, info } = work;
  const [found, ids, best] = [shownResult(review), shownIds(review), review.unfinished?.best];
  const isFinal = found !== undefined && found.ids.length > 0;
  const newLabels = useMemo(() => (found && model.classes.length > 2 ? newLabelsIn(found) : undefined), [found]);
  const doubts = useMemo(
    () => found?.doubts && new Map(found.doubts.map((doubt, at) => [found.ids[at], doubt])),
    [found],
  );
  const searchAgain = () => {
    search.start(nextQuestion(review));
    document.querySelector<HTMLElement>("section.found")?.focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  return (
    <>
      <section class="found" tabIndex={-1} aria-label="The rows that the search found">
        <SearchState review={review} search={search} />
        {found && best && (
          <details class="card">
            <summary>Best set so far</summary>
            <div class="found">
              <RowList ids={best} work={work} action={review.unfinished?.question.action} />
            </div>
          </details>
        )}
        {!found && best && <h2>Best set so far</h2>}
        {found && <Finding found={found} work={work} />}
        {found && children}
        {isFinal && (!model.costly || doubts) && <Legend before={info?.before} />}
        {/* One list for the best set so far and the final one, so that what is being typed in it stays. */}
        {ids && ids.length > 0 && (
          <RowList
            ids={ids}
            work={work}
            newLabels={newLabels}
            doubts={doubts}
            traits={found?.common}
            action={shownQuestion(review).action}
            onSearchWithout={searchAgain}
          />
        )}
      </section>
      <SearchAgain work={work} onSearch={searchAgain} />
      <OtherRows work={work} />
    </>
  );
}

function Finding({ found, work }: { found: Found; work: OpenReview }) {
  const model = useModel();
  const { review, info } = work;
  const record = found.method === "repair" ? found : { ...found, query: review.case };
  const told = tell(record, model);
  const action = found.action === "relabel" ? "relabel" : "remove";
  const marked = new Set(idsMarked(review.marks, "remove", "relabel", "protect"));
  const unmarked = found.ids.filter((id) => !marked.has(id));
  const markAll = () => {
    const newLabels = newLabelsIn(found);
    const changes = unmarked.map((id) => ({ id, choice: action, to: newLabels.get(id) }) as const);
    work.edit((review) => markedTogether(review, changes));
  };
  // The record's own advice names an option of the command.
  const advice = record.method === "repair" ? systematicFault(record, "A search for “The fewest”") : undefined;
  const warnings = (found.warnings ?? []).filter(
    (warning) => !info?.warnings?.includes(warning) && !(advice && warning.startsWith(advice.split(". ")[0])),
  );
  // That nothing stands out is no news to lead with.
  const hasTraits = Boolean(found.common?.length);
  const traits = hasTraits && <Traits sentences={on(told, "traits")} work={work} />;
  const tossUp = isTossUp(found);
  return (
    <>
      {!tossUp && traits}
      <header class="finding" data-success={told.success}>
        <div>
          <p class="footnote">What the search found</p>
          <h2>{told.headline}</h2>
          <Sentences of={on(told, "finding", "limits", "size", "cases")} />
          {!hasTraits && <Sentences of={on(told, "traits")} />}
          <Sentences of={on(told, "firmness")} />
        </div>
        {found.ids.length > 0 && (
          <button type="button" class="small" disabled={unmarked.length === 0} onClick={markAll}>
            {action === "remove" ? "Remove" : "Relabel"} all
            {unmarked.length > 0 && unmarked.length < found.ids.length && " unmarked"}
          </button>
        )}
      </header>
      {record.method === "repair" && record.others && record.k > 0 && <OtherDecisionList others={record.others} />}
      {record.method !== "repair" && record.after && model.classes.length > 2 && (
        <Figures before={record.before} now={record.after} />
      )}
      <Warnings warnings={advice ? [advice, ...warnings] : warnings} />
      {tossUp && traits}
    </>
  );
}

/** `before` is the case's prediction. A repair has none, and its rows show only their doubt. */
function Legend({ before }: { before?: Prediction }) {
  const model = useModel();
  return (
    <details class="footnote how">
      <summary>How to read these</summary>
      {!model.costly && before && (
        <>
          <p>
            <mark>Highlights</mark> are what a row shares with the case.
          </p>
          {isRegression(model) ? (
            <>
              <p>
                <strong>Effect</strong> is how far the prediction moves when only that row is removed. Together, rows
                can move it further than their effects add up to.
              </p>
              <p>
                <strong>Predicted</strong> is what a model trained on all the other rows expects this one’s label to be.
                A label far from that is unusual, though it may still be right.
              </p>
            </>
          ) : (
            <>
              <p>
                <strong>Effect</strong> is how many points the {figureName(model, before)} moves when only that row is
                changed: from 90% to 88% is 2 points. Together, rows can move it much further than their points add up
                to. They are listed by a quick estimate, so the points can be slightly out of order.
              </p>
              <p>
                <strong>Label fit</strong> is the probability that a model trained on all the other rows gives to this
                one’s label. A row with a low fit is flagged as unusual. It may still be labelled rightly.
              </p>
            </>
          )}
        </>
      )}
      {!isRegression(model) && (
        <p>
          <strong>Doubt</strong> is the chance that a row’s label is wrong, going by models that never saw the row.
          Above 50%, the row is flagged as doubtful. It starts from one wrong label in twenty, so it is a guide to what
          to read first, and no verdict.
        </p>
      )}
      <p>
        <strong>Protect</strong> a row that you find sound, to keep it out of the next search.
      </p>
    </details>
  );
}
