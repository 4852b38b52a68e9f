// A trainer in another process, as four kinds of message. docs/reference/trainer.md describes them.

import { isRow } from "../base/wording.js";
import type { Case, GuideFeatures, Predictions, Trainer, Training } from "./trainer.js";

export type TrainerRequest =
  | { do: "load"; rows: readonly Case[]; classes: readonly string[] }
  | ({ do: "train"; rows: readonly number[]; labels: readonly (string | number)[] } & Pick<
      Training,
      "name" | "weights" | "seed"
    >)
  | { do: "predict" | "features"; name: string; cases: readonly (number | Case)[] };

/** `send` is never called while an earlier call is open. */
export function remoteTrainer(send: (request: TrainerRequest) => Promise<unknown>): Trainer {
  const stored = new Map<string, TrainerRequest>();
  let loaded = false;
  let turn: Promise<unknown> = Promise.resolve();
  const inTurn = <Value>(work: () => Promise<Value>): Promise<Value> => {
    const result = turn.then(work);
    turn = result.catch(() => {});
    return result;
  };

  return async ({ rows, labels: names, values, weights, classes, seed, name, allRows }) => {
    const labels = values ?? names;
    const training = { do: "train", name, rows: rows.map(({ row }) => row as number), labels, weights, seed } as const;
    // Another judge of the same model may have taken the name since.
    const store = async (): Promise<void> => {
      if (stored.get(name) === training) return;
      stored.delete(name);
      await send(training);
      stored.set(name, training);
    };
    const ask = (what: "predict" | "features", cases: readonly Case[]) =>
      inTurn(async () => {
        await store();
        return send({ do: what, name, cases: cases.map((each) => each.row ?? each) });
      });
    await inTurn(async () => {
      if (!loaded) await send({ do: "load", rows: allRows, classes });
      loaded = true;
      await store();
    });
    return {
      predict: async (cases) => (await ask("predict", cases)) as Predictions,
      async features(cases) {
        const reply = await ask("features", cases);
        return isRow(reply) && Object.keys(reply).length > 0 ? (reply as unknown as GuideFeatures) : undefined;
      },
    };
  };
}
