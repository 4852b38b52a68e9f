import { useEffect, useRef } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import type { RecordQuery } from "../../src/record/record.js";
import type { CasesInfo, Retrained } from "../../src/server/protocol.js";
import { number } from "../../src/telling/figures.js";
import { controlSentences, unstableClause } from "../../src/telling/firmness.js";
import { CASE_REMARKS } from "../../src/telling/repair.js";
import { Label } from "../common/content.js";
import { Failure, Sentences, Waiting } from "../common/states.js";
import { useAnswer } from "../lib/api.js";
import { changesIn } from "../lib/marks.js";
import { useModel } from "../lib/model.js";
import { type OpenReview, queryOf, useReview } from "../lib/open-review.js";
import { aboutCases, type Found, type Review } from "../lib/review.js";
import { linkTo } from "../lib/route.js";
import { shownResult } from "../lib/search-state.js";
import { Gauge } from "./gauge.js";
import { OtherDecisionList } from "./other-decisions.js";
import { ReviewTools } from "./review-tools.js";
import { SearchResult } from "./search-result.js";
import { useRetraining } from "./use-retraining.js";
import { useSearch } from "./use-search.js";

/** So many cases are listed without being asked for. */
const FEW_CASES = 4;

/** Several wrong decisions, and one set of training rows that corrects them all. */
export function RepairPage({ saved, cases }: { saved: Review; cases: readonly RecordQuery[] }) {
  const info = useAnswer<CasesInfo>({ path: "cases", body: { cases: cases.map((each) => ({ case: each })) } });
  if (!info.value) return info.error ? <Failure answer={info} /> : <Waiting>Opening the cases…</Waiting>;
  return <Repair info={info.value} savedKey={saved.key} />;
}

function Repair({ info, savedKey }: { info: CasesInfo; savedKey: string }) {
  // A test file that has since changed a label gives another key, but the marks are still this review's.
  const work = useReview({ ...aboutCases(info), key: savedKey });
  const cases = info.cases.map(queryOf);
  const search = useSearch(work, ({ action = "remove", prefer = "fewest", protect, only }) => ({
    path: "repair",
    body: { cases, action, prefer, protect, only },
  }));
  return (
    <>
      <Cases info={info} found={shownResult(work.review)} />
      <RepairGauge work={work} info={info} />
      <ReviewTools work={work} fileStem={`repair-${savedKey.slice(0, 6)}`} />
      <SearchResult work={work} search={search} />
      <p class="footnote">
        The set is only enough to correct these decisions. If its rows share something that should not be in the data,
        open all the rows that have it, and mark those. Nothing you do here changes the model or its data.
      </p>
    </>
  );
}

function Cases({ info: { cases }, found }: { info: CasesInfo; found?: Found }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus({ preventScroll: true }), []);
  const statuses = found?.method === "repair" ? found.cases.map(({ status }) => status) : [];
  return (
    <section class="hero">
      <h1 ref={heading} tabIndex={-1}>
        Repair {counted(cases.length, "decision")} together
      </h1>
      <details class="others picked" open={cases.length <= FEW_CASES}>
        <summary>The decisions that you picked</summary>
        <ul>
          {cases.map(({ query: { id, label }, before, preview, isTest }, at) => (
            <li key={id}>
              <a class="preview" dir="auto" href={isTest ? linkTo("test", id) : undefined}>
                {preview}
              </a>
              <span class="facts">
                <Label name={before.label} />{" "}
                {label !== undefined && label !== before.label && (
                  <>
                    should be <Label name={label} />
                  </>
                )}
                {statuses[at] && <span>with the set: {CASE_REMARKS[statuses[at]]}</span>}
              </span>
            </li>
          ))}
        </ul>
      </details>
    </section>
  );
}

function RepairGauge({ work, info }: { work: OpenReview; info: CasesInfo }) {
  const { classes } = useModel();
  const { remove, relabel } = changesIn(work.review.marks, classes);
  const changes = remove.length + relabel.length;
  const body = { cases: info.cases.map(queryOf), remove, relabel };
  const retraining = useRetraining<Retrained>(work, changes > 0 ? { path: "retrain", body } : undefined);
  const { cases = [], others, reruns } = retraining.value ?? {};
  const right = cases.filter(({ label, after }) => label === after.label).length;
  const isUnstable = reruns?.status === "unstable";
  const outcome = (
    <strong>
      With your {counted(changes, "change")}, the model gets {number(right)} of {counted(cases.length, "decision")}{" "}
      right
      {isUnstable && ` ${unstableClause(reruns)}`}.
    </strong>
  );
  return (
    <>
      <Gauge
        work={work}
        retraining={retraining}
        status={isUnstable ? "unstable" : undefined}
        outcome={outcome}
        others={others && <OtherDecisionList others={others} />}
      />
      {reruns && <Sentences of={controlSentences(reruns)} />}
    </>
  );
}
