import { useEffect, useRef, useState } from "preact/hooks";
import type { CaseInfo } from "../../src/server/protocol.js";
import { CaseForm } from "../browse/new-case.js";
import { Content, Label } from "../common/content.js";
import { Failure, Waiting, Warnings } from "../common/states.js";
import { useAnswer } from "../lib/api.js";
import { figureName, figureShown, isCostly, useModel } from "../lib/model.js";
import { type OpenReview, useReview } from "../lib/open-review.js";
import { isTyped, nextQuestion, type Question, type Review } from "../lib/review.js";
import type { Route } from "../lib/route.js";
import { loadReview } from "../lib/storage.js";
import { FoundSet } from "./found-set.js";
import { Gauge } from "./gauge.js";
import { OtherRows } from "./other-rows.js";
import { ReportButton } from "./report-button.js";
import { Resampled, useResampling } from "./resampled.js";
import { ReviewTools } from "./review-tools.js";
import { SearchAgain } from "./search-again.js";
import { Searching } from "./searching.js";
import { useSearch } from "./use-search.js";

export function CasePage({ route, onSearched }: { route: Route; onSearched(): void }) {
  const { hash } = useModel();
  const [query] = useState(() => {
    if (route.kind === "test") return { test: route.name };
    const review = loadReview({ model: hash, key: route.name });
    return review && { case: review.case };
  });
  const info = useAnswer<CaseInfo>(query && { path: "predict", body: { query } });
  if (!query) return <Failure answer={{ error: "This browser has no such review for this model." }} />;
  if (!info.value) return info.error ? <Failure answer={info} /> : <Waiting>Opening the case…</Waiting>;
  return <CaseReview info={info.value} onSearched={onSearched} />;
}

function CaseReview({ info, onSearched }: { info: CaseInfo; onSearched(): void }) {
  const costly = isCostly(useModel());
  const work = useReview(info);
  const search = useSearch(work, () => costly && onSearched());
  const resampling = useResampling(work);
  const { running } = search;
  const { found, stopped } = (!running && work.review.result) || {};
  const top = useRef<HTMLElement>(null);
  const start = (question: Question) => {
    search.start(question);
    top.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  const searchAgain = () => start(nextQuestion(work.review));
  const aimAt = (target?: string) => {
    const aimed = (review: Review): Review => ({ ...review, limits: { ...review.limits, target } });
    work.edit(aimed);
    search.start(nextQuestion(aimed(work.review)));
  };
  return (
    <>
      <Decision work={work} />
      <Gauge work={work}>
        <ReportButton work={work} resamples={resampling.answer.value?.resampled?.models} />
      </Gauge>
      <ReviewTools work={work} onAim={aimAt} />
      {work.unsaved && (
        <Warnings warnings={["This browser would not keep your work. Press “Save review” before you leave."]} />
      )}
      <section class="found" ref={top} tabIndex={-1} aria-label="The rows that the decision rests on">
        <Failure answer={search.failure} />
        {running && <Searching key={JSON.stringify(running)} body={running} work={work} onStop={search.stop} />}
        {stopped && (
          <div class="card actions spread">
            <p>You stopped the search. {costly && "If it goes on, the retrainings already done are used again."}</p>
            <button type="button" onClick={() => start(work.review.search)}>
              Go on
            </button>
          </div>
        )}
        {found && (
          <FoundSet record={found} work={work} onSearch={searchAgain}>
            <Resampled resampling={resampling} k={found.doubts ? null : found.k} />
          </FoundSet>
        )}
      </section>
      <SearchAgain work={work} onSearch={searchAgain} />
      {!running && <OtherRows work={work} />}
      <p class="footnote">
        Nearly every decision can be flipped by changing enough rows, so a set alone does not show a mistake. What
        counts is whether its rows deserve to be there. Nothing you do here changes the model or its data.
      </p>
    </>
  );
}

function Decision({ work: { info, review } }: { work: OpenReview }) {
  const { query, before, warnings, deployed, isTest } = info;
  const [editing, setEditing] = useState(false);
  const model = useModel();
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus({ preventScroll: true }), []);
  return (
    <section class="decision">
      <h1 ref={heading} tabIndex={-1}>
        {isTest ? `Test case ${query.id}` : isTyped(query) ? "Your case" : `Case ${query.id}, from another test file`}
      </h1>
      {editing ? (
        <CaseForm from={review} onDone={() => setEditing(false)} />
      ) : (
        <Content text={query.text} values={query.values} />
      )}
      {isTyped(query) && !editing && model.input.kind !== "matrix" && (
        <button type="button" class="link" onClick={() => setEditing(true)}>
          Edit the case
        </button>
      )}
      <p class="verdict">
        The model says <Label name={before.label} />, and puts the {figureName(model, before)} at{" "}
        <strong>{figureShown(model, before)}</strong>. {query.label === before.label && "The test file agrees."}
        {query.label !== undefined && query.label !== before.label && (
          <>
            That is wrong: the test file says <Label name={query.label} />.
          </>
        )}
      </p>
      {deployed && !deployed.agrees && (
        <Warnings warnings={[`The model in production says “${deployed.label}”. This page is about its copy.`]} />
      )}
      <Warnings warnings={warnings} />
    </section>
  );
}
