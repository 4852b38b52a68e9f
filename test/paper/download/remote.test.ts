import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { fetchBytes } from "../../../paper/download/remote.js";
import { expectRefusal } from "../../features/sklearn.js";
import { type Reply, startMirror } from "./mirror.js";

const MIB = 2 ** 20;

async function fetchReply(reply: Reply, silentSeconds = 60): Promise<Buffer> {
  const { mirror } = await startMirror({ "/file": reply, "/moved": "content" });
  return fetchBytes(new URL(`${mirror}/file`), undefined, { mostBytes: MIB, silentSeconds });
}

test("a redirect is followed", async () => {
  expect(String(await fetchReply((out) => out.writeHead(302, { location: "/moved" }).end()))).toBe("content");
});

test.each<[string, Reply, RegExp]>([
  ["a missing file", (out) => out.writeHead(404).end(), /\/file: .*HTTP 404\. The copy is not there/],
  ["a busy server", (out) => out.writeHead(503).end(), /HTTP 503\. Try again later/],
  ["a part of a file", (out) => out.writeHead(206).end("a"), /HTTP 206/],
  ["a sign-in page", "\n<!DOCTYPE html><p>Welcome", /web page/],
  [
    "a cut body",
    (out) => out.writeHead(200, { "content-length": 99 }).write("a", () => out.destroy()),
    /closed before the end/,
  ],
  ["a declared excess", (out) => out.writeHead(200, { "content-length": 2 * MIB }).write("a"), /larger than 1 MiB/],
  ["an undeclared excess", (out) => out.write(Buffer.alloc(2 * MIB)), /larger than 1 MiB/],
  [
    "a packed excess",
    (out) => out.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(Buffer.alloc(2 * MIB))),
    /larger than 1 MiB/,
  ],
  ["a circle of redirects", (out) => out.writeHead(302, { location: "/file" }).end(), /redirect count exceeded/],
])("%s is refused with its reason", (_, reply, message) =>
  expectRefusal(fetchReply(reply), "unreadable-file", message),
);

test.each<[string, Reply]>([
  ["before", () => {}],
  ["inside", (out) => out.write("a")],
])("a stall %s the body ends", (_, reply) =>
  expectRefusal(fetchReply(reply, 0.1), "unreadable-file", /nothing arrived for 0\.1 s/),
);
