"""Work that outlives its model or its process."""

import errno
import json
import os
import pickle
import signal
import subprocess
import sys

import flipset
import joblib
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

posix = pytest.mark.skipif(os.name == "nt", reason="It needs signals and resource limits.")


def run_python(code, folder):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, timeout=300)


@pytest.fixture(scope="module")
def audit(model, queries):
    return model.audit(queries)


@posix
def test_a_pickled_model_works_in_new_processes_and_resumes_a_killed_audit(model, queries, result, audit, tmp_path):
    joblib.dump((model, result, queries), tmp_path / "work.joblib")
    killed = run_python(
        """
import joblib, os, pathlib, signal
from sklearn.linear_model import LogisticRegression

model, result, queries = joblib.load("work.joblib")
assert model.explain(queries[:1]).record == result.record
assert model.verify(result).confirmed == 1

def fit_until_a_record_is_kept(*arguments, fit=LogisticRegression.fit, journal=pathlib.Path("audit.jsonl.partial")):
    if journal.exists() and journal.stat().st_size:
        os.kill(os.getpid(), signal.SIGKILL)
    return fit(*arguments)

LogisticRegression.fit = fit_until_a_record_is_kept
model.audit(queries, output="audit.jsonl")
""",
        tmp_path,
    )
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    output, journal = tmp_path / "audit.jsonl", tmp_path / "audit.jsonl.partial"
    assert (output.exists(), len(journal.read_text().splitlines())) == (False, 1)

    with joblib.load(tmp_path / "work.joblib")[0] as loaded:
        with pytest.raises(flipset.InputError, match="unfinished audit.*`resume"):
            loaded.audit(queries, output=output)
        resumed = loaded.audit(queries, output=output, resume=True)
    pd.testing.assert_frame_equal(resumed, audit)
    assert [json.loads(line) for line in output.read_text().splitlines()] == list(audit["record"])
    assert not journal.exists()


def test_resuming_trains_nothing_twice_and_mixes_no_other_work_in(X, y, queries, audit, tmp_path, monkeypatch):
    output = tmp_path / "audit.jsonl"
    kept = "".join(json.dumps(record) + "\n" for record in audit["record"])
    output.write_text(kept)
    with flipset.fit(LogisticRegression(), X, y) as same:
        for changed, message in [
            ({"estimator": {**audit["record"].iloc[0]["estimator"], "settings": "SVC()"}}, "another estimator, SVC"),
            ({"before": {"label": "approve", "probability": 0.01}}, 'another estimator, which answered "ann" otherwise'),
        ]:
            (tmp_path / "other.jsonl").write_text(json.dumps({**audit["record"].iloc[0], **changed}) + "\n")
            with pytest.raises(flipset.InputError, match=message):
                same.audit(queries, output=tmp_path / "other.jsonl", resume=True)
        monkeypatch.setattr(LogisticRegression, "fit", None)
        for rows, options, message in [
            (queries[::-1], {"output": output}, "another test file"),
            (queries, {"output": output, "margin": 0.1}, "margin was 0"),
            (queries, {"output": tmp_path / "absent" / "audit.jsonl"}, "folder does not exist"),
            (queries, {}, "Name it with `output`"),
        ]:
            with pytest.raises(flipset.InputError, match=message):
                same.audit(rows, resume=True, **options)
        assert list(same.audit(queries, output=output, resume=True)["k"]) == list(audit["k"])
    assert output.read_text() == kept


def test_a_result_outlives_its_model_and_is_pickled_without_it(X, y, model, query, tmp_path):
    with pickle.loads(pickle.dumps(model)) as short_lived:
        found = short_lived.whatif(query, remove=["r1", "r2"])
        shown = repr(found)
    with pytest.raises(flipset.EngineError, match="closed"):
        short_lived.explain(query)
    saved = pickle.dumps(found)
    assert b"r59" not in saved
    for each in (found, pickle.loads(saved)):
        assert repr(each) == shown
        assert model.verify(each.report(tmp_path / "appeal.html")).confirmed == 1
    assert "<svg" in each._repr_html_()


def test_a_loaded_model_warns_if_it_now_trains_otherwise(model, query, monkeypatch):
    fit = LogisticRegression.fit
    monkeypatch.setattr(LogisticRegression, "fit", lambda self, X, y: fit(self, X[:20], y[:20]))
    with pickle.loads(pickle.dumps(model)) as loaded, pytest.warns(flipset.FlipsetWarning, match="than when it was saved"):
        loaded.whatif(query, remove=["r1"])


@pytest.mark.skipif(sys.platform != "linux", reason="It limits another process.")
def test_a_report_that_does_not_fit_keeps_the_earlier_file(model, query, tmp_path):
    import resource

    path = tmp_path / "appeal.html"
    path.write_text("The earlier report")
    with pickle.loads(pickle.dumps(model)) as own:
        found = own.whatif(query, remove=["r1"])
        resource.prlimit(own._session.engine._process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
        with pytest.raises(OSError, match="no room") as failure:
            found.report(path)
    assert failure.value.errno == errno.EFBIG
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("appeal.html", "The earlier report")]


def test_a_path_is_taken_from_the_working_folder_of_the_moment(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "a&amp;b.html" in result.report("a&b.html").read_text("utf-8")


@pytest.mark.parametrize("estimator, action", [(LogisticRegression(), "relabel"), (GaussianNB(), "remove")])
def test_an_audit_comes_back_from_parquet(X, y, query, estimator, action, tmp_path):
    model = flipset.fit(estimator, X, y)
    near = X.iloc[[abs(estimator.fit(X, y).predict_proba(X)[:, 0] - 0.5).argmin()]]
    table = model.audit(pd.concat([near, query.assign(income=3.0)]), action=action, max_k=2, controls=0)
    assert list(table["status"]) == ["flipped", "not-found"]
    table.to_parquet(tmp_path / "audit.parquet")
    read = pd.read_parquet(tmp_path / "audit.parquet")
    assert model.verify(read).confirmed == 2
    assert model.verify(model.report(read, tmp_path / "audit.html")).confirmed == 2
