import { useState } from "preact/hooks";
import * as z from "zod/mini";
import type { CasesInfo, PredictionPage } from "../../src/server/protocol.js";
import { number } from "../../src/telling/figures.js";
import { Failure } from "../common/states.js";
import { ask, messageOf, servedBy } from "../lib/api.js";
import { useModel } from "../lib/model.js";
import { aboutCases, newReview } from "../lib/review.js";
import { linkTo } from "../lib/route.js";
import { keptView, loadReview, saveReview } from "../lib/storage.js";

/** The most that "Tick all" takes. A repair's time grows with its cases, and a shared cause shows in far fewer. */
const MOST_PICKED = 100;

/** The ids of the wrong decisions that are picked to be repaired together. They outlast a reload, but not the test file. */
export function usePicks(): [string[], (ids: string[]) => void] {
  const entry = `picks:${servedBy()}`;
  const [picks, setPicks] = useState(() => keptView.read(entry, z.array(z.string())) ?? []);
  return [
    picks,
    (ids) => {
      setPicks(ids);
      keptView.write(entry, ids);
    },
  ];
}

interface PickBarProps {
  picks: readonly string[];
  onPick(ids: string[]): void;
  /** The list's order and search. */
  view: { sort: string; search: string };
}

export function PickBar({ picks, onPick, view: { sort, search } }: PickBarProps) {
  const { hash } = useModel();
  const [outcome, setOutcome] = useState<{ error?: string; note?: string }>({});
  const attempt = (act: () => Promise<string | undefined>) => () =>
    act().then(
      (note) => setOutcome({ note }),
      (error: unknown) => setOutcome({ error: messageOf(error) }),
    );
  const pickAll = attempt(async () => {
    const asked = new URLSearchParams({ sort, search, wrong: "true", limit: `${MOST_PICKED}` });
    const { predictions, matching } = await ask<PredictionPage>({ path: `predictions?${asked}` });
    onPick(predictions.map(({ id }) => id));
    if (matching === 0) return "None of the decisions listed is wrong.";
    return matching > MOST_PICKED ? `These are the first ${MOST_PICKED} of ${number(matching)}.` : undefined;
  });
  const repair = attempt(async () => {
    const info = await ask<CasesInfo>({ path: "cases", body: { cases: picks.map((test) => ({ test })) } });
    const fresh = newReview(hash, aboutCases(info));
    saveReview(loadReview(fresh) ?? fresh);
    location.hash = linkTo("review", fresh.key);
    return undefined;
  });
  return (
    <div class="picks">
      <div class="actions spread">
        <button type="button" class="small primary" disabled={picks.length === 0} onClick={repair}>
          {picks.length === 0 ? "Tick wrong ones to repair" : `Repair ${number(picks.length)} together`}
        </button>
        <button
          type="button"
          class="link"
          onClick={picks.length === 0 ? pickAll : attempt(async () => void onPick([]))}
        >
          {picks.length === 0 ? "Tick all" : "Untick all"}
        </button>
      </div>
      {outcome.note && <p class="footnote">{outcome.note}</p>}
      <Failure answer={outcome} />
    </div>
  );
}
