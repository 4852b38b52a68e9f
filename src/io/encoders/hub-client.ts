// Requests to the hub. Its library leaves the token, waiting and the meaning of a refusal to its caller.

import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Dispatcher, fetch, Headers, type RequestInit, type Response } from "undici";
import { InputError } from "../../base/errors.js";

const RETRIED = [429, 500, 502, 503, 504];
const RETRIES = 4;
/** The hub counts requests in windows of five minutes. */
const LONGEST_WAIT_SECONDS = 300;
const SIGN_IN = "set HF_TOKEN or run hf auth login";

interface Token {
  value: string;
  origin: string;
}

export const isSwitchedOn = (value = ""): boolean => /^(1|true|yes|on)$/i.test(value);

function savedToken(): Token | undefined {
  const { HF_TOKEN_PATH, HF_HOME, XDG_CACHE_HOME, HF_HUB_DISABLE_IMPLICIT_TOKEN } = process.env;
  if (isSwitchedOn(HF_HUB_DISABLE_IMPLICIT_TOKEN)) return undefined;
  const origin =
    HF_TOKEN_PATH || join(HF_HOME || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "huggingface"), "token");
  try {
    return { value: readFileSync(origin, "utf8"), origin };
  } catch {
    return undefined;
  }
}

/** From where Python's huggingface_hub takes it. */
function findToken(): Token | undefined {
  const { HF_TOKEN } = process.env;
  const token = HF_TOKEN ? { value: HF_TOKEN, origin: "HF_TOKEN" } : savedToken();
  const value = token?.value.replace(/\s/g, "");
  return token && value ? { ...token, value } : undefined;
}

function secondsToWait({ headers, status }: Response, retry: number): number {
  const reset = status === 429 ? /\bt=(\d+)/.exec(headers.get("ratelimit") ?? "")?.[1] : undefined;
  return Number(/^\d+$/.exec(headers.get("retry-after") ?? "")?.[0] ?? reset ?? 2 ** retry);
}

function refusalOf({ status, headers }: Response, name: string, { host, href }: URL, token?: Token): Error {
  const said = headers.get("x-error-message") ?? "";
  const unreadable = (message: string) => new InputError("unreadable-file", message);
  if (token && said.startsWith("Invalid credentials")) {
    return unreadable(`${host} refused the token in ${token.origin}. Renew it, or remove it if ${name} is public.`);
  }
  if (headers.get("x-error-code") === "GatedRepo") {
    const then = token ? `with the account of the token in ${token.origin}` : `and then ${SIGN_IN}`;
    return unreadable(`${name} is gated. Ask for access at ${href}${name}, ${then}.`);
  }
  if (status === 429) {
    return unreadable(`${host} is limiting requests. Try again in a few minutes${token ? "" : `, or ${SIGN_IN}`}.`);
  }
  // Not to give away that a private model exists, the hub answers a stranger's typo with 401.
  if (status !== 401 && status !== 404) return new Error(`status ${status}${said && `: ${said}`}`);
  const advice = token ? `and that the token in ${token.origin} may read it` : `or ${SIGN_IN} if the model is private`;
  return new InputError(
    "file-not-found",
    `There is no folder ${name}, and ${host} offers no model of that name. Check the spelling, ${advice}.`,
  );
}

/** The options that the hub's library takes. Its `fetch` gives only answers that succeeded. */
export function clientOf(name: string, endpoint: URL, dispatcher: Dispatcher, onNotice?: (message: string) => void) {
  const token = findToken();
  const send = async (url: string | URL, init?: RequestInit): Promise<Response> => {
    const headers = new Headers(init?.headers);
    // Not the library's `accessToken`, which refuses a mirror's own tokens, and goes wherever a paging link points.
    // fetch itself drops the header on a redirect to another host.
    if (token && new URL(url).origin === endpoint.origin) headers.set("authorization", `Bearer ${token.value}`);
    for (let retry = 0; ; retry++) {
      const response = await fetch(url, { ...init, headers, dispatcher });
      if (response.ok) return response;
      await response.body?.cancel();
      const seconds = secondsToWait(response, retry);
      if (!RETRIED.includes(response.status) || retry === RETRIES || seconds > LONGEST_WAIT_SECONDS)
        throw refusalOf(response, name, endpoint, token);
      onNotice?.(`${endpoint.host} is busy (status ${response.status}). Trying again in ${seconds} s.`);
      await sleep(1000 * seconds);
    }
  };
  // Of a failed download, the library passes on only the message.
  const failures: unknown[] = [];
  const sendAndNote: typeof send = (url, init) =>
    send(url, init).catch((error: unknown) => {
      failures.push(error);
      throw error;
    });
  return { hubUrl: endpoint.href.slice(0, -1), fetch: sendAndNote as unknown as typeof globalThis.fetch, failures };
}
