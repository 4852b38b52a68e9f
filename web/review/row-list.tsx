import { useRef, useState } from "preact/hooks";
import * as z from "zod/mini";
import { counted } from "../../src/base/wording.js";
import type { Action, Trait } from "../../src/record/record.js";
import { number } from "../../src/telling/figures.js";
import { Failure, Waiting } from "../common/states.js";
import { type MarkChange, withMarks } from "../lib/marks.js";
import { isRegression, useModel } from "../lib/model.js";
import { type OpenReview, queryOf } from "../lib/open-review.js";
import { type NewLabels, useContents, useDoubts, useEvidence } from "../lib/rows.js";
import { keptView } from "../lib/storage.js";
import { rowBeingWritten } from "./choices.js";
import { MarkTogether } from "./mark-together.js";
import { RowCard, type RowView } from "./row-card.js";
import { type Order, RowTable, sortedRows } from "./row-table.js";

const PAGE_SIZES = { Cards: 8, Table: 40 };
const LAYOUT = z.enum(["Cards", "Table"]);
/** A table has no room on a phone, so it is shown there only when asked for. */
const NARROW = "(width < 44rem)";
/** Bars are drawn against the largest effect in view, but a negligible one must not fill its bar. */
const LEAST_FULL_BAR = 0.01;

interface RowListProps {
  ids: readonly string[];
  work: OpenReview;
  /** The change whose effect is shown. */
  action?: Action;
  newLabels?: NewLabels;
  /** By id, from a search that measured them. Only a costly judge is not asked for its own. */
  doubts?: ReadonlyMap<string, number>;
  /** What the rows share, which the table shows first. */
  traits?: readonly Trait[];
  /** Offers to mark them together from the start. */
  together?: boolean;
  onSearchWithout?: () => void;
}

/** Contents come at once; evidence follows, as it costs a retraining a row. A costly judge is asked for none. */
export function RowList(props: RowListProps) {
  const { ids, work, action = "remove", newLabels, doubts, traits = [], together = false, onSearchWithout } = props;
  const model = useModel();
  const { costly, classes } = model;
  const measuresDoubt = !costly && !isRegression(model);
  // An effect is on one case. Of more than two labels, a relabelled row's depends on its new one.
  const isAimed = action === "remove" || classes.length === 2 || newLabels !== undefined;
  const info = costly || !isAimed ? undefined : work.info;
  const [chosenLayout, setLayout] = useState(() => keptView.read("rows", LAYOUT));
  const [firstLayout] = useState<keyof typeof PAGE_SIZES>(
    ids.length > PAGE_SIZES.Cards && !matchMedia(NARROW).matches ? "Table" : "Cards",
  );
  const layout = chosenLayout ?? firstLayout;
  const [pages, setPages] = useState(1);
  const [order, setOrder] = useState<Order>();
  const [marking, setMarking] = useState(together);
  const limit = pages * PAGE_SIZES[layout];
  // A row that was being written on stays in view, wherever a search's end puts it.
  const written = useRef<string | undefined>(undefined);
  written.current = rowBeingWritten() ?? written.current;
  const inView = (id: string, at: number) => at < limit || id === written.current;

  // Sorting needs every row. The evidence is then asked for those in view, unless it is what they are sorted by.
  const wanted = order ? ids : ids.filter(inView);
  const contents = useContents(wanted);
  const doubted = useDoubts(measuresDoubt ? wanted : []);
  const traitNames = traits.flatMap(({ kind, value }) => (kind === "word" ? value : []));
  const markOf = new Map(work.review.marks.map((mark) => [mark.id, mark]));
  const loaded = wanted.flatMap((id): RowView[] => {
    const row = contents.known.get(id);
    const { doubt = doubts?.get(id), likeliest } = doubted.known.get(id) ?? {};
    return row
      ? [{ row, traits: traitNames, doubt, likeliest, mark: markOf.get(id), newLabel: newLabels?.get(id) }]
      : [];
  });
  const measured = order?.column.measured
    ? loaded
    : sortedRows(loaded, order).filter(({ row }, at) => inView(row.id, at));
  const evidence = useEvidence(
    measured.map(({ row }) => row.id),
    info && queryOf(info),
    action,
    newLabels,
  );
  const withEvidence = measured.map(
    (view): RowView => ({
      ...view,
      evidence: evidence.known.get(view.row.id),
    }),
  );
  const views = sortedRows(withEvidence, order).filter(({ row }, at) => inView(row.id, at));
  const largest = Math.max(
    isRegression(model) ? Number.MIN_VALUE : LEAST_FULL_BAR,
    ...views.map(({ evidence }) => Math.abs(evidence?.effect ?? 0)),
  );

  const marker = (id: string) => (change: Omit<MarkChange, "id">) =>
    work.edit((review) => withMarks(review, [{ id, ...change }]), change.reason === undefined ? undefined : id);
  const card = (view: RowView) => (
    <RowCard
      key={view.row.id}
      {...view}
      measuring={info !== undefined && !evidence.answer.error}
      action={action}
      before={info?.before}
      largestEffect={largest}
      onSearchWithout={onSearchWithout}
      onMark={marker(view.row.id)}
    />
  );
  return (
    <>
      {ids.length > 1 && (
        <div class="actions spread">
          <button type="button" class="link" aria-expanded={marking} onClick={() => setMarking(!marking)}>
            Mark these {counted(ids.length, "row")} together, with one reason
          </button>
          <fieldset class="segments" aria-label="Show the rows as">
            {LAYOUT.options.map((name) => (
              <label key={name}>
                <input
                  type="radio"
                  checked={layout === name}
                  onChange={() => {
                    setLayout(name);
                    keptView.write("rows", name);
                  }}
                />
                {name}
              </label>
            ))}
          </fieldset>
        </div>
      )}
      {marking && ids.length > 1 && <MarkTogether ids={ids} work={work} />}
      {order?.column.measured && evidence.missing > 0 && !evidence.answer.error && (
        <Waiting>Retraining for {counted(evidence.missing, "more row")}, to sort them…</Waiting>
      )}
      {layout === "Cards" ? (
        <ol class="rows">{views.map(card)}</ol>
      ) : (
        <RowTable
          views={views}
          before={info?.before}
          doubted={measuresDoubt || doubts !== undefined}
          leading={traits.map(({ column }) => column)}
          order={order}
          onOrder={setOrder}
          marker={marker}
          card={card}
        />
      )}
      {contents.missing > 0 && !contents.answer.error && <Waiting>Loading the rows…</Waiting>}
      <Failure answer={[contents, evidence, doubted].find(({ answer }) => answer.error)?.answer ?? {}} />
      {ids.length > limit && (
        <button type="button" class="more" onClick={() => setPages(pages + 1)}>
          Show {Math.min(PAGE_SIZES[layout], ids.length - limit)} more
          <span class="muted">{number(ids.length - limit)} not shown</span>
        </button>
      )}
    </>
  );
}
