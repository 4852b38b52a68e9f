import { type IncomingHttpHeaders, request } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { MAX_BODY_BYTES } from "../../src/server/guards.js";
import { type Served, serve, textModel } from "./fixture.js";

let server: Served;
beforeAll(async () => {
  server = await serve((await textModel()).model);
});
afterAll(() => server.close());

const JSON_TYPE = { "content-type": "application/json" };
const QUERY = JSON.stringify({ query: { text: "free cash" } });

/** Always connects to the test's own server; unlike fetch, it may set any header. */
function raw(path: string, headers: Record<string, string> = {}, body?: string | Uint8Array) {
  return new Promise<{ status?: number; headers: IncomingHttpHeaders; text: string }>((resolve, reject) => {
    const method = body === undefined ? "GET" : "POST";
    const authorization = `Bearer ${server.token}`;
    request(
      { host: "127.0.0.1", port: server.port, path, method, headers: { authorization, ...headers } },
      async (response) => {
        const text = Buffer.concat(await response.toArray()).toString();
        resolve({ status: response.statusCode, headers: response.headers, text });
      },
    )
      .on("error", reject)
      .end(body);
  });
}

async function refusal(...args: Parameters<typeof raw>) {
  const { status, text } = await raw(...args);
  return [status, JSON.parse(text).error?.code];
}

test.each(["other.invalid", "localhost.other.invalid", "127.0.0.1.other.invalid"])(
  "refuses the host %s",
  async (name) => {
    for (const path of ["/", "/api/model"]) {
      expect(await refusal(path, { host: `${name}:${server.port}` })).toEqual([403, "bad-host"]);
    }
  },
);

test.each(["localhost:9000", "LOCALHOST", "127.0.0.1:9000"])("answers as %s, as through a tunnel", async (host) => {
  const origin = `http://${host.toLowerCase()}`;
  expect((await raw("/api/predict", { ...JSON_TYPE, host, origin }, QUERY)).status).toBe(200);
});

test.each(["http://other.invalid", "null", "http://127.0.0.1:1"])("refuses the origin %s", async (origin) => {
  expect(await refusal("/api/predict", { ...JSON_TYPE, origin }, QUERY)).toEqual([403, "bad-origin"]);
  expect(await refusal("/api/model", { origin })).toEqual([403, "bad-origin"]);
});

test("another site may link to the page, but not load from the API", async () => {
  expect((await raw("/", { "sec-fetch-site": "cross-site" })).status).toBe(200);
  expect(await refusal("/api/model", { "sec-fetch-site": "cross-site" })).toEqual([403, "bad-origin"]);
  expect(await refusal("/api/model", { "sec-fetch-site": "same-site" })).toEqual([403, "bad-origin"]);
});

test("takes JSON only", async () => {
  expect(await refusal("/api/predict", { "content-type": "text/plain" }, QUERY)).toEqual([415, "not-json"]);
  expect(await refusal("/api/predict", JSON_TYPE, '{"query":')).toEqual([400, "not-json"]);
  const latin1 = Buffer.from('{"query":{"text":"café"}}', "latin1");
  expect(await refusal("/api/predict", JSON_TYPE, latin1)).toEqual([400, "not-json"]);
});

test("limits a body's size, declared or not, and goes on answering", async () => {
  const atLimit = QUERY.padEnd(MAX_BODY_BYTES);
  for (const headers of [JSON_TYPE, { ...JSON_TYPE, "transfer-encoding": "chunked" }]) {
    expect(await refusal("/api/predict", headers, `${atLimit} `)).toEqual([413, "too-large"]);
    expect((await raw("/api/predict", headers, atLimit)).status).toBe(200);
  }
});

test("the page may load nothing from outside, nor be framed or cached", async () => {
  const { headers, text } = await raw("/");
  expect(headers["content-security-policy"]).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect(headers["content-security-policy"]).not.toContain("unsafe");
  expect(headers).toMatchObject({ "cache-control": "no-store", "x-content-type-options": "nosniff" });
  expect(headers["access-control-allow-origin"]).toBeUndefined();
  const script = await raw(/src="([^"]+\.js)"/.exec(text)?.[1] ?? "");
  expect(script.headers["content-type"]).toContain("text/javascript");
});

test.each(["/api/nothing", "/api/explain", "/assets/none.js", "/../index.js", "/assets/..%2f..%2ferrors.js"])(
  "has nothing at %s",
  async (path) => {
    expect(await refusal(path)).toEqual([404, "not-found"]);
  },
);
