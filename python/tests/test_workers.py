"""Trainings side by side, on joblib's own workers and on a dask cluster."""

import os
import signal
import threading
import time
import warnings
from pathlib import Path

import flipset
import joblib
import pytest
from flipset._estimator import with_threads
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

BUDGET = {"retrainings": 8, "controls": 4}


def noting(folder, die_after=None):
    """A noisy estimator that notes each process that trains it, or is sent its data. One worker may die in a training."""
    parent, log, sent = os.getpid(), Path(folder, "trained"), Path(folder, "sent")

    class Noted(RandomForestClassifier):
        def __setstate__(self, state):
            super().__setstate__(state)
            if os.getpid() != parent:
                with sent.open("a") as file:
                    file.write(f"{os.getpid()}\n")

        def fit(self, X, y):
            with log.open("a") as file:
                file.write(f"{os.getpid()}\n")
            if die_after and os.getpid() != parent and len(log.read_text().split()) > die_after:
                try:
                    Path(folder, "died").touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)
                except FileExistsError:
                    pass
            return super().fit(X, y)

    return Noted(n_estimators=4, min_samples_leaf=3, random_state=0)


def workers_in(path):
    return [pid for pid in path.read_text().split() if pid != str(os.getpid())]


def wait_until(is_so):
    for _ in range(600):
        if not is_so():
            time.sleep(0.05)


def answers(table):
    return [{name: value for name, value in record.items() if name != "estimator"} for record in table["record"]]


@pytest.fixture(scope="module")
def alone(X, y, queries, tmp_path_factory):
    with flipset.fit(noting(tmp_path_factory.mktemp("alone")), X, y) as model:
        table = model.audit(queries, **BUDGET)
    assert (table["status"] == "flipped").any()
    return answers(table)


def test_two_workers_give_the_same_records_and_are_sent_the_data_about_once(X, y, queries, alone, tmp_path):
    with flipset.fit(noting(tmp_path), X, y, n_jobs=2) as model:
        table = model.audit(queries, **BUDGET)
        assert model.verify(table).refuted == 0
    assert answers(table) == alone
    trained = workers_in(tmp_path / "trained")
    assert len(set(trained)) == 2
    assert len(workers_in(tmp_path / "sent")) <= 6 < len(trained) / 4


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_records(X, y, queries, alone, tmp_path):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.Client(**settings, local_directory=str(tmp_path)), joblib.parallel_config(backend="dask"):
        model = flipset.fit(noting(tmp_path, die_after=20), X, y, n_jobs=-1)
        table = model.audit(queries, **BUDGET)
        result = model.whatif(queries[:1], remove=["r0", "r1", "r2"], controls=0)
    # The cluster has gone, so the chart's retrainings must run here.
    with model:
        assert flipset.plot(result).svg
    assert (tmp_path / "died").exists()
    assert answers(table) == alone


def test_what_a_worker_warns_of_or_fails_on_reaches_the_caller(X, y, query):
    class Touchy(LogisticRegression):
        def fit(self, X, y):
            if len(y) == 59:
                raise MemoryError("out of room")
            if len(y) < 60:
                warnings.warn("fewer rows", UserWarning, stacklevel=1)
            return super().fit(X, y)

    with pytest.warns(UserWarning, match="fewer rows") as caught:
        model = flipset.fit(Touchy(), X, y, n_jobs=2)
    assert len(caught) == 1
    with model, pytest.raises(flipset.TrainerError, match="MemoryError: out of room") as failure:
        model.whatif(query, remove=["r0"])
    assert isinstance(failure.value.__cause__, MemoryError)


def test_a_function_that_cannot_be_sent_names_the_way_out(X, y):
    lock = threading.Lock()

    def train(X, y, seed):
        with lock:
            return DecisionTreeClassifier(random_state=seed).fit(X, y)

    with pytest.raises(flipset.TrainerError, match="n_jobs=1"):
        flipset.fit(train, X, y, n_jobs=2)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_bad_number_of_workers_is_refused(X, y, n_jobs):
    with pytest.raises(flipset.InputError, match="`n_jobs`"):
        flipset.fit(LogisticRegression(), X, y, n_jobs=n_jobs)


def test_an_estimator_s_own_threads_are_held_to_its_share():
    lightgbm, catboost = pytest.importorskip("lightgbm"), pytest.importorskip("catboost")
    for given, kept in [(-1, 2), (8, 2), (1, 1), (None, None)]:
        pipeline = make_pipeline(RandomForestClassifier(n_jobs=given))
        assert (with_threads(pipeline, 2)[0].n_jobs, pipeline[0].n_jobs) == (kept, given)
    assert with_threads(lightgbm.LGBMClassifier(), 2).n_jobs == 2
    assert with_threads(catboost.CatBoostClassifier(), 2).get_params()["thread_count"] == 2


def test_a_worker_that_is_interrupted_fails_the_question_and_the_next_one_works(X, y, query):
    def train(X, y, seed):
        if len(y) == 59:
            raise KeyboardInterrupt
        return LogisticRegression().fit(X, y)

    with flipset.fit(train, X, y, n_jobs=2) as model:
        with pytest.raises(flipset.TrainerError, match="ended by KeyboardInterrupt"):
            model.whatif(query, remove=["r0"])
        assert model.whatif(query, remove=["r0", "r1"]).k == 2


def test_a_training_that_outlasts_a_redacted_question_still_has_its_warning_withheld(X, y, query, tmp_path, recwarn):
    parent, gate = os.getpid(), tmp_path / "gate"

    def train(X, y, seed):
        if len(y) == 59:
            os.kill(parent, signal.SIGINT)
            wait_until(gate.exists)
            warnings.warn("a secret row", UserWarning, stacklevel=1)
        return LogisticRegression().fit(X, y)

    with flipset.fit(train, X, y, n_jobs=2) as model:
        with pytest.raises(KeyboardInterrupt):
            model.whatif(query, remove=["r0"], redact=True)
        gate.touch()
        wait_until(lambda: recwarn.list)
    assert [str(each.message) for each in recwarn] == ["The estimator gave a UserWarning. `redact` withholds what it says."]
