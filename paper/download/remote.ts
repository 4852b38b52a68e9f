import { fetch, type Response } from "undici";
import { InputError } from "#src/base/errors.js";
import { networkReason, openDispatcher } from "#src/io/http.js";
import { sizeText } from "#src/io/limits.js";
import { readStream } from "#src/io/read-file.js";

interface Patience {
  readonly mostBytes: number;
  /** How long the server may send nothing. A slow download that keeps moving is never cut off. */
  readonly silentSeconds: number;
}

/** The largest source is a few megabytes. */
const USUAL_PATIENCE: Patience = { mostBytes: 64 * 2 ** 20, silentSeconds: 60 };
const STALLS = ["UND_ERR_HEADERS_TIMEOUT", "UND_ERR_BODY_TIMEOUT"];
const CUTS = ["UND_ERR_SOCKET", "UND_ERR_RES_CONTENT_LENGTH_MISMATCH", "ECONNRESET"];

function failure(url: URL, reason: string, cause?: unknown): InputError {
  return new InputError("unreadable-file", `Could not download ${url.href}: ${reason}.`, { cause });
}

function adviceOn(status: number): string {
  if (status === 404 || status === 410)
    return "The copy is not there; see flipset's docs/guide/reproducing.md for other ways";
  return status === 429 || status >= 500 ? "Try again later" : "Check that your network allows this address";
}

async function bodyOf(response: Response, url: URL, mostBytes: number): Promise<Buffer> {
  const { status, headers, body } = response;
  if (status !== 200) throw failure(url, `the server answered HTTP ${status}. ${adviceOn(status)}`);
  const oversized = () => failure(url, `it is larger than ${sizeText(mostBytes)}, so it is not the expected file`);
  if (Number(headers.get("content-length")) > mostBytes) throw oversized();
  const bytes = body ? await readStream(body, mostBytes, oversized) : Buffer.alloc(0);
  if (/^\s*<(?:!doctype|html)/i.test(bytes.toString("latin1", 0, 256))) {
    throw failure(url, "the server sent a web page instead. Check whether your network wants you to sign in");
  }
  return bytes;
}

function explained(error: unknown, url: URL, { silentSeconds }: Patience): InputError {
  if (error instanceof InputError) return error;
  const reason = networkReason(error);
  if (STALLS.includes(reason)) return failure(url, `nothing arrived for ${silentSeconds} s. Try again`, error);
  if (CUTS.includes(reason)) return failure(url, "the connection closed before the end of the file. Try again", error);
  return failure(url, `${reason}. Check the connection and HTTPS_PROXY`, error);
}

/** A whole file, in memory. An abort throws the signal's reason. */
export async function fetchBytes(url: URL, signal?: AbortSignal, patience = USUAL_PATIENCE): Promise<Buffer> {
  const timeout = 1000 * patience.silentSeconds;
  const dispatcher = openDispatcher({ headersTimeout: timeout, bodyTimeout: timeout });
  try {
    return await bodyOf(await fetch(url, { dispatcher, signal }), url, patience.mostBytes);
  } catch (error) {
    signal?.throwIfAborted();
    throw explained(error, url, patience);
  } finally {
    await dispatcher.destroy();
  }
}
