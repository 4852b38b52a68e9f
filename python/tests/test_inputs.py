"""The user's objects reach the estimator as the user would hand them over, whatever it does to them."""

import datetime
import json

import flipset
import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_resampling_pipeline
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

pytestmark = pytest.mark.usefixtures("one_engine")
QUICK = {"controls": 0, "retrainings": 8}
LIGHTGBM = {"n_estimators": 5, "min_child_samples": 4, "verbose": -1, "n_jobs": 1}
CATBOOST = {"iterations": 5, "depth": 2, "verbose": 0, "thread_count": 1, "allow_writing_files": False}


def verified_afresh(model, record):
    """The record alone must do, so the query gets an id that the model has not seen."""
    stored = json.loads(json.dumps({**record, "query": {**record["query"], "id": "stored"}}))
    return model.verify(stored).confirmed == 1


@pytest.fixture(scope="module")
def three(X):
    return np.digitize(X["income"] + X["age"], [-0.6, 0.6])


def shift_column(rows):
    rows["income"] = rows["income"] + 1
    return rows


def shift_entries(rows):
    for row in rows:
        row["income"] += 1
    return rows


@pytest.mark.parametrize(
    "steps, form",
    [
        ([StandardScaler(copy=False)], lambda table: table.to_numpy() * 3 + 1),
        ([StandardScaler(copy=False)], lambda table: table * 3 + 1),
        ([FunctionTransformer(shift_column)], pd.DataFrame.copy),
        ([FunctionTransformer(shift_entries), DictVectorizer()], lambda table: table.to_dict("records")),
    ],
    ids=["array", "table", "column", "dicts"],
)
def test_a_pipeline_may_change_its_input(steps, form, X, y, query):
    pipeline = make_pipeline(*steps, LogisticRegression())
    given, asked = form(X), form(query)
    with flipset.fit(clone(pipeline).fit(form(X), y), given, y) as model:
        result = model.explain(asked, **QUICK)
    kept = X.index.delete(result.rows)
    for prediction, rows in [(result.before, X.index), (result.after, kept)]:
        refit = clone(pipeline).fit(form(X.loc[rows]), y[rows])
        assert prediction.probability == pytest.approx(refit.predict_proba(form(query))[0, 1])
    assert np.array_equal(given, form(X)) and np.array_equal(asked, form(query))


@pytest.mark.parametrize(
    "estimator, line",
    [
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.25), lambda fitted: 0.25),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.75, pos_label="approve"), lambda fitted: 0.25),
        (TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=[0.2, 0.25]), lambda fitted: fitted.best_threshold_),
    ],
    ids=["fixed", "of the first class", "tuned"],
)
def test_a_margin_is_measured_from_the_estimators_own_threshold(estimator, line, X, y, query):
    with flipset.fit(estimator, X, y) as model:
        bare = model.explain(query, **QUICK)
        assert model.whatif(query, remove=bare.ids, margin=0.15).status == "unchanged"
        firm = model.explain(query, margin=0.1, **QUICK)
        assert firm.after.probability < line(clone(estimator).fit(X.drop(firm.ids), y.drop(firm.ids))) - 0.1
        forged = {**bare.record, "settings": {**bare.record["settings"], "margin": 0.15}}
        assert [each["verdict"] for each in model.verify([firm, forged]).records] == ["confirmed", "refuted"]


def test_a_query_is_matched_to_the_columns_by_name(X, y, query):
    expected = LGBMClassifier(**LIGHTGBM).fit(X, y).predict_proba(query * 4)[0, 1]
    turned = (query * 4).assign(extra=1).iloc[:, ::-1]
    forms = [turned, turned.iloc[0], turned.to_dict("records"), pl.DataFrame(turned.to_dict("list")), (query * 4).to_numpy()[0]]
    with flipset.fit(LGBMClassifier(**LIGHTGBM), X, y) as model:
        for form in forms:
            assert model.whatif(form, remove=["r0"]).before.probability == pytest.approx(expected)


@pytest.mark.parametrize("width, odd", [(201, np.nan), (3, np.inf)])
def test_a_record_keeps_a_value_that_json_lacks(width, odd, X, y):
    rows = np.hstack([X.to_numpy(), np.zeros((60, width - 3))])
    rows[np.flatnonzero(y == "approve")[:12], 1] = np.nan
    query = np.append([1.5, odd, 1 / 3], np.zeros(width - 3))
    estimator = HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=3)
    with flipset.fit(estimator, rows, y) as model:
        record = model.whatif(query, remove=[0]).record
        assert np.array_equal(model._session.layout.rebuild(record["query"]), [query], equal_nan=True)
        assert verified_afresh(model, record)


def test_scores_by_pairs_become_scores_by_class(X, three, query):
    search = GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}, cv=2)
    with flipset.fit(search, X, three) as model:
        before = model.whatif(query, remove=["r0"]).record["before"]
    assert list(before["scores"].values()) == pytest.approx(SVC().fit(X, three).decision_function(query)[0])


@pytest.mark.parametrize(
    "estimator",
    [LGBMClassifier(objective="multiclassova", **LIGHTGBM), CatBoostClassifier(loss_function="MultiClassOneVsAll", **CATBOOST)],
    ids=["LightGBM", "CatBoost"],
)
def test_one_against_all_probabilities_are_scaled(estimator, X, three, query):
    with flipset.fit(estimator, X, three) as model:
        before = model.whatif(query, remove=["r0"]).record["before"]
    own = clone(estimator).fit(X, three).predict_proba(query)[0]
    assert list(before["probabilities"].values()) == pytest.approx(own / own.sum())


