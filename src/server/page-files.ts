import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import { Hono } from "hono";
import { type Env, Refusal } from "./guards.js";

// The same folder from src/server and from dist/server.
const PAGE = new URL("../../dist/page/", import.meta.url);
const TYPES = new Map([
  [".html", "text/html; charset=utf-8"],
  [".js", "text/javascript; charset=utf-8"],
  [".css", "text/css; charset=utf-8"],
  [".svg", "image/svg+xml"],
]);

async function send(name: string): Promise<Response> {
  const content = await readFile(new URL(name, PAGE), "utf8").catch(() => {
    throw new Refusal(404, "not-found", `The page has no file ${name}. In a checkout, run "npm run build".`);
  });
  return new Response(content, { headers: { "content-type": TYPES.get(extname(name)) ?? "text/plain" } });
}

export function pageFiles(): Hono<Env> {
  return new Hono<Env>()
    .get("/", () => send("index.html"))
    .get("/icon.svg", () => send("icon.svg"))
    .get("/assets/:name{[\\w-]+\\.\\w+}", (c) => send(`assets/${c.req.param("name")}`));
}
