import type { Trainer } from "../../src/judge/trainer.js";
import { bayes } from "../verify/bayes.js";
import { seededRandom } from "../verify/random.js";

const WORDS: Record<string, string[]> = {
  billing: ["invoice", "refund", "charge", "card", "price", "receipt"],
  outage: ["down", "error", "slow", "crash", "timeout", "offline"],
  sales: ["demo", "quote", "trial", "upgrade", "seats", "plan"],
  login: ["password", "locked", "reset", "code", "email", "account"],
  shipping: ["parcel", "late", "address", "courier", "lost", "tracking"],
  privacy: ["delete", "consent", "cookies", "export", "data", "policy"],
};

/** Support tickets of several kinds, whose words lean toward their label. */
export function tickets(count: number, classes: 2 | 3 | 6, prefix = "t", seed = 5) {
  const random = seededRandom(seed);
  const labels = Object.keys(WORDS).slice(0, classes);
  const pick = (list: readonly string[]) => list[Math.floor(random() * list.length)];
  return Array.from({ length: count }, (_, row) => {
    const label = labels[row % classes];
    const words = Array.from({ length: 4 }, () => pick(WORDS[random() < 0.6 ? label : pick(labels)]));
    return { id: `${prefix}${row}`, text: words.join(" "), label };
  });
}

/** Naive Bayes. `trained` lists what each finished training was given, and `before` lets a test delay or fail one. */
export function watchedTrainer(gives: "probabilities" | "scores") {
  const watch: { trained: string[]; before?: () => void | Promise<void> } = { trained: [] };
  const trainer: Trainer = async (training) => {
    const { rows, labels, signal } = training;
    await watch.before?.();
    signal?.throwIfAborted();
    watch.trained.push(rows.map(({ id }, at) => `${id}=${labels[at]}`).join());
    return bayes(gives)(training);
  };
  return Object.assign(watch, { trainer });
}

/** Holds up every training from the moment that `isDue` says so, until `release` is called. */
export function holdUp(watch: ReturnType<typeof watchedTrainer>, isDue: () => boolean | Promise<boolean>) {
  let release = (): void => {};
  const gate = new Promise<void>((resolve) => {
    release = resolve;
  });
  const held = new Promise<void>((reached) => {
    watch.before = async () => {
      if (!(await isDue())) return;
      reached();
      await gate;
    };
  });
  return { held, release };
}
