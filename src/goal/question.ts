// Repair's files still use the former names.

export type { SearchSpec as Question } from "./spec.js";
export * from "./spec.js";
