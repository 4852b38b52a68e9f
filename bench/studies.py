"""The greedy refitting loop in NumPy, and NumPy's word on flipset's set, for one study.

Takes a JSON object with the study's `path`, `label`, `coefficient`, `categorical`, `groupBy`, `rounds` and `rows`.
"""

import json
import statistics
import sys
import time

import numpy as np
import pandas as pd

study = json.loads(sys.argv[1])
table = pd.read_csv(study["path"])
group_by = study.get("groupBy")


def design():
    features = table.drop(columns=[study["label"], group_by or "id"])
    features = pd.get_dummies(features, columns=study["categorical"]).assign(intercept=1)
    return features.to_numpy(float), table[study["label"]].to_numpy(float), list(features).index(study["coefficient"])


def greedy():
    """Refits, removes the row whose exact leave-one-out effect is best, and repeats until the sign changes."""
    x, y, column = design()
    sign = 0
    for removed in range(len(y)):
        spread = x @ np.linalg.pinv(x.T @ x, rcond=1e-11, hermitian=True)
        theta = spread.T @ y
        sign = sign or np.sign(theta[column])
        if sign * theta[column] < 0:
            return removed
        share = 1 - np.einsum("ij,ij->i", spread, x)
        best = np.argmax(sign * spread[:, column] * (y - x @ theta) / np.where(share > 1e-9, share, np.inf))
        x, y = np.delete(x, best, axis=0), np.delete(y, best)
    return None


def coefficient_without(rows):
    x, y, column = design()
    x, y = np.delete(x, rows, axis=0), np.delete(y, rows)
    if np.linalg.matrix_rank(np.delete(x, column, axis=1)) == np.linalg.matrix_rank(x):
        sys.exit("The rows that are left do not determine the coefficient.")
    return np.linalg.lstsq(x, y)[0][column]


result = {"before": coefficient_without([]), "after": coefficient_without(study["rows"])} if "rows" in study else {}
times = []
for _ in range(0 if group_by else study["rounds"]):
    started = time.perf_counter()
    result["k"] = greedy()
    times.append(1000 * (time.perf_counter() - started))
    result["milliseconds"] = statistics.median(times)
print(json.dumps(result))
