// Builds what the Python package carries into the given folder: the bridge with all its dependencies, and the page.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "vite";

const [folder] = process.argv.slice(2);

await import("../kernels/build.js");
await import("./build-page.js");
// The folders are laid out as in the npm package, since the code finds the page and the version by relative paths.
await build({
  configFile: false,
  logLevel: "warn",
  // Under a trainer, no work goes to other threads.
  resolve: { alias: { "#threads": resolve("src/engine/one-thread.ts") } },
  ssr: { noExternal: true },
  build: {
    ssr: "src/python-bridge/main.ts",
    target: "node20",
    outDir: join(folder, "dist/python-bridge"),
    assetsDir: "",
    emptyOutDir: true,
    reportCompressedSize: false,
    rolldownOptions: { checks: { ineffectiveDynamicImport: false } },
    license: { fileName: "licenses.md" },
  },
});
cpSync("dist/page", join(folder, "dist/page"), { recursive: true });
cpSync("LICENSE", join(folder, "LICENSE"));
const { version } = JSON.parse(readFileSync("package.json", "utf8"));
writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module", version }));
