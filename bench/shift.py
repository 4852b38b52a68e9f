#!/usr/bin/env python3
"""Moves statistics of the whole model on adult, and has scikit-learn or LightGBM fit the changed rows again.

    FLIPSET_DATA=data PYTHONPATH=python bench/shift.py [TASK ...]

It trains on the first 8,000 rows, measures on the first 4,000 test rows, and holds out the rest. Exits 1 if a refit
does not pass the line.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import flipset
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from tasks import DATA
from trainers import ADULT_ROWS, Deployment, on_table

COMMAND = Path(__file__).parent.parent / "dist/cli/main.js"
MEASURED_ROWS = 4000
FLIPPED_SHARE, LOSS_CUT = 0.1, 0.02
# Seeds that flipset never uses.
RERUN_SEEDS = range(70_001, 70_051)
LOGISTIC = on_table(LogisticRegression(solver="newton-cholesky", tol=1e-12))


def adult(name: str) -> pd.DataFrame:
    table = pd.read_csv(DATA / "adult" / name, skipinitialspace=True)
    return table.assign(income=table.income.str.startswith(">").astype(int))


def split(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    return table.drop(columns="income"), table.income


TRAIN, TEST = adult("train.csv")[:ADULT_ROWS], adult("test.csv")
MEASURED, HELD_OUT = TEST[:MEASURED_ROWS], TEST[MEASURED_ROWS:]


def gap(model, table: pd.DataFrame) -> float:
    predicted, men = model.predict(split(table)[0]), table.sex == "Male"
    return predicted[men].mean() - predicted[~men].mean()


def loss(model, table: pd.DataFrame) -> float:
    return log_loss(table.income, model.predict_proba(split(table)[0]))


def by_command(train: pd.DataFrame, *flags: str) -> tuple[dict, pd.DataFrame]:
    """The record, and the corrected table that the command wrote."""
    with tempfile.TemporaryDirectory() as folder:
        for name, table in {"train": train, "measured": MEASURED, "held": HELD_OUT}.items():
            table.to_csv(Path(folder, f"{name}.csv"), index=False)

        def run(*arguments: str) -> str:
            return subprocess.run(["node", COMMAND, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout

        run("fit", "train.csv", "--label", "income", "-o", "m.flipset")
        record = run("shift", "m.flipset", "--on", "measured.csv", "--test", "held.csv", "-o", "new.csv", "--json", *flags)
        return json.loads(record), pd.read_csv(Path(folder, "new.csv"))


def reported(name: str, record: dict, refit: float, more: str = "") -> bool:
    statistic = record["statistic"]

    def moved(figures: dict) -> str:
        return f"{figures['before']:.3f} to {figures['after']:.3f}"

    print(
        f"{name}: {record['status']}, k {record['k']}; line {statistic['to']:.5f}, flipset {statistic['after']:.5f}, "
        f"refit {refit:.5f}; held out {moved(statistic['test'])}, accuracy {moved(statistic['test']['accuracy'])}{more}",
        flush=True,
    )
    return refit < statistic["to"]


def halve_gap(action: str) -> bool:
    line = gap(clone(LOGISTIC).fit(*split(TRAIN)), MEASURED) / 2
    record, corrected = by_command(TRAIN, "--gap", "sex=Male", "--to", str(line), "--action", action)
    return reported(f"gap-{action}", record, gap(clone(LOGISTIC).fit(*split(corrected)), MEASURED))


def cut_loss() -> bool:
    flipped = np.random.default_rng(0).permutation(len(TRAIN)) < FLIPPED_SHARE * len(TRAIN)
    noisy = TRAIN.assign(income=TRAIN.income ^ flipped)
    line = loss(clone(LOGISTIC).fit(*split(noisy)), MEASURED) - LOSS_CUT
    record, corrected = by_command(noisy, "--loss", "--to", str(line))
    refit = loss(clone(LOGISTIC).fit(*split(corrected)), MEASURED)
    return reported("loss", record, refit, f"; {flipped[record['rows']].mean():.1%} of the rows were flipped")


def halve_boosted_gap() -> bool:
    from lightgbm import LGBMClassifier

    task = Deployment(on_table(LGBMClassifier(num_leaves=15, n_jobs=1, verbose=-1)), *split(TRAIN), MEASURED)
    line = gap(task.without([]), MEASURED) / 2
    with flipset.fit(task.estimator, task.rows, task.labels) as model:
        test = (*split(HELD_OUT), HELD_OUT.sex == "Male")
        result = model.shift(split(MEASURED)[0], gap=MEASURED.sex == "Male", to=line, test=test, progress=False)
    held = sum(gap(task.rerun(result.rows, seed), MEASURED) < line for seed in RERUN_SEEDS)
    more = f"; {result.record['retrainings']} retrainings; held in {held} of {len(RERUN_SEEDS)} fresh reruns"
    return reported("gap-boosted", result.record, gap(task.without(result.rows), MEASURED), more)


TASKS = {
    "gap-remove": lambda: halve_gap("remove"),
    "gap-relabel": lambda: halve_gap("relabel"),
    "loss": cut_loss,
    "gap-boosted": halve_boosted_gap,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(TASKS):
        sys.exit(f"No such task: {', '.join(unknown)}. The tasks are {', '.join(TASKS)}.")
    sys.exit(not all([TASKS[name]() for name in sys.argv[1:] or TASKS]))
