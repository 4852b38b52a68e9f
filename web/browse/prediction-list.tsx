import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import * as z from "zod/mini";
import type { AuditState, PredictionPage, TestPrediction } from "../../src/server/protocol.js";
import type { PredictionsRequest } from "../../src/server/requests.js";
import { amount, number, percent, score } from "../../src/telling/figures.js";
import { labelName, quotedLabel } from "../../src/telling/labels.js";
import { Label } from "../common/content.js";
import { Failure, Waiting } from "../common/states.js";
import { type Audit, useAnswer } from "../lib/api.js";
import { firmnessOf, hasOneChance, isRegression, useModel } from "../lib/model.js";
import { linkTo } from "../lib/route.js";
import { keptView } from "../lib/storage.js";
import { exactPercent } from "../lib/words.js";
import { PickBar, usePicks } from "./picks.js";

const PAGE_SIZE = 30;
const SORTS: Record<PredictionsRequest["sort"], string> = {
  fragile: "Most fragile first",
  firm: "Firmest first",
  confident: "Most confident first",
  file: "In file order",
};

const VIEW = z.object({ sort: z.string(), search: z.string(), wrong: z.boolean() });

/** From its head. Left to itself, a browser brings the middle of a tall element into view. */
export function showList(): void {
  const aside = document.querySelector("aside");
  aside?.focus({ preventScroll: true });
  if (aside && getComputedStyle(aside).position !== "sticky") aside.scrollIntoView();
}

interface ListProps {
  audit: Audit;
  selected?: string;
  children?: ComponentChildren;
}

export function PredictionList({ audit, selected, children }: ListProps) {
  const model = useModel();
  const [chosen, setView] = useState(() => ({
    ...(keptView.read("list", VIEW) ?? { sort: "fragile", search: "", wrong: false }),
    offset: 0,
  }));
  const view = { ...chosen, wrong: chosen.wrong && (!audit.state || Boolean(audit.state.wrong)) };
  const [picks, setPicks] = usePicks();
  const togglePick = (id: string) =>
    setPicks(picks.includes(id) ? picks.filter((other) => other !== id) : [...picks, id]);
  const list = useRef<HTMLOListElement>(null);
  const asked = new URLSearchParams(Object.entries({ ...view, limit: PAGE_SIZE }).map(([key, to]) => [key, `${to}`]));
  const page = useAnswer<PredictionPage>(
    { path: `predictions?${asked}` },
    { delay: view.search ? 120 : 0, version: audit.state?.done },
  );
  const show = (change: Partial<typeof view>) => {
    const next = { ...view, offset: 0, ...change };
    setView(next);
    keptView.write("list", next);
    list.current?.scrollTo(0, 0);
  };
  return (
    <>
      <div class="list-head">
        <h2>
          Test decisions <span class="muted">{number(model.testRows)}</span>
        </h2>
        {model.costly ? (
          <p class="footnote">A decision is searched when you open it.</p>
        ) : (
          audit.state && <AuditProgress state={audit.state} />
        )}
        {hasOneChance(model) && model.threshold !== 0.5 && (
          <p class="footnote">
            The model says {quotedLabel(model, model.classes[1])} when its probability is above{" "}
            {exactPercent(model.threshold)}, so a decision can be under 50% likely.
          </p>
        )}
        <div class="filters">
          <input
            type="search"
            aria-label="Search the decisions"
            placeholder="Search"
            title="Words, a label, or # and an id"
            maxLength={200}
            value={view.search}
            onInput={(event) => show({ search: event.currentTarget.value })}
          />
          <select aria-label="Order" value={view.sort} onChange={(event) => show({ sort: event.currentTarget.value })}>
            {Object.entries(SORTS).map(([sort, words]) => (
              <option key={sort} value={sort}>
                {words}
              </option>
            ))}
          </select>
        </div>
        {audit.state && Boolean(audit.state.wrong) && (
          <label class="check">
            <input type="checkbox" checked={view.wrong} onChange={() => show({ wrong: !view.wrong })} />
            Only the {number(audit.state.wrong ?? 0)} that the model got wrong
          </label>
        )}
        {Boolean(audit.state?.wrong) && !isRegression(model) && <PickBar picks={picks} onPick={setPicks} view={view} />}
        <Failure answer={audit.error ? audit : page} />
        {!page.latest && !page.error && <Waiting>Loading the decisions…</Waiting>}
        {page.latest?.matching === 0 && <p class="empty">No decision matches. Try other words.</p>}
      </div>
      <ol class="predictions" ref={list} onKeyDown={moveByArrows} onClick={ignoreSecondClick}>
        {page.latest?.predictions.map((prediction) => (
          <Item
            key={prediction.id}
            prediction={prediction}
            selected={prediction.id === selected}
            picked={picks.includes(prediction.id)}
            onPick={() => togglePick(prediction.id)}
          />
        ))}
      </ol>
      <Pager
        offset={view.offset}
        total={page.latest?.matching ?? 0}
        onMove={(offset) => {
          show({ offset });
          if ((list.current?.getBoundingClientRect().top ?? 0) < 0) showList();
        }}
      />
      {children}
    </>
  );
}

