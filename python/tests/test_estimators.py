"""Each flip is checked by a refit that goes through nothing of flipset's."""

import flipset
import numpy as np
import pandas as pd
import pytest
from flipset._surrogate import features_for
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils import _safe_indexing as take
from xgboost import XGBClassifier

pytestmark = pytest.mark.usefixtures("one_engine")


def explain_and_refit(estimator, X, y, query):
    with flipset.fit(estimator, X, y) as model:
        result = model.explain(query, controls=0, retrainings=8)
    kept = np.setdiff1d(np.arange(len(y)), result.rows)
    assert result.status == "flipped"
    assert clone(estimator).fit(take(X, kept), take(y, kept)).predict(query)[0] == result.after.label != result.before.label
    return result


GUIDED = [
    RandomForestClassifier(5, random_state=0),
    GradientBoostingClassifier(n_estimators=5, random_state=0),
    HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=4),
    LGBMClassifier(n_estimators=5, min_child_samples=4, verbose=-1, n_jobs=1),
    XGBClassifier(n_estimators=5, n_jobs=1),
    MLPClassifier((4,), solver="lbfgs", alpha=1, tol=0.01, random_state=0),
]


@pytest.mark.parametrize("estimator", GUIDED, ids=lambda estimator: type(estimator).__name__)
def test_trees_and_networks_are_guided_by_features_of_their_own(estimator, X, y, query):
    y = (y == "deny").astype(int)
    explain_and_refit(estimator, X, y, query)
    assert features_for(clone(estimator).fit(X.to_numpy(), y), X.to_numpy()).training.shape[1] > X.shape[1]


class NearestMean:
    """No base class, no probabilities and no scores."""

    def fit(self, X, y):
        self.means = X.groupby(y).mean()

    def predict(self, X):
        return [((self.means - row) ** 2).sum(axis=1).idxmin() for row in X.to_numpy()]


def test_an_unknown_estimator_needs_only_fit_and_predict(X, y, query):
    with flipset.fit(NearestMean(), X, y) as model:
        result = model.explain(query, controls=0, retrainings=8)
    refit = NearestMean()
    refit.fit(X.drop(result.ids), y.drop(result.ids))
    assert (result.before.label, *refit.predict(query)) == ("approve", "deny")


def test_weights_reach_a_pipeline_within_a_search_and_the_threshold_decides(X, y, query):
    search = GridSearchCV(make_pipeline(StandardScaler(), LogisticRegression()), {"logisticregression__C": [1]}, cv=2)
    weights = pd.Series(np.arange(60) % 3 + 0.5, X.index)
    with flipset.fit(search, X, y, sample_weight=weights, threshold=0.2) as model:
        result = model.explain(query, controls=0, retrainings=6)
    search.fit(X.drop(result.ids), y.drop(result.ids), logisticregression__sample_weight=weights.drop(result.ids))
    assert result.before.probability > 0.2 >= result.after.probability == pytest.approx(search.predict_proba(query)[0, 1])


@pytest.mark.parametrize(
    "index",
    [pd.date_range("2024", periods=60), pd.MultiIndex.from_product([range(30), ["a", "b"]]), pd.RangeIndex(59, -1, -1)],
    ids=["dates", "levels", "reversed"],
)
def test_ids_are_values_of_any_index(index, X, y, query, result):
    with flipset.fit(LogisticRegression(), X.set_axis(index), y.to_numpy()) as model:
        found = model.explain(query, controls=0)
        assert (found.rows, found.ids) == (result.rows, list(index[result.rows]))
        assert model.whatif(query, remove=found.ids).rows == found.rows


def test_an_index_with_duplicates_draws_a_warning(X, y, query, result):
    with pytest.warns(flipset.FlipsetWarning, match="duplicates"):
        assert explain_and_refit(LogisticRegression(), X.set_axis(np.arange(60) // 2), y, query).rows == result.rows


def words_of(table):
    return [[f"{name}{'high' if value > 0 else 'low'}" for name, value in row.items()] for row in table.to_dict("records")]


@pytest.mark.parametrize(
    "form, step",
    [
        (pd.DataFrame.to_numpy, "passthrough"),
        (lambda table: sparse.csr_array(table.to_numpy()), "passthrough"),
        (lambda table: table.to_dict("records"), DictVectorizer()),
        (words_of, CountVectorizer(analyzer=list)),
    ],
    ids=["array", "sparse", "dicts", "tokens"],
)
def test_rows_may_come_in_any_container(form, step, X, y, query):
    explain_and_refit(make_pipeline(step, LogisticRegression()), form(X), list(y == "deny"), form(query))


def test_text_stays_text_and_a_score_is_no_probability(X, y):
    texts = pd.Series([" ".join(words) + " <script>\x1b[2J" for words in words_of(X)], X.index)
    pipeline = make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0))
    with flipset.fit(pipeline, texts, y) as model:
        result = model.explain("incomehigh debtlow", controls=0, retrainings=8)
    refit = pipeline.fit(texts.drop(result.ids), y.drop(result.ids))
    assert result.after == flipset.Prediction("deny", None, pytest.approx(refit.decision_function(["incomehigh debtlow"])[0]))
    assert "&lt;script&gt;" in result._repr_html_() and "<script" not in result._repr_html_()
    assert "\x1b" not in repr(result) and "probability" not in repr(result)


def test_of_three_classes_the_target_wins(X, query):
    y = pd.cut(X["income"] + X["age"], [-9, -0.6, 0.6, 9], labels=["low", "middle", "high"])
    with flipset.fit(LogisticRegression(), X, y) as model:
        result = model.explain(query, action="relabel", target="low", controls=0, retrainings=8)
        new_labels = result.table["new_label"].to_dict()
        assert model.whatif(query, relabel=new_labels).after == result.after
    y.update(pd.Series(new_labels))
    assert LogisticRegression().fit(X, y).predict(query)[0] == result.after.label == "low"


def test_features_guide_the_search_and_their_failure_only_warns(X, y, query, result):
    with flipset.fit(LogisticRegression(), X, y, features=lambda fitted, rows: rows[["age"]] * fitted.C) as model:
        assert model.explain(query, controls=0, retrainings=8).rows != result.rows
    with flipset.fit(LogisticRegression(), X, y, features=lambda fitted, rows: 1 / 0) as model:
        with pytest.warns(flipset.FlipsetWarning, match="(?s)`features` failed.*ZeroDivisionError"):
            assert model.explain(query, controls=0).status == "flipped"
