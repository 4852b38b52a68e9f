"""A marker in every training row must come out of a redacted result by no way."""

import json
import pickle
import warnings

import flipset
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

MARKER = "zqsecret"


class Talkative(LogisticRegression):
    def fit(self, X, y):
        if len(X) < 60:
            warnings.warn(f"Row {MARKER}, one of {len(X)}, looks odd.", stacklevel=1)
        return super().fit(X, y)


def failing_features(fitted, rows):
    raise ValueError(f"Cannot read {rows['note'].iloc[0]}")


@pytest.fixture(scope="module")
def marked(X, y):
    notes = [f"the {MARKER} note on {label} {MARKER}{label}" for label in y]
    rows = X.assign(note=notes, branch=pd.Categorical([f"{MARKER}-{row % 20}" for row in range(60)]))
    pipeline = make_pipeline(make_column_transformer(("passthrough", list(X.columns))), Talkative())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", f"Row {MARKER}")
        model = flipset.fit(pipeline, rows, y, features=failing_features)
    with model:
        yield model


@pytest.fixture(scope="module")
def asked(queries):
    return queries.assign(note="the note of a case", branch="north")


def outputs_of(model, found, folder):
    outputs = {"pickle": pickle.dumps(found).decode("latin-1")}
    if isinstance(found, pd.DataFrame):
        outputs["table"] = found.to_json()
        outputs["report"] = model.report(found, folder / "report.html").read_text("utf-8")
    else:
        outputs |= {"print": str(found), "view": found._repr_html_(), "table": found.table.to_csv()}
        outputs |= {"record": json.dumps(found.record), "verdict": repr(model.verify(found))}
    if isinstance(found, flipset.Result):
        outputs["report"] = found.report(folder / "report.html", redact=False).read_text("utf-8")
        outputs["plot"] = flipset.plot(found)._repr_html_()
        for each in found.alternatives:
            outputs |= {f"alternative's {way}": text for way, text in outputs_of(model, each, folder).items()}
    return outputs


def leaks(model, ask, folder):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        outputs = outputs_of(model, ask(), folder)
    outputs["warnings"] = str([each.message for each in caught])
    return {way for way, text in outputs.items() if MARKER in text}


QUICK = {"retrainings": 4, "controls": 0}
QUESTIONS = {
    "explain": lambda model, rows, **given: model.explain(rows[:1], evidence=1, alternatives=1, **QUICK, **given),
    "groups": lambda model, rows, **given: model.explain(rows[:1], group_by="branch", **QUICK, **given),
    "whatif": lambda model, rows, **given: model.whatif(rows[:1], remove=["r1"], reasons={"r1": MARKER}, test=rows, **given),
    "repair": lambda model, rows, **given: model.repair(rows[:1], ["deny"], prefer="fewest", **QUICK, **given),
    "audit": lambda model, rows, **given: model.audit(rows[:1], group_by="branch", **QUICK, **given),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_redacted_result_is_redacted_everywhere(marked, asked, question, tmp_path):
    assert leaks(marked, lambda: QUESTIONS[question](marked, asked, redact=True), tmp_path) == set()
    # The same search for the marker does find it otherwise.
    assert leaks(marked, lambda: QUESTIONS[question](marked, asked), tmp_path) >= {"pickle", "table", "warnings"}


@pytest.mark.filterwarnings("ignore")
def test_a_report_alone_can_be_redacted_and_an_audit_file_stays_so(marked, asked, tmp_path):
    found, report = marked.whatif(asked[:1], remove=["r1"]), tmp_path / "report.html"
    assert MARKER in found.report(report).read_text("utf-8")
    assert MARKER not in found.report(report, redact=True).read_text("utf-8")
    marked.audit(asked[:1], group_by="branch", redact=True, output=tmp_path / "audit.jsonl")
    assert MARKER not in (tmp_path / "audit.jsonl").read_text("utf-8")
    assert MARKER not in marked.report(tmp_path / "audit.jsonl", report).read_text("utf-8")
    with pytest.raises(flipset.InputError, match="made with `redact`"):
        marked.audit(asked, group_by="branch", output=tmp_path / "audit.jsonl", resume=True)


@pytest.mark.filterwarnings("ignore")
def test_a_redacted_repair_corrects_the_rows_until_it_is_saved(marked, asked):
    found = QUESTIONS["repair"](marked, asked, redact=True)
    assert len(found.corrected()[0]) == 60
    with pytest.raises(flipset.InputError, match="saved without the training rows"):
        pickle.loads(pickle.dumps(found)).corrected()


def test_a_loaded_model_that_trains_at_a_redacted_question_withholds_those_warnings_too(X, y, query, recwarn):
    with flipset.fit(Talkative(), X, y) as model:
        saved = pickle.dumps(model)
    recwarn.clear()
    with pickle.loads(saved) as loaded:
        loaded.whatif(query, remove=["r1"], redact=True)
    with pickle.loads(saved) as loaded:
        loaded.explain(query, group_by=pd.Series(range(len(X)), X.index) // 3, redact=True)
    assert {str(each.message) for each in recwarn} == {"The estimator gave a UserWarning. `redact` withholds what it says."}
