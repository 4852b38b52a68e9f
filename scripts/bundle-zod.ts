import { build } from "vite";

await build({
  configFile: false,
  logLevel: "warn",
  build: {
    lib: { entry: "src/base/zod.ts", formats: ["es"], fileName: "zod" },
    outDir: "dist/base",
    emptyOutDir: false,
    reportCompressedSize: false,
    license: { fileName: "zod.license.md" },
  },
});
