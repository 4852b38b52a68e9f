"""Interrupts, an estimator that fails, and the engine's process."""

import gc
import io
import os
import signal
from contextlib import redirect_stderr, suppress

import flipset
import numpy as np
import pytest
from flipset import _progress
from sklearn.linear_model import LogisticRegression


@pytest.fixture
def trainings():
    """A list of functions. Each training calls the first, and removes it."""
    return []


@pytest.fixture
def scripted(X, y, trainings):
    class Scripted(LogisticRegression):
        def fit(self, X, y):
            if trainings:
                trainings.pop(0)()
            return super().fit(X, y)

    with flipset.fit(Scripted(), X, y) as model:
        yield model


def succeed():
    pass


def interrupt():
    signal.raise_signal(signal.SIGINT)


def swallow_interrupt():
    with suppress(KeyboardInterrupt):
        interrupt()


def fail():
    raise MemoryError("out of room")


def test_an_interrupt_gives_the_best_set_and_the_model_lives_on(scripted, trainings, query, result):
    trainings.append(swallow_interrupt)
    with pytest.raises(KeyboardInterrupt):
        scripted.explain(query)

    trainings += [succeed] * result.record["retrainings"] + [interrupt]
    with pytest.warns(flipset.FlipsetWarning, match="stopped early"):
        stopped = scripted.explain(query)
    assert (stopped.rows, stopped.record["controls"]["tried"]) == (result.rows, 0)
    assert scripted.verify(stopped).confirmed == 1


def test_an_interrupted_audit_gives_its_finished_rows(scripted, trainings, queries, result):
    trainings += [succeed] * result.record["retrainings"] + [interrupt]
    with pytest.warns(flipset.FlipsetWarning, match="first 1 of 3"):
        assert list(scripted.audit(queries)["ids"]) == [result.ids]


def test_a_failure_has_its_cause_and_what_was_finished(scripted, trainings, queries, query, result):
    trainings += [succeed] * result.record["retrainings"] + [fail]
    with pytest.raises(flipset.TrainerError, match="MemoryError: out of room") as failure:
        scripted.explain(query)
    assert isinstance(failure.value.__cause__, MemoryError)
    assert failure.value.partial.ids == result.ids

    trainings.append(fail)
    with pytest.raises(flipset.TrainerError, match="`partial`") as failure:
        scripted.audit(queries)
    assert list(failure.value.partial.index) == ["ann"]


def test_probabilities_that_are_not_numbers_are_refused(X, y):
    class Diverged(LogisticRegression):
        def predict_proba(self, X):
            return super().predict_proba(X) * np.nan

    with pytest.raises(flipset.TrainerError, match="probabilities include nan"):
        flipset.fit(Diverged(), X, y)


def test_long_work_shows_its_progress_except_in_a_file(model, queries, monkeypatch, tmp_path):
    monkeypatch.setattr(_progress, "SECONDS_UNSEEN", 0)

    def written_to(stream, **options):
        with stream, redirect_stderr(stream):
            model.explain(queries.iloc[[2]], controls=0, retrainings=2, **options)
            stream.seek(0)
            return stream.read()

    notebook = io.StringIO
    assert "Retraining" in written_to(notebook())
    assert written_to(notebook(), progress=False) == ""
    assert written_to(open(tmp_path / "log", "w+")) == ""


def test_a_program_with_no_standard_error_shows_no_progress(X, y, monkeypatch):
    monkeypatch.setattr(_progress, "SECONDS_UNSEEN", 0)
    with redirect_stderr(None), flipset.fit(LogisticRegression(), X, y) as model:
        assert "60 rows" in repr(model)


def test_the_engine_ends_with_its_last_reference_even_after_a_failure(X, y, query):
    model = flipset.fit(LogisticRegression(), X, y)
    process = model._session.engine._process
    with suppress(flipset.TrainerError):
        model.explain(query * np.nan)
    assert process.poll() is None
    del model
    gc.collect()
    assert process.poll() is not None


def test_the_engine_ends_when_its_input_does(scripted, query):
    engine = scripted._session.engine
    engine._outbox.put(None)
    assert engine._process.wait(timeout=30) == 0
    with pytest.raises(flipset.EngineError, match="Call `flipset.fit` again"):
        scripted.explain(query)


@pytest.mark.skipif(os.name == "nt", reason="The old node is a shell script.")
def test_a_missing_or_old_node_says_how_to_get_one(X, y, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(flipset.EngineError, match="no `node` program.*nodejs.org"):
        flipset.fit(LogisticRegression(), X, y)
    (tmp_path / "node").write_text("#!/bin/sh\necho v20.1.0\n")
    (tmp_path / "node").chmod(0o755)
    with pytest.raises(flipset.EngineError, match="v20.1.0.*Node.js 20.3 or later"):
        flipset.fit(LogisticRegression(), X, y)
