import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, type OutgoingHttpHeaders, type Server } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { readEncoderFolder } from "../../../src/io/encoders/folder.js";
import { fetchFromHub } from "../../../src/io/encoders/hub.js";
import { readSentenceModel } from "../../../src/io/encoders/sentence-model.js";
import { temporaryFolder } from "../../cli/run.js";
import { MINILM_SETTINGS, weightsIn } from "./files.js";

const root = temporaryFolder();
const COMMIT = "c".repeat(40);
const servers: Server[] = [];
let files: Map<string, string>;
let requests: { url?: string; authorization?: string }[];
/** An answer in place of the usual one. */
let interfere: (url: string) => [number, OutgoingHttpHeaders] | undefined;
/** How the graph's download goes wrong: the connection breaks, or the answer ends early as if it were whole. */
let fault: "broken" | "short" | undefined;
let hubPort: number;
let request: { name: string; cacheFolder: string };

async function listen(server: Server): Promise<number> {
  servers.push(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

function answerTo(path: string): string | undefined {
  if (path === "/mirror/api/models/owner/model/revision/main") return JSON.stringify({ sha: COMMIT });
  if (path.startsWith("/mirror/api/models/owner/model/tree/")) {
    return JSON.stringify([...files].map(([path, body]) => ({ type: "file", path, size: body.length })));
  }
  return files.get(path.replace(/^\/mirror\/owner\/model\/resolve\/\w+\//, ""));
}

beforeEach(async () => {
  files = new Map(Object.entries({ "config.json": "{}", "tokenizer.json": "{}", "onnx/model.onnx": "graph" }));
  [requests, fault, interfere] = [[], undefined, () => undefined];
  request = { name: "owner/model", cacheFolder: mkdtempSync(join(root, "cache-")) };
  const hub = createServer(({ url, headers }, response) => {
    requests.push({ url, authorization: headers.authorization });
    const body = answerTo(url?.split("?")[0] ?? "");
    const other = interfere(url ?? "");
    if (other) response.writeHead(...other).end(other[0] === 200 ? body : undefined);
    else if (body === undefined) response.writeHead(404).end();
    else if (!fault || !url?.endsWith(".onnx")) response.end(body);
    else if (fault === "short") response.end(body.slice(1));
    else response.writeHead(200, { "content-length": 999 }).write(body, () => response.destroy());
  });
  hubPort = await listen(hub);
  for (const name of [
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "hf_token",
    "hf_token_path",
    "hf_hub_disable_implicit_token",
    "hf_hub_offline",
  ]) {
    vi.stubEnv(name, undefined).stubEnv(name.toUpperCase(), undefined);
  }
  vi.stubEnv("HF_ENDPOINT", `http://127.0.0.1:${hubPort}/mirror/`).stubEnv("HF_HOME", request.cacheFolder);
});

afterEach(() => {
  vi.unstubAllEnvs();
  for (const server of servers.splice(0)) server.close();
});

test("a model comes from HF_ENDPOINT, from one commit, with the token, and only once", async () => {
  vi.stubEnv("HF_TOKEN", "token");
  const first = await fetchFromHub(request);
  expect([first.revision, readFileSync(join(first.folder, "model.onnx"), "utf8")]).toEqual([COMMIT, "graph"]);
  expect(requests.at(-1)).toEqual({
    url: `/mirror/owner/model/resolve/${COMMIT}/onnx/model.onnx`,
    authorization: "Bearer token",
  });
  requests = [];
  expect([await fetchFromHub(request), await fetchFromHub({ ...request, revision: COMMIT })]).toEqual([first, first]);
  expect(requests).toEqual([]);
});

test("the weights that a graph names are fetched, and are part of the fingerprint", async () => {
  files.set("onnx/model.onnx", weightsIn("a.bin") + weightsIn("parts/b.bin"));
  files.set("onnx/a.bin", "some").set("onnx/parts/b.bin", "more");
  const first = await readEncoderFolder((await fetchFromHub(request)).folder);
  files.set("onnx/parts/b.bin", "others");
  const second = await readEncoderFolder((await fetchFromHub({ ...request, revision: "d".repeat(40) })).folder);
  expect(second.fingerprint).not.toBe(first.fingerprint);
});

test("a graph cannot have a file saved outside its folder", async () => {
  files.set("onnx/model.onnx", weightsIn("../config.json"));
  await expect(fetchFromHub(request)).rejects.toThrow("outside its folder");
});

test("a sentence-transformers model's settings come too", async () => {
  for (const [path, json] of Object.entries(MINILM_SETTINGS)) files.set(path, JSON.stringify(json));
  const { folder } = await fetchFromHub(request);
  const own = await readSentenceModel(folder);
  expect(own).toMatchObject({ pooling: "mean", maxTokens: 256, normalize: true });
});

test("a busy hub is tried again when it says, and then named as the cause", async () => {
  const answers: ReturnType<typeof interfere>[] = [
    [429, { ratelimit: '"resolvers";r=0;t=0' }],
    [503, { "retry-after": "0" }],
  ];
  interfere = (url) => (url.endsWith(".onnx") ? answers.shift() : undefined);
  const onNotice = vi.fn();
  await fetchFromHub({ ...request, onNotice });
  expect(onNotice.mock.calls.join()).toMatch(/429.*in 0 s.*503.*in 0 s/);
  interfere = () => [429, { "retry-after": "0" }];
  await expect(fetchFromHub({ ...request, name: "owner/other" })).rejects.toThrow("is limiting requests");
});

test.each([
  [undefined, 401, { "x-error-code": "GatedRepo" }, /is gated.*mirror\/owner\/model, and then set HF_TOKEN/],
  ["s3cret", 403, { "x-error-code": "GatedRepo" }, /is gated.*account of the token in HF_TOKEN/],
  [
    "s3cret",
    401,
    { "x-error-message": "Invalid credentials in Authorization header" },
    /refused the token in HF_TOKEN/,
  ],
  [undefined, 401, { "x-error-message": "Invalid username or password." }, /no model of that name/],
  [undefined, 403, {}, /Could not download.*status 403/],
])("with the token %s, a %i with %j is given its true cause", async (token, status, headers, cause) => {
  vi.stubEnv("HF_TOKEN", token);
  interfere = (url) => (url.includes("/resolve/") ? [status, headers] : undefined);
  await expect(fetchFromHub(request)).rejects.toThrow(cause);
});

test("a login's token is used, and follows neither a file nor a paging link to another host", async () => {
  writeFileSync(join(request.cacheFolder, "token"), "saved\n");
  const seen: string[] = [];
  const other = createServer(({ url, headers }, response) => {
    seen.push(`${url} ${headers.authorization}`);
    response.end(url === "/page" ? "[]" : "GRAPH");
  });
  const elsewhere = `http://127.0.0.1:${await listen(other)}`;
  interfere = (url) => {
    if (url.includes("/tree/")) return [200, { link: `<${elsewhere}/page>; rel="next"` }];
    return url.endsWith(".onnx") ? [302, { location: `${elsewhere}/blob` }] : undefined;
  };
  const { folder } = await fetchFromHub(request);
  expect(readFileSync(join(folder, "model.onnx"), "utf8")).toBe("GRAPH");
  expect(new Set(requests.map(({ authorization }) => authorization))).toEqual(new Set(["Bearer saved"]));
  expect(new Set(seen)).toEqual(new Set(["/page undefined", "/blob undefined"]));
});

test.each([
  ["MatMul", true],
  ["DynamicQuantizeLinear", false],
])("a graph with %s takes batches: %s", async (operator, takesBatches) => {
  files.set("onnx/model.onnx", operator);
  expect(await readEncoderFolder((await fetchFromHub(request)).folder)).toMatchObject({ takesBatches });
});

test.each(["broken", "short"] as const)("a %s download leaves nothing, and the next one works", async (kind) => {
  fault = kind;
  await expect(fetchFromHub(request)).rejects.toThrow(/Could not download owner\/model.*HF_ENDPOINT/);
  expect(readdirSync(join(request.cacheFolder, "encoders", "owner--model"))).toEqual([]);
  fault = undefined;
  expect((await fetchFromHub(request)).revision).toBe(COMMIT);
});

test("an unknown name, a model without ONNX, and being offline are each named", async () => {
  await expect(fetchFromHub({ ...request, name: "owner/typo" })).rejects.toThrow("no model of that name");
  files.delete("onnx/model.onnx");
  await expect(fetchFromHub(request)).rejects.toThrow(/has no onnx\/model.onnx.*export it/);
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  await expect(fetchFromHub(request)).rejects.toThrow("HF_HUB_OFFLINE");
});

test("a proxy is used, unless NO_PROXY lists the host", async () => {
  const tunnels: (string | undefined)[] = [];
  const proxy = createServer().on("connect", ({ url }, client) => {
    tunnels.push(url);
    const hub = connect(hubPort, "127.0.0.1").on("error", () => client.destroy());
    client.on("error", () => hub.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(hub).pipe(client);
  });
  vi.stubEnv("HTTP_PROXY", `http://127.0.0.1:${await listen(proxy)}`);
  await fetchFromHub(request);
  expect(new Set(tunnels.splice(0))).toEqual(new Set([`127.0.0.1:${hubPort}`]));
  vi.stubEnv("NO_PROXY", "127.0.0.1");
  await fetchFromHub({ ...request, revision: "d".repeat(40) });
  expect(tunnels).toEqual([]);
});
