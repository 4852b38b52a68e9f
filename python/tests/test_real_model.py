"""The model that flipset retrains is the user's own, and the record says which that is."""

import json
import pickle
from urllib.parse import urljoin
from urllib.request import ProxyHandler, Request, build_opener

import flipset
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, GroupKFold, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

pytestmark = pytest.mark.usefixtures("one_engine")
QUICK = {"controls": 0, "retrainings": 8}


@pytest.fixture(scope="module")
def stopped_early(X, y):
    """How a LightGBM was trained, with a validation set as long as X."""
    validation = X.iloc[::-1] * 0.9, y.iloc[::-1].where(np.arange(60) % 4 > 0, "deny")
    params = {"eval_set": [validation], "callbacks": [lightgbm.early_stopping(2, verbose=False)]}

    def train(X, y, seed):
        return LGBMClassifier(n_estimators=60, min_child_samples=4, verbose=-1, n_jobs=1, random_state=seed).fit(X, y, **params)

    return train, params


@pytest.mark.filterwarnings("ignore:.*eval_set")
def test_an_early_stopped_model_is_refused_and_either_way_out_gives_real_flips(stopped_early, X, y, queries):
    train, params = stopped_early
    deployed = train(X, y, 0)
    assert deployed.best_iteration_ < 30
    with pytest.raises(flipset.InputError, match=r"not the model.*`fit_params`.*`train\(X, y, seed\)`"):
        flipset.fit(deployed, X, y)
    for estimator, options in [(deployed, {"fit_params": params}), (train, {})]:
        with flipset.fit(estimator, X, y, **options) as model:
            audit = model.audit(queries, **QUICK)
        assert list(audit["before_probability"]) == pytest.approx(deployed.predict_proba(queries)[:, 1])
        for name, found in audit.iterrows():
            refit = train(X.drop(found["ids"]), y.drop(found["ids"]), 0)
            assert refit.predict(queries.loc[[name]])[0] == found["after"] != found["before"]


def test_a_fitted_estimator_within_the_noise_of_reruns_is_taken_and_left_alone(X, y):
    forest = RandomForestClassifier(10, random_state=7).fit(X, y).set_params(random_state=None)
    points = X * 0.5
    differs = forest.predict(points) != RandomForestClassifier(10, random_state=0).fit(X, y).predict(points)
    state = joblib.hash(forest)
    with flipset.fit(forest, X, y) as model, pytest.warns(flipset.FlipsetWarning, match="fitted estimator predicts.*refit"):
        model.explain(points[differs][:1], controls=0, retrainings=1)
    assert joblib.hash(forest) == state


def test_an_estimator_fitted_to_other_data_is_refused(X, y):
    for fitted, message in [
        (LogisticRegression().fit(X[:30], y[:30]), "not the model that fitting it again gives"),
        (LogisticRegression().fit(X[["age"]], y), "cannot have been trained on X and y"),
    ]:
        with pytest.raises(flipset.InputError, match=message):
            flipset.fit(fitted, X, y)


def test_a_function_may_return_the_same_object_each_time(X, y, queries, result):
    shared = LogisticRegression()
    with flipset.fit(lambda X, y, seed: shared.fit(X, y), X, y) as model:
        model.whatif(queries.iloc[[1]], remove=result.ids)
        assert model.whatif(queries.iloc[[0]], remove=result.ids).before == result.before


def test_what_cannot_be_retrained_is_refused(X, y):
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    for estimator, options, message in [
        (frozen, {}, "is frozen"),
        (make_pipeline(FunctionTransformer(), FixedThresholdClassifier(frozen)), {}, "is frozen"),
        (lambda X, y, seed: frozen, {}, "frozen model"),
        (lambda X, y, seed: None, {}, "returned a NoneType"),
        (lambda X, y: frozen, {}, "must take `X, y, seed`"),
        (SVC(kernel="precomputed"), {}, "precomputed kernel"),
        (CalibratedClassifierCV(cv=GroupKFold(2).split(X, y, X.index)), {}, "`cv` is a generator"),
        (LogisticRegression(), {"fit_params": [1]}, "`fit_params` must be a dict"),
    ]:
        with pytest.raises(flipset.InputError, match=message):
            flipset.fit(estimator, X, y, **options)


def test_a_result_says_which_part_was_frozen(X, y, query):
    with flipset.fit(make_pipeline(FrozenEstimator(StandardScaler().fit(X)), LogisticRegression()), X, y) as model:
        result = model.explain(query, **QUICK)
    assert result.record["estimator"]["frozen"] == ["frozenestimator"]
    assert "frozenestimator" in repr(result)


