// The hub's library downloads the files. Its own cache is not used: that needs a POST, which read-only mirrors refuse,
// checks no file's length, and lets two processes write one file.

import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { downloadFile, listFiles, modelInfo } from "@huggingface/hub";
import { InputError } from "../../base/errors.js";
import { option } from "../../base/options.js";
import { baseAddress, networkReason, openDispatcher } from "../http.js";
import { externalWeightsOf } from "./external-weights.js";
import { GRAPH_PATHS } from "./folder.js";
import { clientOf, isSwitchedOn } from "./hub-client.js";
import { MODULES, sentenceFilesOf } from "./sentence-model.js";

const COMMIT = /^[0-9a-f]{40}$/;

interface Download {
  folder: string;
  revision: string;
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

/** Saves the files of one commit, even if the branch moves meanwhile, and returns it. */
async function saveAll(request: HubRequest, client: ReturnType<typeof clientOf>, folder: string): Promise<string> {
  const { name } = request;
  const revision =
    request.revision ?? (await modelInfo({ ...client, name, revision: "main", additionalFields: ["sha"] })).sha;
  if (!COMMIT.test(revision)) throw new Error("it names no commit");
  const sizes = new Map<string, number>();
  for await (const { path, size } of listFiles({ ...client, repo: name, revision, recursive: true }))
    sizes.set(path, size);
  const save = async (path: string, as = path) => {
    // The graph and the list of modules name these files, and are no more to be trusted than any download.
    if (as.split(/[/\\]/).includes("..")) {
      throw new InputError(
        "unreadable-file",
        `${name} names the file "${as}", which is outside its folder. Choose another encoder.`,
      );
    }
    const size = sizes.get(path);
    if (size === undefined) {
      throw new InputError(
        "unreadable-file",
        `${name} has no ${path} on ${new URL(client.hubUrl).host}. Name an ONNX copy, such as ` +
          "Xenova/all-MiniLM-L6-v2, or export it to a folder as flipset's docs/guide/fitting.md shows.",
      );
    }
    if (size >= 5e6)
      request.onNotice?.(`Downloading ${name} (${Math.round(size / 1e6)} MB) into ${request.cacheFolder}.`);
    // Told where the file is, the library does not ask the hub again, for headers that some mirrors leave out.
    const url = `${client.hubUrl}/${name}/resolve/${revision}/${path.split("/").map(encodeURIComponent).join("/")}`;
    const file = await downloadFile({ ...client, repo: name, path, downloadInfo: { url, size, etag: revision } });
    const saved = join(folder, as);
    await mkdir(dirname(saved), { recursive: true });
    await writeFile(saved, file?.stream() ?? "");
    if ((await stat(saved)).size !== size) throw new Error(`${path} did not arrive whole`);
  };
  if (sizes.has(MODULES)) await save(MODULES);
  for (const path of ["tokenizer_config.json", ...(await sentenceFilesOf(folder))])
    if (sizes.has(path)) await save(path);
  await save("config.json");
  await save("tokenizer.json");
  const graph = GRAPH_PATHS.find((path) => sizes.has(path)) ?? GRAPH_PATHS[0];
  await save(graph, "model.onnx");
  for (const weights of externalWeightsOf(join(folder, "model.onnx")))
    await save(posix.join(posix.dirname(graph), weights), weights);
  return revision;
}

function explained(error: unknown, { name, cacheFolder }: HubRequest, endpoint: URL): Error {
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
  const [endpoint, dispatcher] = [endpointOf(), openDispatcher()];
  const client = clientOf(request.name, endpoint, dispatcher, request.onNotice);
  let unfinished: string | undefined;
  try {
    await mkdir(home, { recursive: true });
    unfinished = await mkdtemp(join(home, "unfinished-"));
    const revision = await saveAll(request, client, unfinished);
    const folder = join(home, revision);
    await rename(unfinished, folder).catch((error: unknown) => {
      // Another process may have finished the same download first.
      if (!existsSync(folder)) throw error;
    });
    if (!request.revision) await writeFile(join(home, "latest"), revision);
    return { folder, revision };
  } catch (error) {
    throw explained(client.failures[0] ?? error, request, endpoint);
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
  if (revision && existsSync(join(home, revision))) return { folder: join(home, revision), revision };
  if (isSwitchedOn(process.env.HF_HUB_OFFLINE)) {
    throw new InputError(
      "unreadable-file",
      `${request.name} has not been downloaded, and HF_HUB_OFFLINE is set. Unset it, or give ${option("encoder")} a folder.`,
    );
  }
  return download(request, home);
}
