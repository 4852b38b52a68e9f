import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { downloadFile, HubApiError, type ListFileEntry, listFiles, modelInfo } from "@huggingface/hub";
import { type Dispatcher, fetch, Headers, type RequestInit } from "undici";
import { InputError } from "../../base/errors.js";
import { option } from "../../base/options.js";
import { baseAddress, networkReason, openDispatcher } from "../http.js";
import { externalWeightsOf, GRAPH_PATHS } from "./folder.js";

const COMMIT = /^[0-9a-f]{40}$/;

interface Download {
  folder: string;
  revision?: string;
}

interface HubRequest {
  name: string;
  /** A commit. Without one: the copy downloaded before, or else the main branch. */
  revision?: string;
  cacheFolder: string;
  onNotice?: (message: string) => void;
}

function endpointOf(): URL {
  const url = baseAddress(process.env.HF_ENDPOINT || "https://huggingface.co");
  if (url) return url;
  throw new InputError(
    "bad-option",
    "HF_ENDPOINT must be an http or https address with no password. Use HF_TOKEN to sign in.",
  );
}

function clientOf(endpoint: URL, dispatcher: Dispatcher) {
  const { HF_TOKEN } = process.env;
  const send = (url: string, init?: RequestInit) => {
    const headers = new Headers(init?.headers);
    // The library's `accessToken` refuses a mirror's own tokens. fetch drops this on a redirect to another host.
    if (HF_TOKEN) headers.set("authorization", `Bearer ${HF_TOKEN}`);
    return fetch(url, { ...init, headers, dispatcher });
  };
  return { hubUrl: endpoint.href.slice(0, -1), fetch: send as unknown as typeof globalThis.fetch };
}

/** Saves the files of one commit, even if the branch moves meanwhile, and returns it. */
async function saveAll(request: HubRequest, client: ReturnType<typeof clientOf>, folder: string): Promise<string> {
  const { name } = request;
  const revision =
    request.revision ?? (await modelInfo({ ...client, name, revision: "main", additionalFields: ["sha"] })).sha;
  if (!COMMIT.test(revision)) throw new Error("it names no commit");
  const source = { ...client, repo: name, revision };
  const files = new Map<string, ListFileEntry>();
  for await (const file of listFiles({ ...source, recursive: true })) files.set(file.path, file);
  const save = async (...choices: string[]) => {
    const [file] = choices.flatMap((path) => files.get(path) ?? []);
    if (!file) {
      throw new InputError(
        "unreadable-file",
        `${name} has no ${choices.join(" or ")} on ${new URL(client.hubUrl).host}. Name an ONNX copy, such as ` +
          "Xenova/all-MiniLM-L6-v2, or export it to a folder as flipset's docs/guide/fitting.md shows.",
      );
    }
    const { path, size, oid: etag = "" } = file;
    if (size >= 5e6)
      request.onNotice?.(`Downloading ${name} (${Math.round(size / 1e6)} MB) into ${request.cacheFolder}.`);
    // Without this the library asks for an ETag, which some mirrors do not send.
    const downloadInfo = { size, etag, url: `${client.hubUrl}/${name}/resolve/${revision}/${path}` };
    const content = await downloadFile({ ...source, path, downloadInfo });
    await writeFile(join(folder, basename(path)), content?.stream() ?? "");
    return path;
  };
  await save("config.json");
  await save("tokenizer.json");
  if (files.has("tokenizer_config.json")) await save("tokenizer_config.json");
  const graph = await save(...GRAPH_PATHS);
  for (const weights of await externalWeightsOf(join(folder, basename(graph)))) {
    await save(graph.replace(basename(graph), weights));
  }
  return revision;
}

function explained(error: unknown, { name, cacheFolder }: HubRequest, endpoint: URL): Error {
  if (error instanceof InputError) return error;
  if (error instanceof HubApiError && [401, 403, 404].includes(error.statusCode)) {
    return new InputError(
      "file-not-found",
      `There is no folder ${name}, and ${endpoint.host} offers no model of that name. ` +
        "Check the spelling, or set HF_TOKEN if the model is private.",
    );
  }
  const { code, path } = error as NodeJS.ErrnoException;
  if (path || code === "ENOSPC") {
    const advice = "Make room there, or set FLIPSET_CACHE to another folder.";
    return new InputError("unwritable-file", `Cannot save ${name} in ${cacheFolder} (${code}). ${advice}`, {
      cause: error,
    });
  }
  return new InputError(
    "unreadable-file",
    `Could not download ${name} from ${endpoint.host} (${networkReason(error)}). ` +
      `Check the connection, HF_ENDPOINT and HTTPS_PROXY, or give ${option("encoder")} a folder.`,
    { cause: error },
  );
}

/** A folder takes its final name only once it is whole, so an interrupted download is never used. */
async function download(request: HubRequest, home: string): Promise<Download> {
  const [endpoint, dispatcher] = [endpointOf(), openDispatcher()];
  let unfinished: string | undefined;
  try {
    await mkdir(home, { recursive: true });
    unfinished = await mkdtemp(join(home, "unfinished-"));
    const revision = await saveAll(request, clientOf(endpoint, dispatcher), unfinished);
    const folder = join(home, revision);
    await rename(unfinished, folder).catch((error: unknown) => {
      // Another process may have finished the same download first.
      if (!existsSync(folder)) throw error;
    });
    if (!request.revision) await writeFile(join(home, "latest"), revision);
    return { folder, revision };
  } catch (error) {
    throw explained(error, request, endpoint);
  } finally {
    if (unfinished) await rm(unfinished, { recursive: true, force: true });
    await dispatcher.destroy();
  }
}

/** The folder that holds a hub model's files. The network is used only the first time. */
export async function fetchFromHub(request: HubRequest): Promise<Download> {
  const home = join(request.cacheFolder, "encoders", request.name.replace("/", "--"));
  const latest = await readFile(join(home, "latest"), "utf8").catch(() => "");
  const revision = request.revision ?? COMMIT.exec(latest)?.[0];
  // Release 0.1.0 saved under "main" when the hub named no commit.
  const folder = join(home, revision ?? "main");
  if (existsSync(folder)) return { folder, revision };
  if (/^(1|true|yes|on)$/i.test(process.env.HF_HUB_OFFLINE ?? "")) {
    throw new InputError(
      "unreadable-file",
      `${request.name} has not been downloaded, and HF_HUB_OFFLINE is set. Unset it, or give ${option("encoder")} a folder.`,
    );
  }
  return download(request, home);
}
