import type { ComponentChildren } from "preact";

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
  return (
    <div class="notice failure" role="alert">
      <p>{answer.error}</p>
      {answer.retry && (
        <button type="button" class="small" onClick={answer.retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Warnings({ warnings = [] }: { warnings?: readonly string[] }) {
  return (
    <>
      {warnings.map((warning) => (
        <p key={warning} class="notice">
          {warning}
        </p>
      ))}
    </>
  );
}
