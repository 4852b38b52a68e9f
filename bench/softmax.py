"""scikit-learn's side of softmax.ts, which runs it. It makes its own features, and fails on any disagreement."""

import copy
import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from check import TOLERANCE
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from tasks import DATA, Task
from threadpoolctl import threadpool_limits

EMOTIONS = Task(DATA / "emotion6/train.csv", DATA / "emotion6/test.csv")
CONFIRMED = 40


def tight(**settings):
    return LogisticRegression(solver="newton-cg", tol=1e-11, max_iter=1000, **settings)


def features_of(kind, train, test):
    if kind == "counts":
        return EMOTIONS.arrays()[::2]
    if kind == "dense":
        return [np.load(DATA / f"emotion/{split}.npy").astype(float) for split in ("train", "test")]
    columns = make_column_transformer(
        (StandardScaler(), ["age", "hours-per-week"]), (OneHotEncoder(), ["education", "race", "sex"])
    )
    return columns.fit_transform(train), columns.transform(test)


def largest_gap(model, queries, found):
    return np.abs(model.predict_proba(queries) - pd.DataFrame(found)[model.classes_].to_numpy()).max()


def agreement(kind, path):
    given = json.loads(Path(path).read_text())
    train, test = pd.DataFrame(given["train"]), pd.DataFrame(given["test"])
    features, queries = features_of(kind, train, test)
    models = {
        "unweighted": tight().fit(features, train.label),
        "weighted": tight(class_weight="balanced").fit(features, train.label, train.weight),
    }
    for name, model in models.items():
        gap = largest_gap(model, queries, given["found"][name])
        line = f"{kind}, {name}: {len(test)} test rows of {len(model.classes_)} classes differ by at most {gap:.1e}"
        print(line) if gap <= TOLERANCE else sys.exit(line)


def confirm(path):
    records = [json.loads(line) for line in Path(path).read_text().splitlines()]
    features, labels, queries = EMOTIONS.arrays()
    first = tight(warm_start=True).fit(features, labels)
    gaps = []
    for at in range(0, len(records), len(records) // CONFIRMED):
        record, query = records[at], queries[at]
        kept = np.delete(np.arange(len(labels)), record["rows"])
        model = copy.deepcopy(first).fit(features[kept], labels[kept])
        gaps.append(largest_gap(model, query, [record["after"]["probabilities"]]))
        before, after = first.predict(query)[0], model.predict(query)[0]
        if (
            before == after
            or [before, after] != [record["before"]["label"], record["after"]["label"]]
            or not gaps[-1] <= TOLERANCE
        ):
            sys.exit(f"Row {at}: scikit-learn goes from {before} to {after}, and differs by {gaps[-1]:.1e}")
    print(f"scikit-learn confirms {len(gaps)} flips, and differs by at most {max(gaps):.1e}")


def refit():
    features, labels, _ = EMOTIONS.arrays()

    def seconds(model):
        with threadpool_limits(1):
            start = time.process_time()
            model.fit(features, labels)
            return time.process_time() - start

    default = np.median([seconds(LogisticRegression(max_iter=1000)) for _ in range(3)])
    print(json.dumps({"with its defaults": default, "tight enough to confirm a flip": seconds(tight())}))


if __name__ == "__main__":
    {"agreement": agreement, "confirm": confirm, "refit": refit}[sys.argv[1]](*sys.argv[2:])
