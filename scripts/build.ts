import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, rmSync } from "node:fs";
import { createRequire } from "node:module";

const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");

async function step(script: string): Promise<void> {
  if (existsSync(new URL(script, import.meta.url))) await import(script);
}

rmSync("dist", { recursive: true, force: true });
await step("../kernels/build.ts");
execFileSync(process.execPath, [tsc, "--noCheck"], { stdio: "inherit" });
if (existsSync("dist/cli/main.js")) chmodSync("dist/cli/main.js", 0o755);
await step("./build-demo-data.ts");
await step("./build-page.ts");
