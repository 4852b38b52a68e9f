import type { HttpBindings } from "@hono/node-server";
import type { Context, MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { InputError } from "../base/errors.js";
import type { ApiFailure } from "./protocol.js";

export type Env = { Bindings: HttpBindings };

/** A request that is turned away for its form, not for its content. */
export class Refusal extends Error {
  readonly status: ContentfulStatusCode;
  readonly code: string;

  constructor(status: ContentfulStatusCode, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export function answerFailure(error: Error, c: Context<Env>): Response {
  const failure = (code: string): ApiFailure => ({ error: { code, message: error.message } });
  if (error instanceof Refusal) return c.json(failure(error.code), error.status);
  if (error instanceof InputError) return c.json(failure(error.code), 400);
  return c.json(failure("failed"), 500);
}

// Any port will do, so that a forwarded one works: a rebound DNS name shows in the name alone.
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?$/;

/** Keeps other sites' pages, open in the same browser, from reading the training rows or starting work. */
export const ownPageOnly: MiddlewareHandler<Env> = (c, next) => {
  const host = c.req.header("host")?.toLowerCase() ?? "";
  if (!LOOPBACK_HOST.test(host)) {
    throw new Refusal(403, "bad-host", "flipset answers only as 127.0.0.1 or localhost. Use the address it printed.");
  }
  const origin = c.req.header("origin");
  // A browser sends no Origin for an image or a script, but it says where the request came from.
  const fromElsewhere = c.req.path.startsWith("/api/") && c.req.header("sec-fetch-site")?.endsWith("-site");
  if (fromElsewhere || (origin !== undefined && origin !== `http://${host}`)) {
    throw new Refusal(403, "bad-origin", "flipset does not answer requests made by other sites' pages.");
  }
  return next();
};

export const protectiveHeaders = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
  },
  strictTransportSecurity: false,
  xFrameOptions: "DENY",
});

/** Room for the ids of a set of several hundred thousand rows. */
export const MAX_BODY_BYTES = 8 * 2 ** 20;

/** hono's `bodyLimit` fails on a chunked body, unless its adapter may replace the global `Request` and `Response`. */
async function readBytes(c: Context<Env>): Promise<Buffer> {
  const refuse = () =>
    new Refusal(413, "too-large", `The request is over ${MAX_BODY_BYTES / 2 ** 20} MB. Send less, or use the library.`);
  if (Number(c.req.header("content-length")) > MAX_BODY_BYTES) throw refuse();
  const chunks: Buffer[] = [];
  let size = 0;
  // Destroying the stream would close the connection before the refusal is sent.
  for await (const chunk of c.env.incoming.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw refuse();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export async function readJson(c: Context<Env>): Promise<unknown> {
  if (!/^application\/json\s*(;|$)/i.test(c.req.header("content-type") ?? "")) {
    throw new Refusal(415, "not-json", 'Send the body as JSON, with the header "Content-Type: application/json".');
  }
  const bytes = await readBytes(c);
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    throw new Refusal(400, "not-json", `The body is not JSON in UTF-8: ${(error as Error).message}.`);
  }
}
