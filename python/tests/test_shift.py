import pickle

import flipset
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error


@pytest.fixture(scope="module")
def on(X):
    rng = np.random.default_rng(5)
    rows = pd.DataFrame(rng.normal(size=(80, 3)).round(3), columns=X.columns)
    return rows, np.where(rows.income + rng.normal(size=80) > 0, "approve", "deny"), rows.debt + rows.income > 0


def gap_of(fitted, rows, group):
    approved = fitted.predict(rows) == "approve"
    return approved[group].mean() - approved[~group].mean()


@pytest.mark.parametrize("action", ["remove", "relabel"])
def test_a_plain_refit_has_the_gap(model, X, y, on, action, tmp_path):
    (rows, _, group), test = [part[:40] for part in on], tuple(part[40:] for part in on)
    line = gap_of(LogisticRegression().fit(X, y), rows, group) / 2
    found = model.shift(rows, gap=group, to=line, target="approve", test=test, action=action)
    refit = LogisticRegression().fit(*found.corrected())
    assert found.after == pytest.approx(gap_of(refit, rows, group))
    assert found.after < line
    assert found.test["after"] == pytest.approx(gap_of(refit, test[0], test[2]))
    assert found.test["accuracy"]["after"] == pytest.approx(refit.score(*test[:2]))
    assert "does not make a model fair" in repr(found)
    assert model.verify(found).confirmed == 1
    assert model.verify(found.report(tmp_path / "gap.html"), on=(rows, None, group), test=test).confirmed == 1
    assert not model.verify(pickle.loads(pickle.dumps(found)))


def test_a_plain_refit_has_the_loss(model, X, y, on):
    rows, labels, _ = on
    line = log_loss(labels, LogisticRegression().fit(X, y).predict_proba(rows)) - 0.005
    found = model.shift(rows, labels, loss=True, to=line)
    assert found.after == pytest.approx(log_loss(labels, LogisticRegression().fit(*found.corrected()).predict_proba(rows)))
    assert found.after < line


def test_a_regressor_needs_no_pass_mark(X, on):
    rows, ridge = on[0].assign(age=np.arange(80) % 2), Ridge()
    y, truth = 100 * X.income + 300 * (np.arange(60) % 10 == 0), 100 * rows.income
    line = mean_squared_error(truth, clone(ridge).fit(X, y).predict(rows)) / 2
    with flipset.fit(ridge, X, y) as model:
        found = model.shift(rows, truth, loss=True, to=line)
        assert mean_squared_error(truth, clone(ridge).fit(*found.corrected()).predict(rows)) == pytest.approx(found.after)
        assert found.after < line
        assert all(row % 10 == 0 for row in found.rows)
        gap = model.shift(rows, gap=rows.age == 1)
        assert gap.record["statistic"].items() >= {"column": "age", "value": "1"}.items()
        predicted = clone(ridge).fit(*gap.corrected()).predict(rows)
        assert (predicted[1::2].mean() - predicted[::2].mean()) * gap.before < 0


def test_bad_questions_are_refused(model, on):
    rows, labels, group = on
    for message, given in {
        "Give one statistic": {},
        "true or false for each row": {"gap": "debt"},
        "No row of `X` is in the group": {"gap": rows.debt > 9},
        "which rows of `test` are in the group": {"gap": group, "test": (rows, labels)},
        "must be a tuple": {"gap": group, "test": rows},
        "must be a number": {"gap": group, "to": "half"},
        "measured on labels": {"loss": True, "to": 0.1},
    }.items():
        with pytest.raises(flipset.InputError, match=message):
            model.shift(rows, **given)
