#!/usr/bin/env python3
"""The speed baseline: the paper's Algorithm 2 plus one check by retraining, as a careful
NumPy and scikit-learn user would write it (downdated Hessian, warm-started refits, BLAS threads).

    baseline.py emotion-vectors [--limit 100] [-o results.jsonl]

Prints the time per query, not counting loading and the first fit.
"""

import argparse
import copy
import json
import time

import numpy as np
import tasks
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.linear_model import LogisticRegression


def with_intercept(matrix):
    ones = np.ones((matrix.shape[0], 1))
    return sparse.hstack([matrix, ones]).tocsr() if sparse.issparse(matrix) else np.hstack([matrix, ones])


def hessian_solver(design, curvature, penalty):
    """solve(removed, x) = H⁻¹x, where H is the mean Hessian of the remaining rows, rescaled to N rows."""
    count = design.shape[0]
    if not sparse.issparse(design):
        full = (design.T * curvature) @ design

        def solve_dense(removed, x):
            lost = (design[removed].T * curvature[removed]) @ design[removed]
            hessian = (full - lost) * count / (count - len(removed)) + np.diag(penalty)
            return linalg.cho_solve(linalg.cho_factor(hessian, check_finite=False), x, check_finite=False)

        return solve_dense

    transposed = design.T.tocsr()
    jacobi = sparse.diags(1 / (transposed.power(2) @ curvature + penalty))

    def solve_sparse(removed, x):
        weights = curvature * count / (count - len(removed))
        weights[removed] = 0
        hessian = LinearOperator(jacobi.shape, lambda v: transposed @ (weights * (design @ v)) + penalty * v, dtype=float)
        return cg(hessian, x, rtol=1e-5, M=jacobi)[0]

    return solve_sparse


def shrink(design, residuals, solve, x, probability, threshold):
    """Algorithm 2: the rows it would remove, or an empty array."""
    slope = probability * (1 - probability) * (-1 if probability > threshold else 1)
    candidates, removed = np.arange(design.shape[0]), np.arange(0)
    while True:
        influences = (slope * residuals * (design @ solve(removed, x)))[candidates]
        order = np.argsort(-influences, kind="stable")
        enough = np.flatnonzero(np.cumsum(influences[order]) > abs(probability - threshold))
        if not len(enough) or enough[0] + 1 == len(removed):
            return removed
        candidates = removed = candidates[order[: enough[0] + 1]]


def run(task: tasks.Task, limit: int) -> tuple[float, list[dict]]:
    """Seconds per query, and each query's result."""
    features, labels, queries = task.arrays()
    queries = queries[:limit]
    solver = "newton-cg" if sparse.issparse(features) else "newton-cholesky"
    model = LogisticRegression(C=1 / task.l2, solver=solver, tol=1e-10, warm_start=True).fit(features, labels)
    model.set_params(tol=1e-6)
    fitted, before = (model.predict_proba(rows)[:, 1] for rows in (features, queries))
    design, query_design = with_intercept(features), with_intercept(queries)
    solve = hessian_solver(design, fitted * (1 - fitted), np.r_[np.full(features.shape[1], task.l2), 0])

    results, start = [], time.perf_counter()
    for index, probability in enumerate(before):
        x = query_design[index].toarray().ravel() if sparse.issparse(design) else query_design[index]
        removed = shrink(design, fitted - labels, solve, x, probability, task.threshold)
        weights = np.ones(len(labels))
        weights[removed] = 0
        status = "not-found"
        if len(removed):
            refit = copy.deepcopy(model).fit(features, labels, sample_weight=weights)
            after = refit.predict_proba(queries[index : index + 1])[0, 1]
            status = "flipped" if (after > task.threshold) != (probability > task.threshold) else "unconfirmed"
        results.append({"status": status, "k": len(removed) or None, "rows": removed.tolist()})
    return (time.perf_counter() - start) / len(results), results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=tasks.NAMES)
    parser.add_argument("--limit", type=int, default=100)
    parser.add_argument("-o", "--output", type=argparse.FileType("w"))
    options = parser.parse_args()
    seconds, results = run(tasks.named(options.task), options.limit)
    if options.output:
        options.output.writelines(json.dumps(result) + "\n" for result in results)
    flipped = sum(result["status"] == "flipped" for result in results)
    print(f"{options.task}: {flipped} of {len(results)} flipped, {1000 * seconds:.1f} ms per query")


if __name__ == "__main__":
    main()
