// The one definition of a flip. The search, what-ifs and `verify` each bring their own solver to it.

/** A logit must pass the line by more than this. Anything less is a tie, and a tie is no flip. */
export const TIE = 1e-9;

export type Side = "flipped" | "held" | "undecided";

/** `past` is how far a retrained logit lies beyond the line, and the exact optimum's is within `error` of it. */
export function sideOf(past: number, error: number): Side {
  if (past - error > TIE) return "flipped";
  return past + error <= TIE ? "held" : "undecided";
}
