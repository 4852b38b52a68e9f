import { execFileSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { createRequire } from "node:module";

const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");

rmSync("dist", { recursive: true, force: true });
await import("../kernels/build.js");
for (const project of [".", "paper"]) {
  execFileSync(process.execPath, [tsc, "--noCheck", "--project", project], { stdio: "inherit" });
}
chmodSync("dist/cli/main.js", 0o755);
await import("./bundle-zod.js");
await import("./build-demo-data.js");
await import("./build-page.js");