@pytest.mark.parametrize(
    "make, unseen",
    [
        (lambda: LGBMClassifier(**LIGHTGBM, min_data_per_group=1, cat_smooth=1), "Rye"),
        (lambda: XGBClassifier(n_estimators=5, n_jobs=1, enable_categorical=True), None),
        (lambda: CatBoostClassifier(**CATBOOST, cat_features=["town"], class_weights=[1, 1.5]), "Rye"),
    ],
    ids=["LightGBM", "XGBoost", "CatBoost"],
)
def test_boosted_trees_take_their_own_categorical_columns(make, unseen, X, y, query):
    X, y = X.assign(town=pd.Categorical(np.where(X["debt"] > 0, "Ely", "York"))), (y == "deny").astype(int)
    asked = query.assign(town=pd.Categorical(["York"], X["town"].cat.categories))
    with flipset.fit(make(), X, y) as model:
        result = model.explain(query.assign(town="York"), **QUICK)
        assert verified_afresh(model, result.record)
        stranger = model.whatif({**query.iloc[0], "town": unseen}, remove=["r0"])
    assert np.ravel(make().fit(X.drop(result.ids), y.drop(result.ids)).predict(asked))[0] == result.after.label
    assert result.status == "flipped"
    new = query.assign(town=pd.Categorical([unseen], ["Ely", "York", *filter(None, [unseen])]))
    assert stranger.before.probability == pytest.approx(make().fit(X, y).predict_proba(new)[0, 1])


@pytest.mark.parametrize(
    "pipeline",
    [make_resampling_pipeline(SMOTE(random_state=0), LogisticRegression()), CalibratedClassifierCV(GaussianNB(), cv=5)],
    ids=["SMOTE", "calibrated"],
)
def test_a_set_that_cannot_be_fitted_is_no_flip(pipeline, X):
    y = pd.Series(X["income"].rank() > 52, X.index)
    queries = X.loc[X["income"].sort_values().index[[59, 51]]]
    with flipset.fit(pipeline, X, y) as model:
        audit = model.audit(queries, **QUICK)
    assert len(audit) == 2 and "flipped" in list(audit["status"])
    for name, found in audit[audit["status"] == "flipped"].iterrows():
        assert clone(pipeline).fit(X.drop(found["ids"]), y.drop(found["ids"])).predict(queries.loc[[name]])[0] != found["before"]


def test_a_set_that_takes_the_querys_category_is_no_flip_but_the_unchanged_rows_must_predict(X, y, query):
    rare = X.index[y == "approve"][:2]
    X = X.assign(town=np.where(X.index.isin(rare), "Rye", "Ely"))
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough"), LogisticRegression())
    with flipset.fit(pipeline, X, y) as model:
        result = model.explain(query.assign(town="Rye"), controls=0)
        assert result.status == "flipped" and not set(rare) <= set(result.ids)
        with pytest.raises(flipset.TrainerError, match="unknown categories"):
            model.explain(query.assign(town="York"))


def test_pandas_arrays_and_missing_values(X, y, query):
    texts = pd.Series(np.where(X["income"] > 0, "high pay", "low pay"), dtype="string")
    with flipset.fit(make_pipeline(CountVectorizer(), LogisticRegression()), texts.values, y.astype("category").values) as model:
        assert model.explain(texts.values[:1], **QUICK).status == "flipped"
        assert model.whatif(texts[:1].to_frame(), remove=[0]).before == model.whatif(texts[0], remove=[0]).before
    gappy = X.astype("Float64").mask(X > 1.5)
    with flipset.fit(RandomForestClassifier(3, random_state=0), gappy, y) as model:
        assert verified_afresh(model, model.explain({**query.iloc[0], "age": pd.NA}, **QUICK).record)


def test_polars_gets_the_answers_of_pandas(X, y, query):
    def more(rows):
        return {"town": ["Ely", "York"] * rows, "children": [1, 2] * rows, "day": [datetime.date(2024, 5, 1)] * 2 * rows}

    table = pl.DataFrame({**X.to_dict("list"), **more(30)}, schema_overrides={"town": pl.Categorical})
    asked = {**query.iloc[0], **{name: cells[0] for name, cells in more(1).items()}}
    columns = make_column_transformer((OneHotEncoder(), ["town"]), (StandardScaler(), ["income", "debt", "children"]))
    pipeline = make_pipeline(columns, LogisticRegression())
    with flipset.fit(pipeline, X.assign(**more(30)), y) as model:
        expected = model.explain(asked, **QUICK)
    with flipset.fit(pipeline, table, pl.Series(list(y))) as model:
        for form in (asked, pl.DataFrame([asked])):
            found = model.explain(form, **QUICK)
            assert (found.rows, found.after.probability) == (expected.rows, pytest.approx(expected.after.probability))
        assert model._session.layout.rebuild(found.record["query"]).schema == table.schema
        assert verified_afresh(model, found.record)
        assert model.whatif(asked, remove=table["income"] > 2).rows == list(np.flatnonzero(X["income"] > 2))


def test_messages_speak_of_python(X, y, model, result):
    with pytest.warns(flipset.FlipsetWarning, match='`y` has the label "maybe" only once, at position 18'):
        flipset.fit(LogisticRegression(), X, y.mask(X.index == "r18", "maybe")).close()
    assert "`test`" not in repr(model.verify(result))
