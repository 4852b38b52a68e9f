export { figureFor, number, percent, points, score, shorten } from "../telling/figures.js";

export const PARTICIPLES = { remove: "removed", relabel: "relabelled", mixed: "changed" } as const;
