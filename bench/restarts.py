#!/usr/bin/env python3
"""Looks for sets smaller than an audit's on one dense task, from other starts and with no code of flipset's.

    restarts.py emotion-vectors paper/results/emotion-vectors/search.jsonl [--sample 50] [--matrices DIR] [--l2 10]

From each start it retrains, scores every row there, and takes the top rows again, with noise that dies away.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import tasks
from baseline import with_intercept
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit, logit

# Each start draws `size` times k rows from the first `pool` times k, and ranks with this much noise at first.
STARTS = [(1, 1, 0), (3, 3, 0), (1, 4, 1), (1, 8, 0.5)]
ROUNDS = 12


class Model:
    """In coordinates where the Hessian at the optimum is about the identity."""

    def __init__(self, features, labels, l2):
        self.design, self.labels = with_intercept(features), labels
        self.penalty = np.diag([l2] * features.shape[1] + [0.0])
        self.transform = np.eye(len(self.penalty))
        self.trained = np.zeros(len(self.penalty))
        for _ in range(2):
            fitted = expit(self.design @ self.trained)
            lower = np.linalg.cholesky((self.design.T * (fitted * (1 - fitted))) @ self.design + self.penalty)
            change = np.linalg.inv(lower).T
            self.design, self.transform = self.design @ change, self.transform @ change
            self.penalty = change.T @ self.penalty @ change
            self.trained = self.retrain(np.ones(len(labels)), lower.T @ self.trained, 1e-7)
        self.lengths = (self.design**2).sum(axis=1)

    def retrain(self, weights, start, tolerance):
        def objective(parameters):
            logits, shrinkage = self.design @ parameters, self.penalty @ parameters
            loss = weights @ (np.logaddexp(0, logits) - self.labels * logits) + parameters @ shrinkage / 2
            return loss, (weights * (expit(logits) - self.labels)) @ self.design + shrinkage

        return minimize(objective, start, jac=True, method="L-BFGS-B", options={"gtol": tolerance, "ftol": 0}).x

    def influences(self, query, weights, parameters):
        """How far each row's absence lowers query · parameters, corrected for leverage."""
        fitted = expit(self.design @ parameters)
        curvatures = fitted * (1 - fitted)
        hessian = LinearOperator(
            self.penalty.shape,
            lambda v: (weights * curvatures * (self.design @ v)) @ self.design + self.penalty @ v,
            dtype=float,
        )
        direction, _ = cg(hessian, query, rtol=0.02)
        return (self.labels - fitted) * (self.design @ direction) * (1 + self.lengths * curvatures) ** (2 * weights - 1)


def flipping_set(model, query, goal, k, rows, noise, random):
    """k rows without which query · parameters is under the goal, or None."""
    parameters, ranking = model.trained, 0
    for _ in range(ROUNDS):
        weights = np.ones(len(model.labels))
        weights[rows] = 0
        parameters = model.retrain(weights, parameters, 2e-4)
        if len(rows) == k and query @ parameters < goal and query @ model.retrain(weights, parameters, 1e-7) < goal:
            return rows
        influences = model.influences(query, weights, parameters)
        ranking = 0.4 * ranking + influences / np.abs(influences).sum()
        order = np.argsort(-ranking * np.exp(noise * random.standard_normal(len(influences))))
        rows, noise = order[: max(k, int(0.7 * len(rows)))], noise / 2
    return None


def smallest_size(model, query, goal, k, random):
    top = np.argsort(-model.influences(query, np.ones(len(model.labels)), model.trained))
    for size, pool, noise in STARTS:
        rows = random.permutation(top[: pool * (k - 1)])[: size * (k - 1)]
        while k > 1 and (rows := flipping_set(model, query, goal, k - 1, rows, noise, random)) is not None:
            k, noise = k - 1, 0
    return k


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    tasks.add_dense_options(parser)
    parser.add_argument("results", type=Path, help="an audit of the task's test rows, as JSON Lines")
    parser.add_argument("--sample", type=int, default=50, help="try this many evenly spaced flips")
    options = parser.parse_args()
    task = tasks.dense_task(options)
    features, labels, queries = task.arrays()
    model, goal, random = Model(features, labels, task.l2), logit(task.threshold), np.random.default_rng(0)
    records = [json.loads(line) for line in options.results.read_text().splitlines()]
    flips = [row for row, record in enumerate(records) if record["status"] == "flipped"]
    sizes = []
    for at in np.unique(np.linspace(0, len(flips) - 1, options.sample, dtype=int)):
        record, query = records[flips[at]], np.append(queries[flips[at]], 1) @ model.transform
        if abs(expit(query @ model.trained) - record["before"]["probability"]) > 1e-4:
            parser.error(f"line {flips[at] + 1} of {options.results} is not from this task's model")
        side = np.sign(query @ model.trained - goal)
        sizes.append((record["k"], smallest_size(model, side * query, side * goal, record["k"], random)))
    given, found = np.transpose(sizes)
    print(f"{np.sum(found < given)} of {len(sizes)} sets shrank, and total k went from {given.sum()} to {found.sum()}")


if __name__ == "__main__":
    main()
