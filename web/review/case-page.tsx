import { useEffect, useRef, useState } from "preact/hooks";
import type { FlipRecord } from "../../src/record/record.js";
import type { CaseInfo } from "../../src/server/protocol.js";
import type { CaseQuery, SearchQuestion } from "../../src/server/requests.js";
import { Content, Label } from "../common/content.js";
import { Failure, Waiting, Warnings } from "../common/states.js";
import { useAnswer } from "../lib/api.js";
import { useModel } from "../lib/model.js";
import { loadReview, reviewKey, useReview } from "../lib/reviews.js";
import type { Route } from "../lib/route.js";
import { percent } from "../lib/words.js";
import { FoundSet } from "./found-set.js";
import { Gauge } from "./gauge.js";
import { ReportButton } from "./report-button.js";
import { OtherRows } from "./row-list.js";
import { SearchAgain } from "./search-again.js";

export function CasePage({ route }: { route: Route }) {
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
  return <CaseReview query={query} info={info.value} />;
}

function CaseReview({ query, info }: { query: CaseQuery; info: CaseInfo }) {
  const work = useReview(query, info);
  const [stopped, setStopped] = useState(false);
  const found = useAnswer<FlipRecord>(
    stopped ? undefined : { path: "explain", body: { query, ...work.review.search } },
  );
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
        {found.value && <FoundSet record={found.value} work={work} known={info.warnings} onSearch={searchAgain} />}
        <Failure answer={found} />
        {!found.value && !found.error && (
          <div class="card actions spread">
            {stopped ? <p>The search was stopped.</p> : <Waiting>Looking for the examples that it rests on…</Waiting>}
            <button type="button" onClick={() => setStopped(!stopped)}>
              {stopped ? "Start again" : "Stop"}
            </button>
          </div>
        )}
      </section>
      <SearchAgain work={work} onSearch={searchAgain} />
      {(found.value || found.error || stopped) && <OtherRows work={work} shownAbove={found.value?.ids ?? []} />}
      <p class="footnote">
        Nearly every decision can be flipped by changing enough examples, so a set alone does not show a mistake. What
        counts is whether its examples deserve to be there. Nothing you do here changes the model or its data.
      </p>
    </>
  );
}

function Decision({ info: { query, before, warnings, deployed }, isTest }: { info: CaseInfo; isTest: boolean }) {
  const { classes, threshold } = useModel();
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus({ preventScroll: true }), []);
  return (
    <section class="decision">
      <h1 ref={heading} tabIndex={-1}>
        {isTest ? `Test case ${query.id}` : "Your case"}
      </h1>
      <Content text={query.text} values={query.values} />
      <p class="verdict">
        The model says <Label name={before.label} />, and puts the chance of “{classes[1]}” at{" "}
        <strong>{percent(before.probability, threshold)}</strong>.{" "}
        {query.label === before.label && "The test file agrees."}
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
