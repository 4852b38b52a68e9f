import signal

import flipset
import numpy as np
import pandas as pd
import pytest
from flipset import _session
from flipset._engine import Engine
from sklearn.linear_model import LogisticRegression


@pytest.fixture(autouse=True)
def interruptible():
    """A shell starts a job in the background with Ctrl-C ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture(scope="session")
def X():
    values = np.random.default_rng(0).normal(size=(60, 3)).round(3)
    return pd.DataFrame(values, columns=["income", "debt", "age"], index=[f"r{row}" for row in range(60)])


@pytest.fixture(scope="session")
def y(X):
    noise = np.random.default_rng(1).normal(size=len(X))
    return pd.Series(np.where(X["income"] + noise > 0, "approve", "deny"), X.index)


@pytest.fixture(scope="session")
def queries(X):
    return pd.DataFrame([[0.3, 0.0, 0.0], [-0.4, 0.5, 0.0], [0.5, -1.0, 1.0]], ["ann", "bo", "cy"], X.columns)


@pytest.fixture(scope="session")
def query(queries):
    return queries.iloc[[0]]


@pytest.fixture(scope="session")
def model(X, y):
    with flipset.fit(LogisticRegression(), X, y) as model:
        yield model


@pytest.fixture(scope="session")
def result(model, query):
    return model.explain(query)


class LentEngine(Engine):
    def close(self):
        pass


@pytest.fixture(scope="session")
def lent_engine():
    engine = LentEngine(None)
    yield engine
    Engine.close(engine)


@pytest.fixture
def one_engine(lent_engine, monkeypatch):
    """Starting Node costs more than a test's trainings, so tests that fit one model at a time share a process."""

    def lend(trainer):
        lent_engine._trainer = trainer
        return lent_engine

    monkeypatch.setattr(_session, "Engine", lend)
