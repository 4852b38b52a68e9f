import type { Progress } from "#src/base/options.js";
import type { Method } from "#src/record/record.js";
import type { Features, Limits, Part, SetName } from "./tasks.js";

/** What one run is asked to do. */
export interface Job {
  readonly dataDir: string;
  readonly outputDir: string;
  readonly sets: readonly SetName[];
  readonly features: readonly Features[];
  readonly methods: readonly Method[];
  readonly parts: readonly Part[];
  readonly attributionFeatures: readonly Features[];
  readonly limits: Limits;
  readonly essayTokens: number;
  readonly vectors?: string;
  readonly encoder?: string;
  readonly jobs?: number;
}

export interface Display {
  notice(message: string): void;
  warn(messages: readonly string[]): void;
  progress(label: string, doneAtStart?: number): { update(progress: Progress): void; stop(): void };
}

/** What became of some steps of a task. A step is a method, "accuracy", "example" or "attribution". */
export interface Outcome {
  readonly task: string;
  readonly steps: readonly string[];
  readonly status: "computed" | "done-already" | "skipped" | "failed";
  readonly reason?: string;
}

export async function showing<T>(
  display: Display,
  label: string,
  work: (onProgress: (progress: Progress) => void) => Promise<T>,
  doneAtStart = 0,
): Promise<T> {
  const bar = display.progress(label, doneAtStart);
  try {
    return await work(bar.update);
  } finally {
    bar.stop();
  }
}