/** The audit may reorder the list between the two clicks of a double click. */
function ignoreSecondClick(event: MouseEvent) {
  if (event.detail > 1) event.preventDefault();
}

function moveByArrows(event: KeyboardEvent) {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  const item = document.activeElement?.closest("li");
  (event.key === "ArrowDown" ? item?.nextElementSibling : item?.previousElementSibling)?.querySelector("a")?.focus();
  event.preventDefault();
}

function AuditProgress({ state: { done, total, error } }: { state: AuditState }) {
  if (error) return <Failure answer={{ error: `Measuring stopped after ${number(done)} decisions. ${error}` }} />;
  if (done === total) return null;
  return (
    <label class="progress">
      Measuring how fragile each is: {number(done)} of {number(total)}
      <progress max={total} value={done} />
    </label>
  );
}

interface ItemProps {
  prediction: TestPrediction;
  selected: boolean;
  picked: boolean;
  onPick(): void;
}

function Item({ prediction, selected, picked, onPick }: ItemProps) {
  const model = useModel();
  const { id, preview, before, label, status, k, tossUp } = prediction;
  const firmness = firmnessOf(model, before);
  const isWrong = label !== null && label !== before.label;
  const pending = model.costly ? "" : "waiting";
  const noFlip = status === "pending" ? pending : status === "unstable" ? "unstable" : "no set";
  return (
    <li>
      {isWrong && !isRegression(model) && (
        <label class="pick">
          <input type="checkbox" aria-label={`Repair #${id}`} checked={picked} onChange={onPick} />
        </label>
      )}
      <a href={linkTo("test", id)} aria-current={selected}>
        <span class="preview" dir="auto">
          {preview}
        </span>
        <span class="facts">
          <Label name={before.label} />{" "}
          {before.value !== undefined
            ? `at ${amount(before.value, model.threshold)}`
            : model.gives === "scores"
              ? `leads by ${score(firmness)}`
              : `${percent(firmness, hasOneChance(model) ? 0.5 : undefined)} likely`}
          {isWrong && <span class="flag">wrong: should be {labelName(model, label)}</span>}
          <bdi>#{id}</bdi>
        </span>
        <span class="size">
          {k !== null && !tossUp && <strong>{number(k)}</strong>}
          {tossUp ? "toss-up" : k !== null ? "to flip" : noFlip}
        </span>
      </a>
    </li>
  );
}

function Pager({ offset, total, onMove }: { offset: number; total: number; onMove(offset: number): void }) {
  if (total <= PAGE_SIZE) return null;
  const end = Math.min(offset + PAGE_SIZE, total);
  return (
    <nav class="pager" aria-label="Pages of decisions">
      <button type="button" class="small" disabled={offset === 0} onClick={() => onMove(offset - PAGE_SIZE)}>
        Previous
      </button>
      {number(offset + 1)}–{number(end)} of {number(total)}
      <button type="button" class="small" disabled={end === total} onClick={() => onMove(end)}>
        Next
      </button>
    </nav>
  );
}
