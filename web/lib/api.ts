import { useEffect, useState } from "preact/hooks";
import type { ApiFailure, AuditState } from "../../src/server/protocol.js";
import { fetchWithToken } from "./token.js";

export interface Call {
  path: string;
  body?: object;
}

export const OUTDATED = "flipset now serves another model or test file. Reload this page: your reviews are kept.";
export const LOCKED =
  "flipset has a new token since it was started again. Open the address that it printed: your reviews are kept.";

let served: string | undefined;

/** Stands for the model, the judge and the test file that answer this page. */
export const servedBy = (): string | undefined => served;

export async function send({ path, body }: Call, signal?: AbortSignal): Promise<Response> {
  const init = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetchWithToken(`/api/${path}`, { ...init, signal }).catch((error: unknown) => {
    if (signal?.aborted) throw error;
    throw new Error("flipset is not answering. Check that it is still running in your terminal.");
  });
  if (response.status === 401) throw new Error(LOCKED);
  // A tab can outlive its server, and answers about another model or case must not be shown as this one's.
  const answeredBy = ["flipset-model", "flipset-session"].map((name) => response.headers.get(name) ?? "").join("");
  served ||= answeredBy;
  if (answeredBy && answeredBy !== served) throw new Error(OUTDATED);
  if (response.ok) return response;
  const failure: ApiFailure | undefined = await response.json().catch(() => undefined);
  throw new Error(failure?.error.message ?? `flipset answered with status ${response.status}.`);
}

export async function ask<T>(call: Call, signal?: AbortSignal): Promise<T> {
  return (await send(call, signal)).json();
}

export function saveFile(content: BlobPart, name: string): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export interface Answer<T> {
  /** The answer to the present call, never to an earlier one. */
  value?: T;
  /** The last answer that came, to hold its place on the screen. */
  latest?: T;
  error?: string;
  retry(): void;
}

/** Makes the call whenever it or `version` changes, and cancels the one before. */
export function useAnswer<T>(
  call: Call | undefined,
  { delay = 0, version }: { delay?: number; version?: number | string } = {},
): Answer<T> {
  const [attempt, setAttempt] = useState(0);
  const [last, setLast] = useState<{ key?: string; value?: T; error?: string }>({});
  const key = call && JSON.stringify([call, version, attempt]);

  useEffect(() => {
    if (!key) return;
    const cancel = new AbortController();
    const timer = setTimeout(async () => {
      const outcome = await ask<T>(JSON.parse(key)[0], cancel.signal).then(
        (value) => ({ value, error: undefined }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      if (!cancel.signal.aborted) setLast((before) => ({ ...before, ...outcome, key }));
    }, delay);
    return () => {
      clearTimeout(timer);
      cancel.abort();
    };
  }, [key, delay]);

  const current = key !== undefined && last.key === key;
  return {
    value: current && !last.error ? last.value : undefined,
    latest: last.value,
    error: current ? last.error : undefined,
    retry: () => setAttempt((before) => before + 1),
  };
}

const POLL_MS = 1000;

export interface Audit {
  state?: AuditState;
  error?: string;
  retry(): void;
}

/** Makes the call again and again, while its answer says that there is more to come, and anew when `phase` changes. */
export function usePolling<T>(call: Call | undefined, goesOn: (value: T) => boolean, phase = false): Answer<T> {
  const [polls, setPolls] = useState(0);
  const answer = useAnswer<T>(call, { version: `${polls} ${phase}` });
  const { value } = answer;
  useEffect(() => {
    if (!value || !goesOn(value)) return;
    const timer = setTimeout(() => setPolls((before) => before + 1), POLL_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return answer;
}

/** Follows the background audit until it ends. Without one, the state changes only when a case is searched. */
export function useAudit(enabled: boolean, inBackground: boolean): Audit {
  const { latest, error, retry } = usePolling<AuditState>(
    enabled ? { path: "audit" } : undefined,
    (state) => inBackground && !state.error && state.done < state.total,
  );
  return { state: latest, error, retry };
}
