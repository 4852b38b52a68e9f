import { useId, useState } from "preact/hooks";
import type { CaseInfo, Field } from "../../src/server/protocol.js";
import type { CaseQuery } from "../../src/server/requests.js";
import { Failure } from "../common/states.js";
import { ask, messageOf } from "../lib/api.js";
import { holdsWork } from "../lib/marks.js";
import { useModel } from "../lib/model.js";
import { aboutCase, newReview, type Review, unanswered } from "../lib/review.js";
import { linkTo } from "../lib/route.js";
import { forgetReview, loadReview, saveReview } from "../lib/storage.js";

export function NewCase() {
  const { input } = useModel();
  return (
    <section class="card">
      <h2>Try a new case</h2>
      {input.kind === "matrix" ? (
        <p class="muted">
          A case cannot be typed for this model. It was trained on ready-made numbers (a matrix), and flipset does not
          know how to turn words or columns into those. Add the case to a test file, and start again with{" "}
          <code>flipset serve MODEL TEST --matrix FILE</code>.
        </p>
      ) : (
        <CaseForm />
      )}
    </section>
  );
}

function queryOf(typed: readonly string[], fields?: readonly Field[]): CaseQuery {
  if (!fields) return { text: typed[0] };
  return { values: Object.fromEntries(fields.map(({ name }, at) => [name, typed[at]])) };
}

/** With `from`, it edits that review's case. The marks go with it, and a review that has any is kept too. */
export function CaseForm({ from, onDone }: { from?: Review; onDone?: () => void }) {
  const { hash, input } = useModel();
  const fields = input.kind === "form" ? input.fields : undefined;
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  const { text, values } = from?.case ?? {};

  async function open(typed: readonly string[]) {
    if (!typed.some((cell) => cell.trim())) return setState({ error: "The case is empty. Type something first." });
    setState({ busy: true });
    try {
      const info = await ask<CaseInfo>({ path: "predict", body: { query: queryOf(typed, fields) } });
      const fresh = from ? { ...unanswered(from), ...aboutCase(info) } : newReview(hash, aboutCase(info));
      saveReview(loadReview(fresh) ?? fresh);
      if (from && from.key !== info.key && !holdsWork(from)) forgetReview(from);
      onDone?.();
      location.hash = linkTo("review", info.key);
    } catch (error) {
      setState({ error: messageOf(error) });
    }
  }

  return (
    <form
      class="new-case"
      onSubmit={(event) => {
        event.preventDefault();
        open(new FormData(event.currentTarget).getAll("cell").map(String));
      }}
    >
      {fields ? (
        <div class="fields">
          {fields.map((field) => (
            <FieldInput
              key={field.name}
              field={field}
              first={field.kind === "text" ? text : String(values?.[field.name] ?? "")}
            />
          ))}
        </div>
      ) : (
        <textarea
          name="cell"
          aria-label="The text of the case"
          placeholder="Type or paste a text"
          rows={2}
          defaultValue={text}
        />
      )}
      <Failure answer={state} />
      <div class="actions">
        <button type="submit" class="primary" disabled={state.busy}>
          {state.busy ? "Reading it…" : "See what it rests on"}
        </button>
        {onDone && (
          <button type="button" onClick={onDone}>
            Cancel
          </button>
        )}
        {fields && <span class="footnote">Leave empty what you do not know.</span>}
      </div>
    </form>
  );
}

function FieldInput({ field: { name, kind, examples }, first }: { field: Field; first?: string }) {
  const id = useId();
  return (
    <div class="field" data-kind={kind}>
      <label for={id}>{name}</label>
      {kind === "text" ? (
        <textarea id={id} name="cell" rows={2} defaultValue={first} />
      ) : (
        <input
          id={id}
          name="cell"
          type="text"
          defaultValue={first}
          autocomplete="off"
          list={kind === "category" ? `${id}-values` : undefined}
          placeholder={examples[0] && `e.g. ${examples[0]}`}
        />
      )}
      {kind === "category" && (
        <datalist id={`${id}-values`}>
          {examples.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
    </div>
  );
}