FOLDS = np.arange(60) % 3


@pytest.mark.parametrize(
    "folds, params",
    [
        (GroupKFold(3), {"groups": FOLDS}),
        (PredefinedSplit(FOLDS), {}),
        (list(PredefinedSplit(FOLDS).split()), {}),
    ],
    ids=["groups", "predefined", "listed"],
)
def test_groups_and_fixed_folds_lose_the_removed_rows(folds, params, X, y):
    def scores(search):
        return sorted(search.cv_results_[f"split{fold}_test_score"][0] for fold in range(3))

    search = GridSearchCV(LogisticRegression(), {"C": [1]}, scoring="neg_log_loss", cv=folds)
    with flipset.fit(search, X, y, fit_params=params) as model:
        fitted = model._session.training.fit(range(7, 60), list(y[7:]), 0)
    assert scores(fitted) == scores(search.set_params(cv=PredefinedSplit(FOLDS[7:])).fit(X[7:], y[7:]))


def test_the_record_names_the_estimator_and_none_of_its_data(X, y, query, tmp_path):
    secrets = ["secretone", "secrettwo"]
    X, query = X.assign(town=secrets * 30, note=secrets * 30), query.assign(town="Ely", note="hello")
    columns = make_column_transformer(
        (OneHotEncoder(categories=[secrets], handle_unknown="ignore"), ["town"]),
        (CountVectorizer(vocabulary={"secretone": 0}, stop_words=secrets[1:]), "note"),
        remainder="passthrough",
    )
    search = GridSearchCV(RandomForestClassifier(2), {"criterion": ["entropy"]}, cv=GroupKFold(2))
    params = {"gridsearchcv__groups": X["town"]}
    with flipset.fit(make_pipeline(columns, search), X, y, fit_params=params) as model:
        result = model.whatif(query, remove=["r0"], redact=True)
        report = result.report(tmp_path / "report.html").read_text(encoding="utf-8")
    named = result.record["estimator"]
    assert named["seeds"] == {"gridsearchcv__estimator__random_state": 0}
    assert named["libraries"]["scikit-learn"] == sklearn.__version__
    assert named["fitParams"] == {"gridsearchcv__groups": "<one for each row>"}
    for shown in ("RandomForestClassifier(n_estimators=2, random_state=0)", "{'criterion': ['entropy']}", "['town']"):
        assert shown in named["settings"]
    visible = report.partition('<script type="application/json"')[0]
    assert "RandomForestClassifier(n_estimators=2" in visible and sklearn.__version__ in visible
    assert "secret" not in json.dumps(result.record) + report


def test_the_estimator_is_no_part_of_the_hash_and_a_record_needs_none(X, y, model, query, result):
    with flipset.fit(LogisticRegression(max_iter=200), X, y) as other:
        assert other.whatif(query, remove=["r0"]).record["model"] == result.record["model"]
        assert "max_iter=200" in repr(other.verify(result))
    assert model.verify({field: value for field, value in result.record.items() if field != "estimator"}).confirmed == 1


def first_column(rows):
    return rows[["income"]]


def test_the_page_and_a_pickled_training_keep_the_configuration(X, y, query):
    with sklearn.config_context(transform_output="pandas", enable_metadata_routing=True):
        scaler, last = StandardScaler().set_fit_request(sample_weight=False), LogisticRegression()
        pipeline = make_pipeline(scaler, FunctionTransformer(first_column), last.set_fit_request(sample_weight=True))
        weights = pd.Series(np.arange(60) % 3 + 0.5, X.index)
        model = flipset.fit(pipeline, X, y, sample_weight=weights)
        expected = pipeline.fit(X[5:], y[5:], sample_weight=weights[5:]).predict_proba(query)
    with model, model.serve(port=0) as page:
        body = json.dumps({"query": {"values": query.iloc[0].to_dict()}, "remove": list(X.index[:5])}).encode()
        headers = {"content-type": "application/json", "authorization": f"Bearer {page.token}"}
        answer = json.load(build_opener(ProxyHandler({})).open(Request(urljoin(page.url, "api/whatif"), body, headers)))
    assert answer["after"]["probability"] == pytest.approx(expected[0, 1])
    training = pickle.loads(pickle.dumps(model._session.training))
    assert training.predict(training.fit(range(5, 60), list(y[5:]), 0), [query])["probabilities"] == pytest.approx(expected)
