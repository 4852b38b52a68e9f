import {
  type Copy,
  type Example,
  prepareEmotion,
  prepareEssays,
  prepareHate,
  prepareSst2,
  prepareTweets,
} from "./prepare.js";
import type { Split } from "./split.js";

export interface Source {
  readonly repository: string;
  readonly commit: string;
  readonly credit: string;
  readonly terms: string;
  /** What to know before reading the rows, or comparing results. */
  readonly caution?: string;
  readonly rows: { readonly train: number; readonly test: number };
  /** SHA-256 of train.csv followed by test.csv, as used for the published figures. */
  readonly digest?: string;
  prepare(copy: Copy): Promise<Split<Example>>;
}

const NO_TERMS = "none stated, so ask its makers before passing it on";

export const SOURCES: ReadonlyMap<string, Source> = new Map(
  Object.entries<Source>({
    sst2: {
      repository: "successar/instance_attributions_NLP",
      commit: "2fc3a3fe5d70e58e3f1f576adc14772d662afa18",
      credit: "Socher et al. 2013",
      terms: NO_TERMS,
      rows: { train: 6920, test: 872 },
      digest: "81ac9192a8921761566c4057b62d35ea417dd1684a74ad04c92fb1d80235486d",
      prepare: prepareSst2,
    },
    emotion: {
      repository: "Neo-Zenith/text-message-sentiment-analyzer",
      commit: "231884675f13eaefbef464c939597996a326e0ea",
      credit: "Saravia et al. 2018",
      terms: "for education and research only",
      caution: "It holds explicit language.",
      rows: { train: 9025, test: 1003 },
      digest: "63c451492fcd6c0fed80526eae3afacc46eab1596994d71b58d4cebfc0e54ad8",
      prepare: prepareEmotion,
    },
    hate: {
      repository: "Vicomtech/hate-speech-dataset",
      commit: "b802137e8314c38a8d4faa965f9908d6c8e7a84d",
      credit: "de Gibert et al. 2018",
      terms: "CC BY-SA 3.0 ES, https://creativecommons.org/licenses/by-sa/3.0/es/",
      caution: "It holds offensive language from a white-supremacist forum.",
      rows: { train: 9632, test: 1071 },
      digest: "966e859bb949d5a83b6e11cd8ec1bd72a2afa05899ab21275a7a63c55bf6f0cc",
      prepare: prepareHate,
    },
    essays: {
      repository: "Rokeer/aes",
      commit: "687873b61be559a8cc0dbbd4b7ca41244e69b9bd",
      credit: "the Hewlett Foundation (ASAP-AES)",
      terms: NO_TERMS,
      caution:
        "As the paper's authors had it, label 1 is a raw score of 18 or more, which only two of the eight prompts can reach.",
      rows: { train: 11_678, test: 1298 },
      digest: "dd91fe948160ebc703f69f5436a04584543ebebe2604112be978d76fb4709e31",
      prepare: prepareEssays,
    },
    tweets: {
      repository: "laxmimerit/twitter-data",
      commit: "101ebe28367c65359a61b9f54ac446932cc401d9",
      credit: "Go et al. 2009 (inferred: the copy names no source)",
      terms: NO_TERMS,
      caution:
        "It holds explicit language. This sample of tweets differs from the one behind flipset's published figures " +
        "and from the paper's, so its results will differ from both.",
      rows: { train: 18_000, test: 1000 },
      prepare: prepareTweets,
    },
  }),
);
