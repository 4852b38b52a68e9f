#!/usr/bin/env python3
"""Writes train.npy and test.npy beside each set's CSV files: the paper's "BoW", the mean of spaCy's word vectors.

Sets that are missing are skipped, and no file is replaced.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import spacy

SETS = ("sst2", "emotion", "hate", "essays", "tweets")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that `flipset reproduce --download` filled")
    parser.add_argument("--model", default="en_core_web_md", help="another of spaCy's models")
    parser.add_argument("--into", type=Path, help="write to INTO/SET/, and not beside the CSV files")
    options = parser.parse_args()
    data, model = options.data, options.model
    tables = [table for name in SETS for part in ("train", "test") if (table := data / name / f"{part}.csv").exists()]
    if not tables:
        parser.error(f"{data} holds none of {', '.join(SETS)}. See docs/guide/reproducing.md.")
    if not spacy.util.is_package(model):
        parser.error(f"the word vectors are not installed. Run: python3 -m spacy download {model}")

    nlp = spacy.load(model)
    for table in tables:
        matrix = (options.into or data) / table.relative_to(data).with_suffix(".npy")
        if matrix.exists():
            print(f"Kept {matrix}")
            continue
        with table.open(newline="", encoding="utf-8") as file:
            vectors = [nlp.make_doc(row["text"]).vector for row in csv.DictReader(file)]
        matrix.parent.mkdir(parents=True, exist_ok=True)
        np.save(matrix, np.array(vectors, dtype=np.float32))
        print(f"Wrote {matrix}, with release {nlp.meta['version']}")


if __name__ == "__main__":
    main()
