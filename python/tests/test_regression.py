"""A regressor's prediction passes a pass mark, as plain refits confirm."""

import pickle
import re
from pathlib import Path

import flipset
import numpy as np
import pytest
from flipset._estimator import with_seeds
from sklearn import ensemble
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Lasso, LinearRegression, PoissonRegressor, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

ROWS, VALUES = load_diabetes(return_X_y=True, as_frame=True)
X, Y, TESTS = ROWS[:342], VALUES[:342], ROWS[342:362]
QUERY = TESTS.iloc[[0]]


def refitted(estimator, ids, query=QUERY):
    return with_seeds(estimator).fit(X.drop(ids), Y.drop(ids)).predict(query)[0]


@pytest.fixture(scope="module")
def ridge():
    with flipset.fit(Ridge(0.1), X, Y, threshold=150) as model:
        yield model


def test_an_audit_flips_every_prediction(ridge):
    table = ridge.audit(TESTS)
    assert table["before_value"].tolist() == pytest.approx(Ridge(0.1).fit(X, Y).predict(TESTS).tolist())
    after = np.array([refitted(Ridge(0.1), ids, TESTS.loc[[row]]) for row, ids in table["ids"].items()])
    assert table["after_value"].tolist() == pytest.approx(after.tolist())
    assert ((after > 150) == (table["before"] == "below")).all()
    assert ridge.verify(table[:3]).confirmed == 3
    assert "<svg" in flipset.plot(table).svg


def test_another_value_to_pass(ridge, tmp_path):
    result = ridge.explain(QUERY, to=175, margin=2, evidence=1)
    assert (result.before.label, result.after.label, result.after.probability) == ("below", "above", None)
    assert result.after.value == pytest.approx(refitted(Ridge(0.1), result.ids)) and result.after.value > 177
    first = result.table.iloc[0]
    assert first["label"] == Y[first.name]
    assert first["predicted"] == pytest.approx(refitted(Ridge(0.1), [first.name], X.loc[[first.name]]))
    assert "from “below 175” to “above 175”" in repr(result) and "Predicted label" in flipset.plot(result).svg
    assert ridge.verify(result.report(tmp_path / "report.html")).confirmed == 1
    assert ridge.whatif(QUERY, remove=result.ids).status == "unchanged"
    forged = {**result.record, "after": {"label": "above", "value": 190}}
    assert ridge.verify(forged).refuted == 1
    assert set(ridge.explain(QUERY, redact=True, controls=0).table["label"]) == {"withheld"}


def test_a_saved_model_asks_again(ridge):
    with pickle.loads(pickle.dumps(ridge)) as model:
        assert model.explain(QUERY, controls=0).rows == ridge.explain(QUERY, controls=0).rows
        assert "R² 0.501" in repr(model)


@pytest.mark.usefixtures("one_engine")
@pytest.mark.filterwarnings("ignore", "error::flipset.FlipsetWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(),
        Lasso(0.1),
        KNeighborsRegressor(),
        make_pipeline(StandardScaler(), PoissonRegressor()),
        make_pipeline(StandardScaler(), SVR(C=100)),
        TransformedTargetRegressor(MLPRegressor(hidden_layer_sizes=4, solver="lbfgs", max_iter=15), transformer=StandardScaler()),
        ensemble.HistGradientBoostingRegressor(max_iter=8),
        ensemble.RandomForestRegressor(5, max_depth=4),
    ],
    ids=lambda estimator: repr(estimator).split("(")[0],
)
def test_a_regressor(estimator):
    to = refitted(estimator, []) - 10
    with flipset.fit(estimator, X, Y) as model:
        result = model.explain(QUERY, to=to, controls=0, retrainings=10)
    assert result.status == "flipped" and refitted(estimator, result.ids) < to


@pytest.mark.usefixtures("one_engine")
def test_a_noisy_regressor_holds_in_reruns():
    boosted = ensemble.GradientBoostingRegressor(n_estimators=15, subsample=0.5, learning_rate=0.2)
    with flipset.fit(boosted, X, Y, threshold=130) as model:
        result = model.explain(QUERY)
    assert result.status == "flipped" and result.record["controls"]["held"] >= 9
    fresh = [refitted(clone(boosted).set_params(random_state=seed), result.ids) for seed in range(100, 110)]
    assert sum(value < 130 for value in fresh) >= 8


@pytest.mark.usefixtures("one_engine")
def test_a_function_or_a_fitted_regressor():
    for given in (lambda X, y, seed: Ridge(0.1).fit(X, y), Ridge(0.1).fit(X, Y)):
        with flipset.fit(given, X, Y, threshold=150) as model:
            assert refitted(Ridge(0.1), model.explain(QUERY, controls=0).ids) < 150
    with pytest.raises(flipset.InputError, match="not the model that fitting it again gives"):
        flipset.fit(Ridge(0.1).fit(X, 2 * Y), X, Y)


def test_what_makes_no_sense_is_refused(ridge):
    with pytest.raises(flipset.InputError, match="`y` has nan at position 3"):
        flipset.fit(Ridge(), X, Y.mask(Y.index == 3))
    with pytest.raises(flipset.InputError, match="`relabel` is for classes"):
        ridge.whatif(QUERY, relabel={0: 100})
    with pytest.raises(flipset.InputError, match="is for classes"):
        ridge.explain(QUERY, prefer="doubtful")
    with pytest.raises(flipset.InputError, match="predicts a number"):
        ridge.repair(QUERY, [100])
    with flipset.fit(Ridge(), X, Y) as model, pytest.raises(flipset.InputError, match=r"no pass mark.*`to"):
        model.explain(QUERY)


def test_the_guide_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    guide = (Path(__file__).parents[2] / "docs/guide/regression.md").read_text("utf-8")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", guide, re.DOTALL):
        exec(code, names)
    names["model"].close()
    assert "flips the prediction from “below 150” to “above 150”" in capsys.readouterr().out
