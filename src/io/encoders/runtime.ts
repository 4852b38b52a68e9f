import { availableParallelism } from "node:os";
import { InputError } from "../../base/errors.js";
import type { Network } from "../../features/transformer.js";
import type { EncoderFiles } from "./folder.js";

// The little that we use of onnxruntime-node, which is optional and so cannot lend its types.
interface Tensor {
  readonly dims: readonly number[];
  readonly data: unknown;
}

interface Session {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  /** From version 1.22. */
  readonly inputMetadata?: readonly { name: string; type?: string }[];
  run(inputs: Record<string, Tensor>, outputs: readonly string[]): Promise<Record<string, Tensor>>;
}

export interface Runtime {
  InferenceSession: { create(path: string, options: object): Promise<Session> };
  Tensor: new (type: string, data: BigInt64Array | Int32Array, dims: readonly number[]) => Tensor;
}

const PACKAGE: string = "onnxruntime-node";
const STATE_OUTPUTS = ["last_hidden_state", "token_embeddings"];
const INPUTS = new Map<string, (id: number) => number>([
  ["input_ids", (id) => id],
  ["attention_mask", () => 1],
  ["token_type_ids", () => 0],
]);

export async function importRuntime(): Promise<Runtime> {
  process.env.ORT_DISABLE_TELEMETRY ??= "1";
  try {
    const module = await import(PACKAGE);
    return module.default ?? module;
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const state = code === "ERR_MODULE_NOT_FOUND" ? "is not installed" : `did not load (${message.split("\n")[0]})`;
    throw new InputError(
      "missing-dependency",
      `Transformer features need ONNX Runtime, which ${state}. Install it beside flipset: ` +
        `ONNXRUNTIME_NODE_INSTALL=skip npm install ${PACKAGE} (in a clone of flipset, add --no-save --save-dev)`,
      { cause },
    );
  }
}

function unusable(path: string, problem: string, cause?: unknown): InputError {
  const advice = "Use a BERT-family model exported for feature extraction, as flipset's docs/guide/fitting.md shows.";
  return new InputError("unreadable-file", `${path} ${problem}. ${advice}`, { cause });
}

function inputsFor(runtime: Runtime, session: Session, sequences: readonly Int32Array[]): Record<string, Tensor> {
  const ids = sequences.flatMap((sequence) => [...sequence]);
  const dims = [sequences.length, sequences[0].length];
  const inputs = [...INPUTS].filter(([name]) => session.inputNames.includes(name));
  return Object.fromEntries(
    inputs.map(([name, valueFor]) => {
      const values = ids.map(valueFor);
      return session.inputMetadata?.find((input) => input.name === name)?.type === "int32"
        ? [name, new runtime.Tensor("int32", Int32Array.from(values), dims)]
        : [name, new runtime.Tensor("int64", BigInt64Array.from(values, BigInt), dims)];
    }),
  );
}

export async function openNetwork(runtime: Runtime, { graphPath, takesBatches }: EncoderFiles): Promise<Network> {
  const session = await runtime.InferenceSession.create(graphPath, {
    // Left to itself the runtime counts the host's cores, not a container's, and spins while it waits.
    intraOpNumThreads: availableParallelism(),
    extra: { session: { intra_op: { allow_spinning: "0" } } },
    logSeverityLevel: 4,
  }).catch((cause: Error) => {
    throw unusable(graphPath, `did not load as an ONNX model (${cause.message.trim()})`, cause);
  });
  const unknownInput = session.inputNames.find((name) => !INPUTS.has(name));
  if (unknownInput) throw unusable(graphPath, `asks for the input "${unknownInput}"`);
  const output = STATE_OUTPUTS.find((name) => session.outputNames.includes(name)) ?? session.outputNames[0];
  // A tagger's or language model's scores have the shape of hidden states, and would pass for them.
  if (output.endsWith("logits")) throw unusable(graphPath, `gives "${output}", not hidden states`);

  return {
    takesBatches,
    async run(sequences) {
      const { length } = sequences[0];
      const outputs = await session.run(inputsFor(runtime, session, sequences), [output]).catch((cause: Error) => {
        throw unusable(graphPath, `failed on a text of ${length} tokens (${cause.message.trim()})`, cause);
      });
      const { dims, data } = outputs[output];
      if (dims.length !== 3 || dims[0] !== sequences.length || dims[1] !== length || !(data instanceof Float32Array)) {
        throw unusable(graphPath, `gives "${output}", which is not one float32 vector a token`);
      }
      if (!data.every(Number.isFinite)) throw unusable(graphPath, "gave a value that is not finite");
      return data;
    },
  };
}
