// A folder imports only from the lines above its own. CONTRIBUTING.md says what each is for.
const CORE = [
  ["base"],
  ["linalg", "table", "record"],
  ["features", "loss", "telling"],
  ["task"],
  ["solver"],
  ["goal"],
  ["influence"],
  ["proof"],
  ["search"],
  ["engine"],
  ["model"],
  ["judge"],
  ["cause"],
  ["fit", "query"],
  ["api"],
];
const LAYERS = [
  ...CORE,
  ["verify", "report", "threads"],
  ["io"],
  ["results", "queue"],
  ["server"],
  ["cli", "python-bridge"],
];

const within = (folders) => `^src/(${folders.join("|")})/`;
const forbid = (name, from, to) => ({ name, severity: "error", from, to });

export default {
  forbidden: [
    ...LAYERS.flatMap((layer, depth) =>
      layer.map((folder) =>
        forbid(
          "one-way",
          { path: within([folder]), pathNot: "^src/cli/main\\.ts$" },
          { path: "^(src|paper|web)/", pathNot: within([folder, ...LAYERS.slice(0, depth).flat()]) },
        ),
      ),
    ),
    forbid("unlisted-folder", { path: "^src/.+/", pathNot: within(LAYERS.flat()) }, {}),
    forbid("no-cycle", {}, { circular: true }),
    forbid("unresolved", {}, { couldNotResolve: true, pathNot: "^onnxruntime-node$" }),
    forbid("core-without-node", { path: within([...CORE.flat(), "verify"]) }, { dependencyTypes: ["core"] }),
    forbid(
      "verify-has-its-own-solver",
      { path: within(["verify"]) },
      {
        path: within(["linalg", "loss", "solver", "goal", "influence", "proof", "search", "engine"]),
        dependencyTypesNot: ["type-only"],
      },
    ),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.check.json" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "types", "default"] },
  },
};
