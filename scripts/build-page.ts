import { fileURLToPath } from "node:url";
import { build } from "vite";

await build({
  configFile: false,
  root: fileURLToPath(new URL("../web", import.meta.url)),
  logLevel: "warn",
  build: {
    outDir: fileURLToPath(new URL("../dist/page", import.meta.url)),
    emptyOutDir: true,
    reportCompressedSize: false,
    modulePreload: false,
    // The content security policy allows no data: addresses.
    assetsInlineLimit: 0,
    // Preact is bundled, so its notice ships with it.
    license: { fileName: "licenses.md" },
  },
});
