import type { ComponentChildren } from "preact";
import type { Sentence } from "../../src/telling/sentence.js";
import { OUTDATED } from "../lib/api.js";

export function Waiting({ children }: { children: ComponentChildren }) {
  return (
    <p class="waiting" role="status">
      <span class="spinner" />
      {children}
    </p>
  );
}

export function Failure({ answer }: { answer: { error?: string; retry?: () => void } }) {
  if (!answer.error) return null;
  const [name, act] = answer.error === OUTDATED ? ["Reload", () => location.reload()] : ["Try again", answer.retry];
  return (
    <div class="notice failure" role="alert">
      <p>{answer.error}</p>
      {act && (
        <button type="button" class="small" onClick={act}>
          {name}
        </button>
      )}
    </div>
  );
}

export function Warnings({ warnings = [] }: { warnings?: readonly string[] }) {
  if (warnings.length === 0) return null;
  return (
    <div class="notice">
      {warnings.map((warning) => (
        <p key={warning}>{warning}</p>
      ))}
    </div>
  );
}

/** As one paragraph, after any that weaken the result, which stand out. */
export function Sentences({ of }: { of: readonly Sentence[] }) {
  const texts = (caution?: true) => of.flatMap((each) => (each.caution === caution ? each.text : []));
  return (
    <>
      {texts(true).length > 0 && <p class="notice">{texts(true).join(" ")}</p>}
      {texts().length > 0 && <p class="told">{texts().join(" ")}</p>}
    </>
  );
}
