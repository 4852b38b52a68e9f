import { useId, useState } from "preact/hooks";
import type { CaseInfo, Field } from "../../src/server/protocol.js";
import type { CaseQuery } from "../../src/server/requests.js";
import { Failure } from "../common/states.js";
import { ask, messageOf } from "../lib/api.js";
import { useModel } from "../lib/model.js";
import { reviewKey, reviewOf, saveReview } from "../lib/reviews.js";
import { linkTo } from "../lib/route.js";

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
        <CaseForm fields={input.kind === "form" ? input.fields : undefined} />
      )}
    </section>
  );
}

function queryOf(form: HTMLFormElement, fields?: readonly Field[]): CaseQuery {
  const typed = new FormData(form).getAll("cell").map(String);
  if (!fields) return { text: typed[0] };
  return { values: Object.fromEntries(fields.map(({ name }, at) => [name, typed[at]])) };
}

function CaseForm({ fields }: { fields?: readonly Field[] }) {
  const { hash } = useModel();
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});

  async function open(query: CaseQuery) {
    setState({ busy: true });
    try {
      const info = await ask<CaseInfo>({ path: "predict", body: { query } });
      const key = reviewKey(hash, info.fingerprint);
      saveReview(key, reviewOf(key, query, info));
      location.hash = linkTo("review", info.fingerprint);
    } catch (error) {
      setState({ error: messageOf(error) });
    }
  }

  return (
    <form
      class="new-case"
      onSubmit={(event) => {
        event.preventDefault();
        open(queryOf(event.currentTarget, fields));
      }}
    >
      {fields ? (
        <div class="fields">
          {fields.map((field) => (
            <FieldInput key={field.name} field={field} />
          ))}
        </div>
      ) : (
        <textarea name="cell" aria-label="The text of the case" placeholder="Type or paste a text" rows={2} required />
      )}
      <Failure answer={state} />
      <div class="actions">
        <button type="submit" class="primary" disabled={state.busy}>
          {state.busy ? "Reading it…" : "See what it rests on"}
        </button>
        {fields && <span class="footnote">Leave empty what you do not know.</span>}
      </div>
    </form>
  );
}

function FieldInput({ field: { name, kind, examples } }: { field: Field }) {
  const id = useId();
  return (
    <div class="field" data-kind={kind}>
      <label for={id}>{name}</label>
      {kind === "text" ? (
        <textarea id={id} name="cell" rows={2} />
      ) : (
        <input
          id={id}
          name="cell"
          type="text"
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
