import { createWriteStream, existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { type Dispatcher, fetch, type Response } from "undici";
import { InputError } from "../../base/errors.js";
import { option } from "../../base/options.js";
import { baseAddress, networkReason, openDispatcher } from "../http.js";
import { externalWeightsOf, GRAPH_PATHS } from "./folder.js";

const COMMIT = /^[0-9a-f]{40}$/;

export interface Download {
  folder: string;
  revision?: string;
}

export interface HubRequest {
  name: string;
  /** A commit. Without one: the copy downloaded before, or else the main branch. */
  revision?: string;
  cacheFolder: string;
  onNotice?: (message: string) => void;
}

interface Connection extends HubRequest {
  dispatcher: Dispatcher;
  endpoint: URL;
}

function endpointOf(): URL {
  const url = baseAddress(process.env.HF_ENDPOINT || "https://huggingface.co");
  if (url) return url;
  throw new InputError(
    "bad-option",
    "HF_ENDPOINT must be an http or https address with no password. Use HF_TOKEN to sign in.",
  );
}

/** Undefined if the hub has no such file, or will not show it. */
async function request(hub: Connection, path: string): Promise<Response | undefined> {
  const { HF_TOKEN } = process.env;
  const response = await fetch(new URL(`${hub.name}/resolve/${hub.revision ?? "main"}/${path}`, hub.endpoint), {
    dispatcher: hub.dispatcher,
    // fetch drops this header when it is redirected to another host.
    headers: HF_TOKEN ? { authorization: `Bearer ${HF_TOKEN}` } : {},
  });
  if (response.ok) return response;
  await response.body?.cancel();
  if ([401, 403, 404].includes(response.status)) return undefined;
  throw new Error(`HTTP ${response.status}`);
}

/** Saves the first of `paths` that the hub has. */
async function save(hub: Connection, paths: readonly string[], folder: string) {
  for (const path of paths) {
    const response = await request(hub, path);
    if (!response?.body) continue;
    const megabytes = Math.round(Number(response.headers.get("content-length")) / 1e6);
    if (megabytes >= 5) hub.onNotice?.(`Downloading ${hub.name} (${megabytes} MB) into ${hub.cacheFolder}.`);
    await pipeline(response.body, createWriteStream(join(folder, basename(path))));
    return { path, commit: response.headers.get("x-repo-commit") ?? "" };
  }
  return undefined;
}

/** Returns the commit that the files came from, if the hub tells. */
async function saveAll(connection: Connection, folder: string): Promise<string | undefined> {
  const { name, endpoint } = connection;
  const config = await save(connection, ["config.json"], folder);
  if (!config) {
    throw new InputError(
      "file-not-found",
      `There is no folder ${name}, and ${endpoint.host} offers no model of that name. ` +
        "Check the spelling, or set HF_TOKEN if the model is private.",
    );
  }
  // The rest comes from the same commit, even if the branch moves meanwhile.
  const hub = { ...connection, revision: connection.revision ?? COMMIT.exec(config.commit)?.[0] };
  const saveRequired = async (paths: readonly string[]) => {
    const saved = await save(hub, paths, folder);
    if (saved) return saved.path;
    throw new InputError(
      "unreadable-file",
      `${name} has no ${paths.join(" or ")} on ${endpoint.host}. Name an ONNX copy, such as ` +
        "Xenova/all-MiniLM-L6-v2, or export it to a folder as flipset's docs/guide/fitting.md shows.",
    );
  };
  await saveRequired(["tokenizer.json"]);
  await save(hub, ["tokenizer_config.json"], folder);
  const graph = await saveRequired(GRAPH_PATHS);
  for (const weights of await externalWeightsOf(join(folder, basename(graph)))) {
    await saveRequired([graph.replace(basename(graph), weights)]);
  }
  return hub.revision;
}

function explained(error: unknown, { name, endpoint, cacheFolder }: Connection): Error {
  if (error instanceof InputError) return error;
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
  const hub = { ...request, endpoint: endpointOf(), dispatcher: openDispatcher() };
  let unfinished: string | undefined;
  try {
    await mkdir(home, { recursive: true });
    unfinished = await mkdtemp(join(home, "unfinished-"));
    const revision = await saveAll(hub, unfinished);
    const folder = join(home, revision ?? "main");
    await rename(unfinished, folder).catch((error: unknown) => {
      // Another process may have finished the same download first.
      if (!existsSync(folder)) throw error;
    });
    if (revision && !request.revision) await writeFile(join(home, "latest"), revision);
    return { folder, revision };
  } catch (error) {
    throw explained(error, hub);
  } finally {
    if (unfinished) await rm(unfinished, { recursive: true, force: true });
    await hub.dispatcher.destroy();
  }
}

/** The folder that holds a hub model's files. The network is used only the first time. */
export async function fetchFromHub(request: HubRequest): Promise<Download> {
  const home = join(request.cacheFolder, "encoders", request.name.replace("/", "--"));
  const latest = await readFile(join(home, "latest"), "utf8").catch(() => "");
  const revision = request.revision ?? COMMIT.exec(latest)?.[0];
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
