#!/usr/bin/env python3
"""Times an audit of german-forest on one worker and on two, from Python and from the command.

    FLIPSET_DATA=data PYTHONPATH=python bench/workers.py [QUERIES]

Exits 1 if their records differ. With --trainer, this is the command's trainer.
"""

import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import flipset
import pandas as pd
from sklearn.base import clone
from trainers import COMMAND, Deployment, named


def be_trainer(task: Deployment) -> None:
    models = {}
    for line in sys.stdin:
        request, reply = json.loads(line), {}
        if request["do"] == "train":
            model = clone(task.estimator).set_params(randomforestclassifier__random_state=request["seed"])
            models[request["name"]] = model.fit(task.rows.iloc[request["rows"]], request["labels"])
        elif request["do"] == "predict":
            model = models[request["name"]]
            cases = [task.rows.iloc[case].to_dict() if isinstance(case, int) else case["values"] for case in request["cases"]]
            reply = {"classes": model.classes_.tolist(), "probabilities": model.predict_proba(pd.DataFrame(cases)).tolist()}
        print(json.dumps(reply), flush=True)


def from_python(task: Deployment, queries: pd.DataFrame, jobs: int) -> list[dict]:
    with flipset.fit(task.estimator, task.rows, task.labels, n_jobs=jobs) as model:
        return list(model.audit(queries, progress=False).record)


def compare(name: str, audit) -> bool:
    records, seconds = {}, {}
    for jobs in (1, 2):
        start = time.perf_counter()
        records[jobs] = audit(jobs)
        seconds[jobs] = time.perf_counter() - start
    same = records[1] == records[2]
    times = f"{seconds[1]:.1f} s on one worker and {seconds[2]:.1f} s on two, {seconds[1] / seconds[2]:.2f} times as fast"
    print(f"{name}: {times}; {'the same' if same else 'OTHER'} records", flush=True)
    return same


def main(task: Deployment, count: int, folder: Path) -> bool:
    queries = task.queries[:count]
    task.rows.assign(label=task.labels).to_csv(folder / "train.csv", index=False)
    queries.to_csv(folder / "test.csv", index=False)
    trainer = shlex.join([sys.executable, str(Path(__file__).resolve()), "--trainer"])

    def run(*words: object) -> None:
        subprocess.run([*COMMAND, *map(str, words), "--trainer", trainer], check=True, capture_output=True)

    def from_command(jobs: int) -> str:
        run("audit", folder / "model.flipset", folder / "test.csv", "--jobs", jobs, "-o", folder / f"{jobs}.jsonl")
        return (folder / f"{jobs}.jsonl").read_text()

    run("fit", folder / "train.csv", "-o", folder / "model.flipset")
    return all([compare("Python", lambda jobs: from_python(task, queries, jobs)), compare("command", from_command)])


if __name__ == "__main__":
    if sys.argv[1:] == ["--trainer"]:
        be_trainer(named("german-forest"))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(not main(named("german-forest"), int(sys.argv[1]) if sys.argv[1:] else 20, Path(scratch)))
