import { useRef, useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import { LONGEST_LISTED } from "../../src/record/limits.js";
import type { CaseInfo } from "../../src/server/protocol.js";
import { Failure } from "../common/states.js";
import { messageOf, saveFile, send } from "../lib/api.js";
import { changesIn, marksAreSet, newLabelsIn, reasonOf } from "../lib/marks.js";
import { useModel } from "../lib/model.js";
import { queryOf } from "../lib/open-review.js";
import type { Review } from "../lib/review.js";
import { shownQuestion, shownResult } from "../lib/search-state.js";

type Subject = "changes" | "search";

const LISTS = [
  ["only", "rows searched among"],
  ["protect", "protected rows"],
] as const;

interface ReportButtonProps {
  review: Review;
  info: CaseInfo;
  /** How many resampled models the person has seen the count of. */
  resamples?: number;
}

/** Whatever a report is about, it holds every mark and reason. */
export function ReportButton({ review, info, resamples }: ReportButtonProps) {
  const model = useModel();
  const { costly } = model;
  const found = shownResult(review);
  const dialog = useRef<HTMLDialogElement>(null);
  const running = useRef<AbortController | undefined>(undefined);
  const [wanted, setWanted] = useState<Subject>();
  const [redact, setRedact] = useState(false);
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  const marks = changesIn(review.marks, model.classes);
  const changed = marks.remove.length + marks.relabel.length;
  // The search's record says more of its own set than a what-if of the same rows would.
  const usual = found && marksAreSet(review.marks, found) ? "search" : "changes";
  const subject = changed === 0 ? "search" : found ? (wanted ?? usual) : "changes";
  const chosen = review.marks.filter(({ choice }) => choice);
  const explained = chosen.filter((mark) => reasonOf(mark).trim());
  const unexplained = chosen.length - explained.length;
  const lists = subject === "search" ? review.search : { protect: marks.protect, only: undefined };

  async function download() {
    running.current = new AbortController();
    const { signal } = running.current;
    setState({ busy: true });
    try {
      const to = found && model.classes.length > 2 ? Object.fromEntries(newLabelsIn(found)) : undefined;
      const about =
        subject === "search"
          ? { search: review.search, found: found?.ids, to, marks, resamples }
          : { changes: { ...marks, target: shownQuestion(review).target, to: shownQuestion(review).to } };
      const reasons = Object.fromEntries(explained.map((mark) => [mark.id, reasonOf(mark)]));
      const response = await send(
        { path: "report", body: { query: queryOf(info), ...about, reasons, redact } },
        signal,
      );
      const [, name] = response.headers.get("content-disposition")?.split('"') ?? [];
      saveFile(await response.blob(), name);
      dialog.current?.close();
    } catch (error) {
      if (!signal.aborted) setState({ error: messageOf(error) });
    }
  }

  function cancel() {
    running.current?.abort();
    setState({});
  }

  const choice = (value: Subject, available: boolean) => ({
    name: "subject",
    checked: subject === value,
    disabled: !available,
    onChange: () => setWanted(value),
  });
  return (
    <>
      <button
        type="button"
        class="primary"
        disabled={changed === 0 && !found}
        onClick={() => dialog.current?.showModal()}
      >
        Report…
      </button>
      <dialog ref={dialog} aria-labelledby="report-title" onClose={cancel}>
        <h2 id="report-title">Download a report</h2>
        <p class="muted">
          One file that opens in any browser and prints well. An auditor can check it with <code>flipset verify</code>.
        </p>
        <fieldset class="options" aria-label="What the report is about">
          <label class="option">
            <input type="radio" {...choice("changes", changed > 0)} />
            <strong>My changes</strong>
            <span>
              {changed > 0
                ? `The ${counted(changed, "row")} that you removed or relabelled, your reasons, and the outcome.`
                : "Remove or relabel a row first."}
              {costly && changed > 0 && " If you have not retrained with them yet, this does."}
            </span>
          </label>
          <label class="option">
            <input type="radio" {...choice("search", Boolean(found))} />
            <strong>The result of the search</strong>
            <span>The set that flipset found, with all your marks and reasons beside it.</span>
          </label>
        </fieldset>
        <label class="option">
          <input type="checkbox" checked={redact} onChange={() => setRedact(!redact)} />
          <strong>Leave out what the rows say</strong>
          <span>
            They are other people’s data. Your reasons are left out too, as they may quote them. The model file holds
            every row: it goes to an auditor, never to the person appealing.
          </span>
        </label>
        {LISTS.map(([name, words]) => {
          const ids = lists[name] ?? [];
          return (
            ids.length > LONGEST_LISTED && (
              <p key={name} class="footnote">
                The report holds the list of {words} only as a hash.{" "}
                <button
                  type="button"
                  class="link"
                  onClick={() => saveFile(`${ids.join("\n")}\n`, `flipset-${info.fileStem}-${name}.txt`)}
                >
                  Save the list of {words}
                </button>{" "}
                for <code>verify --{name} @FILE</code>.
              </p>
            )
          );
        })}
        {unexplained > 0 && <p class="notice">You gave no reason for {counted(unexplained, "marked row")}.</p>}
        <Failure answer={state} />
        <div class="actions end">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="button" class="primary" disabled={state.busy} onClick={download}>
            {state.busy ? "Writing it…" : "Download"}
          </button>
        </div>
      </dialog>
    </>
  );
}
