"""The benchmark tasks: which files and settings each name stands for, as scikit-learn inputs."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

DATA = Path(os.environ["FLIPSET_DATA"])
CORPORA = ("sst2", "emotion", "hate", "essays", "tweets")
NAMES = [f"{corpus}-{kind}" for corpus in CORPORA for kind in ("counts", "vectors")]


@dataclass(frozen=True)
class Task:
    train: Path
    test: Path
    l2: float = 1.0
    threshold: float = 0.5
    train_matrix: Path | None = None
    test_matrix: Path | None = None

    def arrays(self):
        """Training features, training labels and test features, in float64."""
        train, test = (pd.read_csv(path, keep_default_na=False) for path in (self.train, self.test))
        if self.train_matrix:
            features, queries = (np.load(path).astype(float) for path in (self.train_matrix, self.test_matrix))
        else:
            counts = CountVectorizer(dtype=float)
            features, queries = counts.fit_transform(train.text), counts.transform(test.text)
        return features, train.label.to_numpy(), queries


def named(name: str) -> Task:
    corpus, kind = name.rsplit("-", 1)
    folder = DATA / corpus
    files = (folder / "train.csv", folder / "test.csv")
    threshold = 0.25 if corpus == "hate" else 0.5
    if kind == "counts":
        return Task(*files, threshold=threshold)
    l2 = 10.0 if corpus in ("emotion", "hate") else 1.0
    return Task(*files, l2, threshold, folder / "train.npy", folder / "test.npy")


def add_dense_options(parser) -> None:
    parser.add_argument("task", choices=[name for name in NAMES if name.endswith("-vectors")])
    parser.add_argument("--matrices", type=Path, help="a folder with another train.npy and test.npy")
    parser.add_argument("--l2", type=float)


def dense_task(options) -> Task:
    task = named(options.task)
    folder = options.matrices or task.train.parent
    return replace(task, l2=options.l2 or task.l2, train_matrix=folder / "train.npy", test_matrix=folder / "test.npy")
