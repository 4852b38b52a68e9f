const MOST_STEPS = 200;

/** A value, with those before and after it. */
export interface History<Value> {
  past: readonly Value[];
  present: Value;
  future: readonly Value[];
  /** Changes that follow each other under one topic, as when typing, are one step. */
  topic?: string;
}

export const historyOf = <Value>(present: Value): History<Value> => ({ past: [], present, future: [] });

export function stepped<Value>(history: History<Value>, next: Value, topic?: string): History<Value> {
  const goesOn = topic !== undefined && topic === history.topic;
  const past = goesOn ? history.past : [...history.past, history.present].slice(-MOST_STEPS);
  return { past, present: next, future: [], topic };
}

export function undone<Value>(history: History<Value>): History<Value> {
  const { past, present, future } = history;
  if (past.length === 0) return history;
  return { past: past.slice(0, -1), present: past[past.length - 1], future: [present, ...future] };
}

export function redone<Value>(history: History<Value>): History<Value> {
  const { past, present, future } = history;
  return future.length === 0 ? history : { past: [...past, present], present: future[0], future: future.slice(1) };
}

/** Changes every step alike, so that undo passes over the change. */
export function amended<Value>(history: History<Value>, amend: (value: Value) => Value): History<Value> {
  const { past, present, future } = history;
  return { ...history, past: past.map(amend), present: amend(present), future: future.map(amend) };
}
