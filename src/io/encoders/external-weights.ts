// The files in which an ONNX graph keeps its weights.

import { readFileSync, statSync } from "node:fs";
import { chunksOf } from "../read-file.js";

/** Protocol buffers for an entry whose key is "location", up to the tag of its value. */
const LOCATION = Buffer.from("\x0a\x08location\x12", "latin1");
/** A tensor's `external_data` is the only list of such entries that is field 13. Lengths take one byte or two. */
const ENTRY = /j[\x80-\xff]?[^\x80-\xff]$/;
const LONGEST_ENTRY = 1 << 14;

/**
 * Their paths from the graph's folder, each once. A search of the bytes finds tensors at any depth, and needs no room for
 * a graph of gigabytes.
 */
export function externalWeightsOf(graphPath: string): string[] {
  const paths = new Set<string>();
  let bytes = Buffer.alloc(0);
  for (const chunk of chunksOf(graphPath)) {
    bytes = Buffer.concat([bytes.subarray(-LONGEST_ENTRY), chunk]);
    for (let at = bytes.indexOf(LOCATION); at >= 0; at = bytes.indexOf(LOCATION, at + 1)) {
      if (!ENTRY.test(bytes.toString("latin1", Math.max(0, at - 3), at))) continue;
      const sized = at + LOCATION.length;
      const isLong = bytes[sized] >= 0x80;
      const start = sized + (isLong ? 2 : 1);
      const end = start + (isLong ? bytes[sized] - 0x80 + (bytes[sized + 1] << 7) : bytes[sized]);
      if (end <= bytes.length) paths.add(bytes.toString("utf8", start, end));
    }
  }
  return [...paths];
}

/** Those that release 0.1.0 put into a fingerprint: two fixed names, and only for a small graph. */
export function weightsKnownToFirstRelease(graphPath: string): string[] {
  if (statSync(graphPath).size > 64 << 20) return [];
  const graph = readFileSync(graphPath);
  return ["model.onnx_data", "model.onnx.data"].filter((name) => graph.includes(name));
}
