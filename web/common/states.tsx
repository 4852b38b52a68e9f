import type { ComponentChildren } from "preact";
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
