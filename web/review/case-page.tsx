import { useEffect, useRef, useState } from "preact/hooks";
import type { FlipRecord } from "../../src/record/record.js";
import type { CaseInfo } from "../../src/server/protocol.js";
import type { CaseQuery, SearchQuestion } from "../../src/server/requests.js";
import { Content, Label } from "../common/content.js";
import { Failure, Waiting, Warnings } from "../common/states.js";
import { useAnswer } from "../lib/api.js";
import { figureName, figureShown, isCostly, useModel } from "../lib/model.js";
import { loadReview, reviewKey, useReview } from "../lib/reviews.js";
import type { Route } from "../lib/route.js";
import { FoundSet } from "./found-set.js";
import { Gauge } from "./gauge.js";
import { ReportButton } from "./report-button.js";
import { OtherRows } from "./row-list.js";
import { SearchAgain } from "./search-again.js";
import { Searching } from "./searching.js";

export function CasePage({ route, onSearched }: { route: Route; onSearched(): void }) {
  const { hash } = useModel();
  const [query] = useState(() =>
    route.kind === "test" ? { test: route.name } : loadReview(reviewKey(hash, route.name))?.query,
  );
  const info = useAnswer<CaseInfo>(query && { path: "predict", body: { query } });
  if (!query) return <Failure answer={{ error: "This browser has no such review for this model." }} />;
  if (!info.value) return info.error ? <Failure answer={info} /> : <Waiting>Opening the case…</Waiting>;
  if (route.kind === "review" && info.value.fingerprint !== route.name) {
    return <Failure answer={{ error: "This review is of a row in another test file. Serve that file to open it." }} />;
  }
  return <CaseReview query={query} info={info.value} onSearched={onSearched} />;
}

function CaseReview({ query, info, onSearched }: { query: CaseQuery; info: CaseInfo; onSearched(): void }) {
  const costly = isCostly(useModel());
  const work = useReview(query, info);
  const [stopped, setStopped] = useState(false);
  const body = { query, ...work.review.search };
  // A costly search that is stopped still answers, with its best set.
  const found = useAnswer<FlipRecord>(stopped && !costly ? undefined : { path: "explain", body });
  const waiting = !found.value && !found.error;
  useEffect(() => {
    if (costly && found.value) onSearched();
  }, [found.value]);
  const top = useRef<HTMLElement>(null);
  const searchAgain = (search: SearchQuestion) => {
    work.update({ search });
    setStopped(false);
    found.retry();
    top.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  return (
    <>
      <Decision info={info} isTest={"test" in query} />
      <Gauge work={work} before={info.before}>
        <ReportButton work={work} found={found.value} />
      </Gauge>
      {work.unsaved && <Warnings warnings={["This browser would not save your work, so a reload will lose it."]} />}
      <section class="found" ref={top} tabIndex={-1} aria-label="The examples that the decision rests on">
        {costly && stopped && found.value && (
          <div class="card actions spread">
            <p>You stopped the search. If it goes on, the retrainings already done are used again.</p>
            <button type="button" onClick={() => searchAgain(work.review.search)}>
              Go on
            </button>
          </div>
        )}
        {found.value && <FoundSet record={found.value} work={work} known={info.warnings} onSearch={searchAgain} />}
        <Failure answer={found} />
        {waiting && costly && (
          <Searching key={JSON.stringify(body)} body={body} work={work} onStop={() => setStopped(true)} />
        )}
        {waiting && !costly && (
          <div class="card actions spread">
            {stopped ? <p>The search was stopped.</p> : <Waiting>Looking for the examples that it rests on…</Waiting>}
            <button type="button" onClick={() => setStopped(!stopped)}>
              {stopped ? "Start again" : "Stop"}
            </button>
          </div>
        )}
      </section>
      <SearchAgain work={work} onSearch={searchAgain} />
      {(!waiting || (stopped && !costly)) && <OtherRows work={work} shownAbove={found.value?.ids ?? []} />}
      <p class="footnote">
        Nearly every decision can be flipped by changing enough examples, so a set alone does not show a mistake. What
        counts is whether its examples deserve to be there. Nothing you do here changes the model or its data.
      </p>
    </>
  );
}

function Decision({ info: { query, before, warnings, deployed }, isTest }: { info: CaseInfo; isTest: boolean }) {
  const model = useModel();
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus({ preventScroll: true }), []);
  return (
    <section class="decision">
      <h1 ref={heading} tabIndex={-1}>
        {isTest ? `Test case ${query.id}` : "Your case"}
      </h1>
      <Content text={query.text} values={query.values} />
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
