#!/usr/bin/env python3
"""Writes train.npy and test.npy with the BERT features of the paper's released program: the pooler layer's output.

pooler.py data/sst2 features/pooler/sst2
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

NAME = "google-bert/bert-base-uncased"
BATCH = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path, help="a folder with train.csv and test.csv")
    parser.add_argument("into", type=Path, help="a new folder")
    parser.add_argument("--max-tokens", type=int, default=512)
    options = parser.parse_args()
    if options.into.exists():
        parser.error(f"{options.into} exists. Name a new folder.")
    tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModel.from_pretrained(NAME)
    for part in ("train", "test"):
        with (options.set / f"{part}.csv").open(newline="", encoding="utf-8") as file:
            texts = [row["text"] for row in csv.DictReader(file)]
        features = np.empty((len(texts), model.config.hidden_size), np.float32)
        # Texts of like length share a batch, which saves padding.
        order = np.argsort([len(text) for text in texts])
        for rows in np.split(order, range(BATCH, len(order), BATCH)):
            batch = [texts[row] for row in rows]
            tokens = tokenizer(batch, padding=True, truncation=True, max_length=options.max_tokens, return_tensors="pt")
            with torch.inference_mode():
                features[rows] = model(**tokens).pooler_output.numpy()
        options.into.mkdir(parents=True, exist_ok=True)
        np.save(options.into / f"{part}.npy", features)


if __name__ == "__main__":
    main()
