// Loopback is open to every user of the computer, so the API asks for a token that only the printed address holds.
import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import type { MiddlewareHandler } from "hono";
import { badOption } from "../base/options.js";
import { type Env, Refusal } from "./guards.js";

/** What RFC 6750 allows in a bearer token. */
const TOKEN = /^[\w.~+/-]+=*$/;

/** The user's own token, or a random one. */
export function chooseToken(given = process.env.FLIPSET_TOKEN): string {
  if (!given) return randomBytes(24).toString("hex");
  if (TOKEN.test(given)) return given;
  throw badOption("FLIPSET_TOKEN may hold only letters, digits and - . _ ~ + /. Unset it to get a random token.");
}

/** Digests are all of one length, which `timingSafeEqual` needs. */
const digest = (text: string) => createHash("sha256").update(text).digest();

/** No cookie will do: a browser sends those to every port of a host, so also to other users' servers. */
export function requireToken(token: string): MiddlewareHandler<Env> {
  const expected = digest(token);
  return (c, next) => {
    const [, given = ""] = /^Bearer +(\S+)$/i.exec(c.req.header("authorization") ?? "") ?? [];
    if (timingSafeEqual(digest(given), expected)) return next();
    c.header("www-authenticate", 'Bearer realm="flipset"');
    const wayOut = 'Send the one in the address that flipset printed, as "Authorization: Bearer TOKEN".';
    throw new Refusal(401, "bad-token", `The token is ${given ? "wrong" : "missing"}. ${wayOut}`);
  };
}
