import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { getRequestListener } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { answerFailure, type Env, ownPageOnly, protectiveHeaders, Refusal } from "./guards.js";
import { DEFAULT_PORT } from "./port.js";
import { apiRoutes } from "./routes.js";
import { Session, type SessionOptions } from "./session.js";
import { chooseToken, requireToken } from "./token.js";

const LOOPBACK = "127.0.0.1";
// The same folder from src/server and from dist/server.
const PAGE = fileURLToPath(new URL("../../dist/page/", import.meta.url));

export interface ServerOptions extends SessionOptions {
  /** Tried in turn; 0 stands for any free port. By default the usual port, and then any. */
  ports?: readonly number[];
  /** By default FLIPSET_TOKEN, or else a random one. */
  token?: string;
}

export interface RunningServer {
  /** Opens the page, and holds the token. */
  url: string;
  token: string;
  port: number;
  warnings: string[];
  /** Cancels whatever is running. */
  close(): Promise<void>;
}

export function createApp(session: Session, token: string): Hono<Env> {
  const { hash } = session.model;
  const pageFile = serveStatic<Env>({
    root: PAGE,
    onNotFound(_, c) {
      const name = c.req.path.slice(1) || "index.html";
      throw new Refusal(404, "not-found", `The page has no file ${name}. In a checkout, run "npm run build".`);
    },
  });
  return new Hono<Env>()
    .use(protectiveHeaders, ownPageOnly, async (c, next) => {
      await next();
      c.header("cache-control", "no-store");
    })
    .use("/api/*", requireToken(token), async (c, next) => {
      await next();
      c.header("flipset-model", hash);
      c.header("flipset-session", session.fingerprint);
    })
    .route("/api", apiRoutes(session))
    .on("GET", ["/", "/icon.svg", "/assets/:name{[\\w-]+\\.\\w+}"], pageFile)
    .notFound((c) => {
      throw new Refusal(
        404,
        "not-found",
        `There is no ${c.req.method} ${c.req.path}. docs/reference/json-api.md lists the routes.`,
      );
    })
    .onError(answerFailure);
}

async function listen(server: Server, [port, ...others]: readonly number[]): Promise<void> {
  try {
    await once(server.listen(port, LOOPBACK), "listening");
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (code !== "EADDRINUSE" && code !== "EACCES") throw cause;
    if (others.length > 0) return listen(server, others);
    const problem = code === "EACCES" ? "is not open to you" : "is in use";
    throw new InputError("bad-option", `Port ${port} ${problem}. Give another with ${option("port")}, or 0 for any.`, {
      cause,
    });
  }
}

/** Serves the page and its API on loopback, and audits the test rows meanwhile unless the judge is costly. */
export async function startServer(
  model: Model,
  tests: Queries | undefined,
  options: ServerOptions,
): Promise<RunningServer> {
  const token = chooseToken(options.token);
  const session = new Session(model, tests, options);
  const server = createServer(getRequestListener(createApp(session, token).fetch, { overrideGlobalObjects: false }));
  await listen(server, options.ports ?? [DEFAULT_PORT, 0]);
  session.audit?.start();
  const { port } = server.address() as AddressInfo;
  const moved = `Port ${DEFAULT_PORT} is in use, so this is port ${port}. A browser keeps reviews apart by port.`;
  return {
    url: `http://${LOOPBACK}:${port}/?${new URLSearchParams({ token })}`,
    token,
    port,
    warnings: options.ports || port === DEFAULT_PORT ? [] : [moved],
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await Promise.all([closed, session.audit?.stop()]);
    },
  };
}
