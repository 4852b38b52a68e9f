// This build beside another, in turns: the same hashes, statuses and sizes, and the time of a whole audit.
// Arguments: the other build's dist/cli/main.js, then task names.
import { COMMAND, fitTask, median, rounded, sum } from "./harness.js";

const [other, ...names] = process.argv.slice(2);
const ROUNDS = Number(process.env.FLIPSET_ROUNDS ?? 7);
const ROWS = process.env.FLIPSET_ROWS ?? "100";
const ACTIONS = process.env.FLIPSET_ACTIONS?.split(",") ?? ["remove", "relabel"];

const lines = (names.length > 0 ? names : ["sst2-counts", "emotion-vectors"]).flatMap((name) => {
  const builds = [other, COMMAND].map((command) => fitTask(name, command));
  return ACTIONS.map((action) => {
    const rounds = Array.from({ length: ROUNDS }, () =>
      builds.map((task) => task.audit("--limit", ROWS, "--action", action)),
    );
    const [theirs, ours] = rounds[0].map(({ records }) => records);
    const ratios = rounds.map(([first, second]) => second.seconds / first.seconds);
    const same = (field: "model" | "status" | "k" | "rows") =>
      ours.filter((record, at) => String(record[field]) === String(theirs[at][field])).length;
    return {
      task: `${name}, ${action}`,
      "same hash": same("model") === ours.length,
      "same status": same("status"),
      "same k": same("k"),
      "same rows": same("rows"),
      "total k": sum(ours.map(({ k }) => k ?? 0)),
      theirs: sum(theirs.map(({ k }) => k ?? 0)),
      "time over theirs": rounded(median(ratios)),
      range: `${rounded(Math.min(...ratios))} to ${rounded(Math.max(...ratios))}`,
    };
  });
});
console.table(lines);
