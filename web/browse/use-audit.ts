import { useEffect, useState } from "preact/hooks";
import type { AuditState } from "../../src/server/protocol.js";
import { useAnswer } from "../lib/api.js";

const POLL_MS = 1000;

export interface Audit {
  state?: AuditState;
  error?: string;
  retry(): void;
}

/** Follows the background audit until it ends. */
export function useAudit(enabled: boolean): Audit {
  const [version, setVersion] = useState(0);
  const { value, latest, error, retry } = useAnswer<AuditState>(enabled ? { path: "audit" } : undefined, { version });
  useEffect(() => {
    if (!value || value.error || value.done === value.total) return;
    const timer = setTimeout(() => setVersion((before) => before + 1), POLL_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return { state: latest, error, retry };
}
