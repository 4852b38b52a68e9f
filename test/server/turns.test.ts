import { once } from "node:events";
import { expect, test } from "vitest";
import { Turns } from "../../src/server/background-audit.js";

const never = new AbortController().signal;

test("background work waits until a person's request has ended", async () => {
  const turns = new Turns();
  const order: string[] = [];
  const request = turns.forPerson(async () => {
    await new Promise((resolve) => setTimeout(resolve, 20));
    order.push("person");
  });
  await Promise.all([request, turns.inPause(async () => void order.push("audit"), never)]);
  expect(order).toEqual(["person", "audit"]);
});

test("a person's request cancels background work, which is no failure", async () => {
  const turns = new Turns();
  const background = turns.inPause(async (signal) => {
    await once(signal, "abort");
    signal.throwIfAborted();
  }, never);
  await expect(turns.forPerson(() => background)).resolves.toBeUndefined();
});

test("a failure of background work is passed on", async () => {
  await expect(new Turns().inPause(() => Promise.reject(new Error("no memory")), never)).rejects.toThrow("no memory");
});
