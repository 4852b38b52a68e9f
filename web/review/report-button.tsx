import { useRef, useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import type { FlipRecord } from "../../src/record/record.js";
import { Failure } from "../common/states.js";
import { messageOf, send } from "../lib/api.js";
import { isCostly, useModel } from "../lib/model.js";
import { changesIn, idsMarked, type Mark, type OpenReview, type Review } from "../lib/reviews.js";

type Subject = "changes" | "search";

/** The marks that a report speaks of: a search's leaves out those on rows that it neither took nor had to spare. */
function marksIn({ marks, search }: Review, subject: Subject, found?: FlipRecord): Mark[] {
  const taken = new Set(found?.ids);
  const spared = new Set(search.protect);
  const isRelevant = ({ id, choice }: Mark) => (choice === "protect" ? spared : taken).has(id);
  return marks.filter((mark) => mark.choice && (subject === "changes" || isRelevant(mark)));
}

function requestFor({ query, search }: Review, subject: Subject, marks: readonly Mark[], found?: FlipRecord) {
  const reasons = Object.fromEntries(marks.filter(({ reason }) => reason.trim()).map(({ id, reason }) => [id, reason]));
  if (subject === "search") return { query, search, found: found?.ids, reasons };
  return { query, changes: { ...changesIn(marks), protect: idsMarked(marks, "protect") }, reasons };
}

function saveFile(content: Blob, name: string) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function ReportButton({ work: { review }, found }: { work: OpenReview; found?: FlipRecord }) {
  const costly = isCostly(useModel());
  const dialog = useRef<HTMLDialogElement>(null);
  const running = useRef<AbortController | undefined>(undefined);
  const [wanted, setWanted] = useState<Subject>("changes");
  const [redact, setRedact] = useState(false);
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  const changed = idsMarked(review.marks, "remove", "relabel").length;
  const subject = changed === 0 ? "search" : found ? wanted : "changes";
  const marks = marksIn(review, subject, found);
  const unexplained = marks.filter(({ reason }) => !reason.trim()).length;

  async function download() {
    running.current = new AbortController();
    const { signal } = running.current;
    setState({ busy: true });
    try {
      const body = { ...requestFor(review, subject, marks, costly ? found : undefined), redact };
      const response = await send({ path: "report", body }, signal);
      saveFile(await response.blob(), "flipset-report.html");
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
                ? `The ${counted(changed, "example")} that you removed or relabelled, your reasons, and the outcome.`
                : "Remove or relabel an example first."}
              {costly && changed > 0 && " If you have not retrained with them yet, this does."}
            </span>
          </label>
          <label class="option">
            <input type="radio" {...choice("search", Boolean(found))} />
            <strong>The result of the search</strong>
            <span>The set that flipset found, with your reasons for the examples in it and those it left out.</span>
          </label>
        </fieldset>
        <label class="option">
          <input type="checkbox" checked={redact} onChange={() => setRedact(!redact)} />
          <strong>Leave out what the examples say</strong>
          <span>
            They are other people’s data. Your reasons are left out too, as they may quote them. The model file holds
            every example: it goes to an auditor, never to the person appealing.
          </span>
        </label>
        {unexplained > 0 && <p class="notice">You gave no reason for {counted(unexplained, "marked example")}.</p>}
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
