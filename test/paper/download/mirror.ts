import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { zipSync } from "fflate";
import { onTestFinished, vi } from "vitest";

export type Reply = string | Uint8Array | ((response: ServerResponse) => void);
/** By the end of the path. */
export type Files = Record<string, Reply>;

/** A loopback server that lasts for one test. */
export async function startMirror(files: Files): Promise<{ mirror: string; requests: string[] }> {
  for (const name of ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"]) vi.stubEnv(name, "");
  const requests: string[] = [];
  const server = createServer(({ url = "" }, response) => {
    requests.push(url);
    const reply = Object.entries(files).find(([end]) => url.endsWith(end))?.[1];
    if (typeof reply === "function") reply(response);
    else response.writeHead(reply === undefined ? 404 : 200).end(reply);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  return { mirror: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

export const range = (length: number) => Array.from({ length }, (_, at) => at);

export function sst2File(rows: readonly { id: string; text: string; label: number | string }[]): string {
  return rows
    .map(({ id, text, label }) => JSON.stringify({ document: text, label: Number(label), idx: id }))
    .join("\n");
}

export function emotionFile(rows: readonly (readonly [string, string])[]): string {
  return `text;emotion\n${rows.map((row) => `${row.join(";")}\n`).join("")}`;
}

export function hateArchive(rows: readonly Record<string, string | undefined>[]): Uint8Array {
  const index = rows.map((row) => `${row.id},${row.user_id},${row.subforum_id},0,${row.label}\n`).join("");
  const texts = rows.flatMap(({ id, text }) => (text === undefined ? [] : [[`all_files/${id}.txt`, text]]));
  const files = [["annotations_metadata.csv", `file_id,user_id,subforum_id,num_contexts,label\n${index}`], ...texts];
  const entries = files.map(([path, text]) => [`hate-speech-dataset-b802137/${path}`, Buffer.from(text)]);
  return zipSync(Object.fromEntries(entries), { level: 0 });
}

/** Cells are given as they stand in the file, one character a byte. */
export function essayFiles(rows: readonly { id: number | string; cell: string; score: number | string }[]): Files {
  const header =
    "essay_id\tessay_set\tessay\trater1_domain1\trater2_domain1\trater3_domain1\tdomain1_score\trater1_domain2\n";
  const lines = rows.map(({ id, cell, score }) => `${id}\t1\t${cell}\t1\t1\t\t${score}\t\n`);
  const fold = (at: number) => Buffer.from(header + lines.filter((_, row) => row % 5 === at).join(""), "latin1");
  return Object.fromEntries(range(5).map((at) => [`/data/fold_${at}/test.tsv`, fold(at)]));
}
