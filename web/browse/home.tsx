import { counted } from "../../src/base/wording.js";
import type { AuditState } from "../../src/server/protocol.js";
import { number } from "../../src/telling/figures.js";
import { quotedLabel } from "../../src/telling/labels.js";
import { Warnings } from "../common/states.js";
import type { Audit } from "../lib/api.js";
import { hasOneChance, hasOwnTones, isRegression, toneOf, useModel } from "../lib/model.js";
import { Chart } from "./chart.js";
import { NewCase } from "./new-case.js";
import { SavedReviews } from "./saved-reviews.js";

export function Home({ audit }: { audit: Audit }) {
  const { testRows, warnings, testWarnings, input } = useModel();
  return (
    <>
      <header class="hero">
        <h1>What does a decision rest on?</h1>
        <p>
          The model learned from training rows. Pick one of its decisions to see the rows without which it would have
          gone the other way. Read them, dispute any that look wrong, and take away a report that anyone with the model
          can check.
        </p>
      </header>
      {audit.state && <Overview audit={audit.state} />}
      <Warnings warnings={testWarnings} />
      <NewCase />
      <SavedReviews />
      {testRows === 0 && input.kind !== "matrix" && (
        <p class="footnote">
          There are no test decisions to browse. To list some, start again with <code>flipset serve MODEL TEST</code>.
        </p>
      )}
      {warnings.length > 0 && (
        <details class="card">
          <summary>{counted(warnings.length, "warning")} from training this model</summary>
          <Warnings warnings={warnings} />
        </details>
      )}
    </>
  );
}

function Overview({ audit }: { audit: AuditState }) {
  const model = useModel();
  if (model.costly && audit.points.length === 0) {
    return (
      <section class="card">
        <h2>How fragile are the decisions?</h2>
        <p class="muted">
          Retraining this model may take a while, so nothing is measured until you ask. Open a decision from the list,
          and its set will be searched for and charted here.
        </p>
      </section>
    );
  }
  const soFar = audit.done < audit.total && !audit.error ? ", so far" : "";
  return (
    <section class="card">
      <h2>How fragile are the decisions?</h2>
      <div class="figures">
        <p>
          <strong>{audit.medianK !== null ? number(audit.medianK) : soFar ? "…" : "No set"}</strong>
          {audit.medianK === null && !soFar ? "was found for any decision" : `rows flip a typical decision${soFar}`}
        </p>
        <p>
          <strong>{number(audit.fragile)}</strong>
          of {number(audit.done)} flip on five or fewer{soFar}
        </p>
        {audit.wrong !== null && (
          <p>
            <strong>{number(audit.wrong)}</strong>
            of {number(audit.labelled)}{" "}
            {isRegression(model) ? "are on the other side from their true label" : "differ from their true label"}
          </p>
        )}
      </div>
      <Chart audit={audit} height={300} />
      <p class="legend">
        {(hasOwnTones(model) ? model.classes : []).map((label) => (
          <span key={label} class={`key ${toneOf(model, label)}`}>
            Decided {quotedLabel(model, label)}
          </span>
        ))}
        {audit.wrong !== null && <span class="key hollow">Wrong</span>}
      </p>
      <p class="footnote">
        Each point is a decision: pick one. The lower it sits, the more fragile it is. Low points{" "}
        {hasOneChance(model) || isRegression(model) ? "near either side" : "on the right"} deserve a look, as the model
        is sure of them on little evidence.
        {audit.sampled && ` The chart shows a sample of ${number(audit.points.length)}; the list has them all.`}
      </p>
    </section>
  );
}
