import { useEffect, useRef, useState } from "preact/hooks";
import { rightDecision, SIDES } from "../../src/record/classes.js";
import { isTossUp } from "../../src/record/controls.js";
import type { CaseInfo } from "../../src/server/protocol.js";
import { figureFor } from "../../src/telling/figures.js";
import { fullLabelName, quotedLabel } from "../../src/telling/labels.js";
import { CaseForm } from "../browse/new-case.js";
import { Content, Label } from "../common/content.js";
import { Failure, Waiting, Warnings } from "../common/states.js";
import { useAnswer } from "../lib/api.js";
import { figureName, isRegression, ModelContext, otherLabels, useModel } from "../lib/model.js";
import { type OpenReview, queryOf, useReview } from "../lib/open-review.js";
import { aboutCase, isTyped, type Review } from "../lib/review.js";
import type { Route } from "../lib/route.js";
import { nextQuestion, shownQuestion, shownResult } from "../lib/search-state.js";
import { loadReview } from "../lib/storage.js";
import { CaseGauge } from "./gauge.js";
import { PassMark } from "./pass-mark.js";
import { RepairPage } from "./repair-page.js";
import { ReportButton } from "./report-button.js";
import { Resampled, useResampling } from "./resampled.js";
import { ReviewTools } from "./review-tools.js";
import { SearchResult } from "./search-result.js";
import { type Search, useSearch } from "./use-search.js";

export function ReviewPage({ route, onSearched }: { route: Route; onSearched(): void }) {
  const { hash } = useModel();
  const [saved] = useState(() => (route.kind === "review" ? loadReview({ model: hash, key: route.name }) : undefined));
  const query = route.kind === "test" ? { test: route.name } : saved && { case: saved.case };
  const info = useAnswer<CaseInfo>(query && !saved?.cases ? { path: "predict", body: { query } } : undefined);
  if (saved?.cases) return <RepairPage saved={saved} cases={saved.cases} />;
  if (!query) return <Failure answer={{ error: "This browser has no such review for this model." }} />;
  if (!info.value) return info.error ? <Failure answer={info} /> : <Waiting>Opening the case…</Waiting>;
  return <CaseReview info={info.value} onSearched={onSearched} />;
}

/** A regression's case is decided, and all its labels named, by the value that its search has to pass. */
function CaseReview({ info, onSearched }: { info: CaseInfo; onSearched(): void }) {
  const model = useModel();
  const work = useReview(aboutCase(info), info);
  const { to } = shownQuestion(work.review);
  const { value } = info.before;
  const isMoved = to !== undefined && value !== undefined;
  const asked = isMoved ? { ...info, before: { value, label: SIDES[Number(value > to)] } } : info;
  return (
    <ModelContext.Provider value={isMoved ? { ...model, threshold: to, passMark: to } : model}>
      <OpenCase work={{ ...work, info: asked }} info={asked} onSearched={onSearched} />
    </ModelContext.Provider>
  );
}

function OpenCase({ work, info, onSearched }: { work: OpenReview; info: CaseInfo; onSearched(): void }) {
  const model = useModel();
  const { costly, classes } = model;
  const { review } = work;
  const query = queryOf(info);
  const search = useSearch(
    work,
    (question) => ({ path: "explain", body: { query, ...question } }),
    () => costly && onSearched(),
  );
  const resampling = useResampling(query, shownQuestion(review).to);
  const found = shownResult(review);
  return (
    <>
      <Decision info={info} review={review} />
      <CaseGauge work={work} info={info}>
        <ReportButton review={review} info={info} resamples={resampling.answer.value?.resampled?.models} />
      </CaseGauge>
      <ReviewTools work={work} fileStem={info.fileStem}>
        {classes.length > 2 && <TargetMenu review={review} decided={info.before.label} search={search} />}
        {isRegression(model) && <PassMark review={review} search={search} />}
      </ReviewTools>
      <SearchResult work={work} search={search}>
        <Resampled resampling={resampling} k={found?.status === "flipped" && !found.doubts ? found.k : null} />
      </SearchResult>
      <p class="footnote">
        Nearly every decision can be flipped by changing enough rows, so a set alone does not show a mistake. What
        counts is whether its rows deserve to be there. Nothing you do here changes the model or its data.
      </p>
    </>
  );
}

/** It has no state of its own: it names the target of the search that is shown. */
function TargetMenu({ review, decided, search }: { review: Review; decided: string; search: Search }) {
  const model = useModel();
  const targets = [undefined, ...otherLabels(model, decided)];
  return (
    <label class="check target">
      Flip it to
      <select
        value={targets.indexOf(shownQuestion(review).target)}
        onChange={(event) =>
          search.start({ ...nextQuestion(review), target: targets[event.currentTarget.selectedIndex] })
        }
      >
        {targets.map((label, at) => (
          <option key={label} value={at}>
            {label === undefined ? "any other label" : fullLabelName(model, label)}
          </option>
        ))}
      </select>
    </label>
  );
}

function Decision({ info, review }: { info: CaseInfo; review: Review }) {
  const { query, before, warnings, deployed, isTest } = info;
  const [editing, setEditing] = useState(false);
  const model = useModel();
  const found = shownResult(review);
  const right = rightDecision(query.label, before, model.threshold);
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
        <strong>{figureFor(before, before.label, model.threshold)}</strong>.{" "}
        {right === before.label && `The test file agrees${isRegression(model) ? `, with ${query.label}` : ""}.`}
        {query.label !== undefined && right !== before.label && (
          <>
            That is wrong: the test file says <Label name={query.label} />.
          </>
        )}{" "}
        {found && isTossUp(found) && <span class="flag">toss-up</span>}
      </p>
      {deployed && !deployed.agrees && (
        <Warnings
          warnings={[
            `The model in production says ${quotedLabel(model, deployed.label)}. This page is about its copy.`,
          ]}
        />
      )}
      <Warnings warnings={warnings} />
    </section>
  );
}
