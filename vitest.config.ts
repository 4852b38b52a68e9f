import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  // Tests import src/, so paper/ must too: with dist/ beside it, each class would exist twice.
  resolve: { alias: { "#src": fileURLToPath(new URL("src", import.meta.url)) } },
  test: {
    // One spare, since many tests wait on a server, a browser or a timer.
    maxWorkers: availableParallelism() + 1,
    include: ["test/**/*.test.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
