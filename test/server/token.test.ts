import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { createApp } from "../../dist/server/server.js";
import { Session } from "../../dist/server/session.js";
import { button, chromiumPath, gauge, mark, useChromium } from "./browser.js";
import { serve, textModel } from "./fixture.js";

const { model, tests } = await textModel();
const server = await serve(model);
afterAll(() => server.close());

test("every route under /api answers 401 without the token, and tells nothing of the model", async () => {
  const routes = createApp(new Session(model, undefined, {}), "unused").routes.filter(({ path }) =>
    /^\/api\b/.test(path),
  );
  expect(routes.map(({ path }) => path)).toEqual(expect.arrayContaining(["/api/model", "/api/rows"]));
  const { token } = server;
  const wrong = [{}, { authorization: `Bearer ${token}0` }, { authorization: token }, { cookie: `token=${token}` }];
  for (const { method, path } of routes) {
    for (const headers of wrong) {
      const address = new URL(`${path}?token=${token}`, server.url);
      const response = await fetch(address, { method: method === "ALL" ? "GET" : method, headers });
      expect([path, response.status, (await response.json()).error.code]).toEqual([path, 401, "bad-token"]);
      expect(response.headers.get("www-authenticate")).toContain("Bearer");
      expect(response.headers.get("flipset-model")).toBeNull();
    }
  }
  const page = await fetch(server.url);
  expect([page.headers.get("flipset-model"), page.headers.get("set-cookie")]).toEqual([null, null]);
});

test("the token is new each time, unless FLIPSET_TOKEN sets it", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const other = await serve(model);
  onTestFinished(other.close);
  expect(other.token).toMatch(/^[\da-f]{48}$/);
  expect(other.token).not.toBe(server.token);

  vi.stubEnv("FLIPSET_TOKEN", "my+own/token=");
  const own = await serve(model);
  onTestFinished(own.close);
  expect(new URL(own.url).searchParams.get("token")).toBe("my+own/token=");
  expect((await own.send("model")).status).toBe(200);
  vi.stubEnv("FLIPSET_TOKEN", "two words");
  await expect(serve(model)).rejects.toThrow("FLIPSET_TOKEN may hold only");
});

describe.skipIf(!chromiumPath)("the token, in Chromium", () => {
  const open = useChromium();

  test("lasts through a reload and a new tab, behind a forwarded port, and is asked for after a restart", async () => {
    const first = await serve(model, tests);
    const tunnel = createServer((near) => {
      const far = connect(first.port, "127.0.0.1").on("error", () => near.destroy());
      near
        .on("error", () => far.destroy())
        .pipe(far)
        .pipe(near);
    });
    await once(tunnel.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void tunnel.close());
    const bare = `http://127.0.0.1:${(tunnel.address() as AddressInfo).port}/`;
    const { page, problems } = await open(`${bare}?token=${first.token}#test=q0`);
    await mark(page, 0, "Remove", "A duplicate");
    expect(page.url()).toBe(`${bare}#test=q0`);
    await page.reload();
    await page.locator(".gauge").getByText("Removing 1 training row").waitFor();
    const tab = await page.context().newPage();
    await tab.goto(`${bare}?token=stale`);
    await tab.locator(".reviews a").waitFor();
    expect(await page.context().cookies()).toEqual([]);
    expect(problems).toEqual([]);

    await first.close();
    const second = await serve(model, tests, { ports: [first.port] });
    onTestFinished(second.close);
    await mark(page, 1, "Remove");
    await gauge(page, "failed").getByText("Open the address that it printed").waitFor();
    await tab.reload();
    await tab.getByText("This page needs its token").waitFor();
    for (const [pasted, outcome] of [
      ["“nonsense”", "That is not the token"],
      [` ${second.url} `, "2 marks"],
    ]) {
      await tab.getByLabel("The address or its token").fill(pasted);
      await button(tab, "Open").click();
      await tab.getByText(outcome).waitFor();
    }
    await gauge(page, "failed").getByRole("button", { name: "Try again" }).click();
    await page.locator(".gauge").getByText("Removing 2 training rows").waitFor();
  });
});
