import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { fit } from "../../dist/api/fit.js";
import type { Model } from "../../dist/model/model.js";
import { prepareQueries } from "../../dist/query/queries.js";
import { type ServerOptions, startServer } from "../../dist/server/server.js";
import type { Queries } from "../../src/model/queries.js";
import type { AuditState, SearchProgress } from "../../src/server/protocol.js";
import { holdUp, tickets, watchedTrainer } from "./trainer.js";

export function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

const WORDS = {
  spam: ["free", "prize", "cash", "offer", "winner", "cheap", "urgent", "deal"],
  ham: ["meeting", "notes", "lunch", "draft", "agenda", "thanks", "review", "monday"],
};

/** Short messages whose words lean toward their label, so that some predictions are wrong. */
export function messages(count: number, prefix: string, seed: number) {
  const random = seeded(seed);
  return Array.from({ length: count }, (_, row) => {
    const [label, other] = row % 2 === 0 ? (["spam", "ham"] as const) : (["ham", "spam"] as const);
    const word = () => WORDS[random() < 0.72 ? label : other][Math.floor(random() * 8)];
    return { id: `${prefix}${row}`, text: Array.from({ length: 3 }, word).join(" "), label: label as string };
  });
}

export function loans(count: number, seed: number) {
  const random = seeded(seed);
  return Array.from({ length: count }, () => {
    const income = Math.round(20 + 60 * random());
    const job = ["nurse", "driver", "clerk"][Math.floor(3 * random())];
    return { income, job, label: income + 50 * random() > 75 ? "granted" : "refused" };
  });
}

export async function textModel() {
  const [training, testRows] = [messages(120, "m", 7), messages(40, "q", 11)];
  const model = await fit(training);
  return { model, training, testRows, tests: await prepareQueries(model, testRows) };
}

/** The built server, since worker threads load built files. */
export async function serve(model: Model, tests?: Queries, options: Partial<ServerOptions> = {}) {
  const server = await startServer(model, tests, { ports: [0], ...options });
  const send = (path: string, body?: unknown, signal?: AbortSignal) => {
    const headers = { "content-type": "application/json", authorization: `Bearer ${server.token}` };
    const post = { method: "POST", body: JSON.stringify(body) };
    return fetch(new URL(`/api/${path}`, server.url), { ...(body !== undefined && post), headers, signal });
  };
  async function ask<Answer>(path: string, body?: unknown): Promise<Answer> {
    const response = await send(path, body);
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }
  async function audited(): Promise<AuditState> {
    for (;;) {
      const state = await ask<AuditState>("audit");
      if (state.error || state.done === state.total) return state;
      await sleep(25);
    }
  }
  return { ...server, send, ask, audited };
}

/** A server on a trainer's model, with six test rows, and the means to watch that trainer. */
export async function serveTrainer(classes: 2 | 3, gives: "probabilities" | "scores") {
  const watch = watchedTrainer(gives);
  const model = await fit(tickets(60, classes), { trainer: watch.trainer });
  const tests = await prepareQueries(model, tickets(6, classes, "q", 9));
  const server = await serve(model, tests, { retrainings: 12, controls: 2 });
  onTestFinished(server.close);
  watch.trained.length = 0;
  /** Holds the trainer up once the search of this query has a set. */
  const holdWithSet = (query: object) =>
    holdUp(watch, async () => Boolean((await server.ask<SearchProgress>("progress", { query })).progress?.best));
  return { model, server, watch, holdWithSet };
}

export type Served = Awaited<ReturnType<typeof serve>>;

/** Labels of 0 and 1, and no ids. Women and the young mostly survive, and so does everyone on deck C. */
export function passengers(count: number, seed: number) {
  const random = seeded(seed);
  return Array.from({ length: count }, () => {
    const [ship, Sex, age] = ["Aurora", random() < 0.5 ? "female" : "male", 18 + Math.floor(40 * random())] as const;
    const deck = "ABCDEF"[Math.floor(6 * random())];
    const luck = (Sex === "female" ? 0.3 : 0) + (deck === "C" ? 1 : 0) - age / 200 + random();
    return { ship, Sex, age, deck, Survived: Number(luck > 0.75) as number | string | null };
  });
}
