"""Which training rows does a fine-tuned encoder's decision rest on? Every set is judged by fine-tuning again.

pip install torch transformers
npx flipset demo --save example
python python/examples/fine_tune.py example
"""

import argparse
import time
import zlib
from copy import deepcopy
from functools import cache
from pathlib import Path

import flipset
import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from transformers import AutoModel, AutoTokenizer

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TOKENS = 12


@cache
def pretrained():
    return AutoTokenizer.from_pretrained(ENCODER), AutoModel.from_pretrained(ENCODER)


class FineTuned(ClassifierMixin, BaseEstimator):
    """Trains the encoder's six layers and a linear head. Only its table of word pieces stays as it was."""

    def __init__(self, epochs=2, steps_per_epoch=6, random_state=0):
        self.epochs, self.steps_per_epoch, self.random_state = epochs, steps_per_epoch, random_state

    def fit(self, X, y):
        texts = np.asarray(X, dtype=object)
        self.classes_, labels = np.unique(y, return_inverse=True)
        torch.manual_seed(self.random_state)
        # Without dropout, and with each text's batch fixed by its hash, removing rows changes nothing for the others.
        # A shuffle would deal every batch anew, and flip close decisions by luck.
        self.encoder_ = deepcopy(pretrained()[1]).eval()
        self.encoder_.embeddings.requires_grad_(False)
        self.head_ = torch.nn.Linear(self.encoder_.config.hidden_size, len(self.classes_))
        groups = [{"params": self.encoder_.encoder.parameters(), "lr": 5e-5}, {"params": self.head_.parameters(), "lr": 1e-2}]
        optimizer = torch.optim.AdamW(groups, fused=True)
        for epoch in range(self.epochs):
            hashes = np.array([zlib.crc32(f"{self.random_state} {epoch} {text}".encode()) for text in texts])
            batches = hashes // 1000 % self.steps_per_epoch
            for batch in np.unique(batches):
                logits = self.head_(self._encode(texts[batches == batch]))
                torch.nn.functional.cross_entropy(logits, torch.as_tensor(labels[batches == batch])).backward()
                optimizer.step()
                optimizer.zero_grad()
        return self

    def _encode(self, texts):
        tokens = pretrained()[0](list(texts), padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt")
        mask = tokens["attention_mask"].unsqueeze(-1)
        return (self.encoder_(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1)

    @torch.no_grad()
    def embed(self, X):
        """What the head sees. flipset fits its surrogate model to this."""
        return self._encode(X).numpy()

    @torch.no_grad()
    def predict_proba(self, X):
        return self.head_(self._encode(X)).softmax(1).numpy()

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(1)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds train.csv and test.csv, with the columns id, label and text")
    for name, default in {"rows": 240, "queries": 3, "retrainings": 16, "threads": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default {default}")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    train, test = (pd.read_csv(args.folder / f"{name}.csv", index_col="id", keep_default_na=False) for name in ("train", "test"))
    train = train[: args.rows]

    with flipset.fit(FineTuned(), train["text"], train["label"], features=FineTuned.embed) as model:
        print(model)
        start = time.process_time()
        audit = model.audit(test["text"][: args.queries], retrainings=args.retrainings)
        print(audit.drop(columns=["rows", "ids", "record"]).to_string())
        print(f"That took {time.process_time() - start:.0f} s of Python's CPU time.")


if __name__ == "__main__":
    main()
