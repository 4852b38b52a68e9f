import { parseHTML } from "linkedom";
import type { FlipRecord } from "../../src/record/record.js";
import { embeddedBlocks } from "../../src/report/embed.js";

export const recordsIn = (page: string): FlipRecord[] => JSON.parse(String(embeddedBlocks(Buffer.from(page))[0]));
export const textOf = (page: string) =>
  parseHTML(page).document.querySelector("main")?.textContent?.replace(/\s+/g, " ");
