"""Prints NumPy's GFLOP/s on one thread for the two dense products, as JSON. Arguments: rows, columns, batch."""

import json
import os
import sys
import timeit

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

rows, columns, batch = map(int, sys.argv[1:])


def rate(left: np.ndarray, right: np.ndarray) -> float:
    return 2 * rows * columns * batch / min(timeit.repeat(lambda: left @ right, number=1, repeat=20)) / 1e9


rates = {}
for name, kind in (("f32", np.float32), ("f64", np.float64)):
    matrix = np.full((rows, columns), 0.5, kind)
    rates[name] = [rate(matrix, np.ones((columns, batch), kind)), rate(matrix.T, np.ones((rows, batch), kind))]
print(json.dumps(rates))
