import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test, vi } from "vitest";
import * as main from "../src/index.js";
import * as node from "../src/node.js";

const { InputError, ...functions } = { ...main, ...node };
const WRONG = [
  undefined,
  null,
  0,
  true,
  10n,
  Symbol(),
  "",
  "a\0b",
  {},
  Object.create(null),
  [null],
  () => {},
  Promise.resolve(),
];

vi.stubEnv("HF_HUB_OFFLINE", "1");

/** A generator does nothing until it is asked for a value. */
async function start(call: unknown, ...values: unknown[]): Promise<void> {
  const result = await (call as (...values: unknown[]) => Promise<Partial<AsyncGenerator>>)(...values);
  await result?.next?.();
}

test.each(Object.entries(functions))("%s refuses a missing or wrongly typed first argument", async (name, call) => {
  const rows = [0, 1, 0, 1].map((label) => ({ text: label ? "good day" : "bad day", label }));
  const second = { verify: async () => main.explain(await main.fit(rows), "good"), audit: () => rows }[name];
  const rest = second ? [await second()] : [];
  for (const value of WRONG) {
    for (const others of [[], rest]) {
      await expect(start(call, value, ...others)).rejects.toBeInstanceOf(InputError);
    }
  }
});

test("the library names no command-line flag", () => {
  const source = fileURLToPath(new URL("../src", import.meta.url));
  const library = readdirSync(source, { recursive: true, encoding: "utf8" }).filter(
    (file) => /(?<!generated)\.ts$/.test(file) && !/^(cli|server|queue|results|report)\b/.test(file),
  );
  expect(library.length).toBeGreaterThan(50);
  // npm's and V8's own flags are no concern.
  const flag = /[ "`(]--(?!no-save|save-dev|experimental)[a-z$]/;
  expect(library.filter((file) => flag.test(readFileSync(join(source, file), "utf8")))).toEqual([]);
});
