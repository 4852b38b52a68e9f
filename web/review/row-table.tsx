import { type ComponentChildren, Fragment } from "preact";
import { useState } from "preact/hooks";
import { doubtText, isDoubtful } from "../../src/base/wording.js";
import { unusualUnder } from "../../src/record/classes.js";
import type { Prediction } from "../../src/record/record.js";
import { amount, percent, points, signedAmount } from "../../src/telling/figures.js";
import { cellText, highlight, Label } from "../common/content.js";
import { type MarkChange, reasonOf } from "../lib/marks.js";
import { otherLabels, useModel } from "../lib/model.js";
import { ChoiceSelect, rowBeingWritten } from "./choices.js";
import { type RowView, sharedBy } from "./row-card.js";

interface Column {
  /** Apart from the title, since a training column may be called "Label". */
  key: string;
  title: string;
  /** Needs a retraining a row. */
  measured?: boolean;
  value(view: RowView): string | number | boolean | null | undefined;
  cell?(view: RowView): ComponentChildren;
}

export interface Order {
  column: Column;
  descending: boolean;
}

const collator = new Intl.Collator("en", { numeric: true });

/** Numbers by their size, even where a file's cells are text. Rows without a value come last either way. */
export function sortedRows(views: readonly RowView[], order: Order | undefined): readonly RowView[] {
  if (!order) return views;
  const keyed = views.map((view) => ({ view, text: String(order.column.value(view) ?? "").trim() }));
  const numeric = keyed.every(({ text }) => !Number.isNaN(Number(text)));
  const compare = (a: string, b: string) => (numeric ? Number(a) - Number(b) : collator.compare(a, b));
  const direction = order.descending ? -1 : 1;
  return keyed
    .sort((a, b) => Number(!a.text) - Number(!b.text) || direction * compare(a.text, b.text))
    .map(({ view }) => view);
}

const ID: Column = { key: "id", title: "Row", value: ({ row }) => row.id };
const MARK: Column = { key: "mark", title: "Your mark", value: ({ mark }) => mark?.choice };
const DOUBT: Column = {
  key: "doubt",
  title: "Doubt",
  value: ({ doubt }) => doubt,
  cell: ({ doubt }) =>
    doubt === undefined ? (
      "…"
    ) : (
      <>
        {isDoubtful(doubt) && <span class="flag">doubtful</span>} {doubtText(doubt)}
      </>
    ),
};
const TEXT: Column = {
  key: "text",
  title: "Text",
  value: ({ row }) => row.text,
  cell: (view) => highlight(view.row.text?.slice(0, 300) ?? "", sharedBy(view)),
};
const PREDICTED: Column = {
  key: "fit",
  title: "Predicted",
  measured: true,
  value: ({ evidence }) => evidence?.predicted,
  cell: ({ evidence }) => (evidence?.predicted !== undefined ? amount(evidence.predicted) : evidence ? "–" : "…"),
};
const evidenceColumns = (before: Prediction): Column[] => [
  {
    key: "effect",
    title: "Effect",
    measured: true,
    value: ({ evidence }) => evidence?.effect,
    cell: ({ evidence }) =>
      typeof evidence?.effect === "number"
        ? (before.value === undefined ? points : signedAmount)(evidence.effect)
        : evidence
          ? "–"
          : "…",
  },
  before.value !== undefined
    ? PREDICTED
    : {
        key: "fit",
        title: "Label fit",
        measured: true,
        value: ({ evidence }) => evidence?.leaveOneOut,
        cell: ({ evidence }) => {
          const fit = evidence?.leaveOneOut;
          if (typeof fit !== "number") return evidence ? "–" : "…";
          return (
            <>
              {fit < unusualUnder(before) && <span class="flag mild">unusual</span>} {percent(fit)}
            </>
          );
        },
      },
];

/** Its title names the column, so that a label such as 1 need not. */
const labelColumn = (title: string): Column => ({
  key: "label",
  title,
  value: ({ row }) => row.label,
  cell: ({ row }) => <Label name={row.label} bare />,
});

function cellColumn(name: string): Column {
  const value = ({ row }: RowView) => row.values?.[name] ?? null;
  const cell = (view: RowView) =>
    view.evidence?.shared?.includes(name) ? <mark>{cellText(value(view))}</mark> : cellText(value(view));
  return { key: `cell ${name}`, title: name, value, cell };
}

interface RowTableProps {
  views: readonly RowView[];
  /** The case's prediction with no change, where the rows have evidence. */
  before?: Prediction;
  doubted: boolean;
  /** Columns of the training table that come before its others. */
  leading: readonly string[];
  order?: Order;
  onOrder(order: Order | undefined): void;
  marker(id: string): (change: Omit<MarkChange, "id">) => void;
  card(view: RowView): ComponentChildren;
}

/** One line a row, with every column. A row's id opens its card. */
export function RowTable({ views, before, doubted, leading, order, onOrder, marker, card }: RowTableProps) {
  const model = useModel();
  const [opened, setOpened] = useState(rowBeingWritten);
  if (views.length === 0) return null;
  const { text, values = {} } = views[0].row;
  const names = Object.keys(values);
  const columns = [
    labelColumn(model.labelColumn),
    ...(text === undefined ? [] : [TEXT]),
    ...names.filter((name) => leading.includes(name)).map(cellColumn),
    ...(doubted ? [DOUBT] : []),
    ...(before ? evidenceColumns(before) : []),
    ...names.filter((name) => !leading.includes(name)).map(cellColumn),
  ];
  const head = (column: Column) => {
    const own = order?.column.key === column.key ? order : undefined;
    return (
      <th
        key={column.key}
        scope="col"
        data-column={column.key}
        aria-sort={own && (own.descending ? "descending" : "ascending")}
      >
        <button
          type="button"
          onClick={() => onOrder(own?.descending ? undefined : { column, descending: Boolean(own) })}
        >
          {column.title}
        </button>
      </th>
    );
  };
  return (
    <div class="row-table">
      <table>
        <thead>
          <tr>{[ID, MARK, ...columns].map(head)}</tr>
        </thead>
        <tbody>
          {views.map((view) => {
            const { row, mark } = view;
            const isOpen = opened === row.id;
            const toggle = () => setOpened(isOpen ? undefined : row.id);
            return (
              <Fragment key={row.id}>
                <tr class="line" data-choice={mark?.choice}>
                  <th scope="row">
                    <button type="button" class="link" aria-expanded={isOpen} onClick={toggle}>
                      <bdi>{row.id}</bdi>
                    </button>
                  </th>
                  <td data-column="mark">
                    <ChoiceSelect
                      name={`Mark for row ${row.id}`}
                      labels={otherLabels(model, row.label)}
                      chosen={mark ?? { choice: null }}
                      mayLeave
                      onChoose={marker(row.id)}
                    />
                    {mark?.choice && (
                      <button type="button" class="link" title={reasonOf(mark)} onClick={toggle}>
                        {reasonOf(mark) ? "Reason" : "Why?"}
                      </button>
                    )}
                  </td>
                  {columns.map(({ key, title, cell }) => (
                    <td key={key} data-column={key} data-title={title}>
                      <bdi>{cell?.(view)}</bdi>
                    </td>
                  ))}
                </tr>
                {isOpen && (
                  <tr class="opened">
                    <td colSpan={columns.length + 2}>
                      <ol>{card(view)}</ol>
                    </td>
                  </tr>
                )}
              </Fragment>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
