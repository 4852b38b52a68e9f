import { afterEach, expect, test, vi } from "vitest";
import { parseAddress, reasonOf } from "../../src/queue/connection.js";

afterEach(() => {
  vi.unstubAllEnvs();
});

test("a URL is taken apart, and shown without its user and password", () => {
  expect(parseAddress("rediss://me:p%2Fw@[::1]:7000/3")).toEqual({
    ...{ shown: "rediss://[::1]:7000/3", host: "::1", port: 7000, db: 3 },
    ...{ isTls: true, username: "me", password: "p/w" },
  });
  expect(parseAddress("redis://example.test")).toMatchObject({ port: 6379, db: 0, isTls: false });
});

test("the password may come from the environment", () => {
  vi.stubEnv("FLIPSET_QUEUE_PASSWORD", "outer");
  expect(["redis://h", "redis://:inner@h"].map((url) => parseAddress(url).password)).toEqual(["outer", "inner"]);
});

test.each([
  "hunter2",
  "http://:hunter2@h",
  "redis://:hunter2/x@h",
  "redis://hunter2:1/x@h",
  "redis://hunter2:1#x@h",
  "redis://:hunter2%@h",
  "redis://h?password=hunter2",
])("%s is refused without being repeated", (url) => {
  expect(() => parseAddress(url)).toThrow(/^(?!.*hunter2)--queue is not a Redis URL/);
});

test("a password that Redis quotes back is left out", () => {
  const address = parseAddress("redis://:hunter2@h");
  expect(reasonOf(new Error("ERR bad hunter2"), address)).toBe("ERR bad ***");
  expect(reasonOf(new Error("ERR unknown command, with args beginning with: 'hunt"), address)).toBe(
    "ERR unknown command",
  );
});
