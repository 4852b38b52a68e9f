"""Seed 0 is the user's own training, and any other is another random stream."""

import copy

import flipset
import numpy as np
import pytest
from catboost import CatBoostClassifier
from flipset._estimator import reseeded, with_seeds
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

LIGHTGBM = dict(n_estimators=3, min_child_samples=4, subsample=0.5, subsample_freq=1, verbose=-1, n_jobs=1)
XGBOOST = dict(n_estimators=3, subsample=0.5, n_jobs=1)
CATBOOST = dict(iterations=3, depth=2, class_weights=[1, 2], verbose=0, thread_count=1, allow_writing_files=False)


class Bootstrapped:
    """No base class, and a stream of its own."""

    def __init__(self):
        self.rng = np.random.default_rng(1)

    def fit(self, X, y):
        self.model = LogisticRegression().fit(X, y, self.rng.random(len(y)))
        return self

    def predict_proba(self, X):
        return self.model.predict_proba(X)


REPEATABLE = {
    "integer": RandomForestClassifier(3, random_state=1),
    "RandomState": RandomForestClassifier(3, random_state=np.random.RandomState(1)),
    "Generator": Bootstrapped(),
    "splitter": CalibratedClassifierCV(LogisticRegression(), cv=KFold(2, shuffle=True, random_state=1)),
    "in a grid": GridSearchCV(
        Pipeline([("last", None)]), {"last": [RandomForestClassifier(3, random_state=1)]}, cv=2, scoring="f1"
    ),
    "as a grid": GridSearchCV(RandomForestClassifier(3), {"random_state": [1]}, cv=2),
    "LightGBM": LGBMClassifier(**LIGHTGBM),
    "LightGBM seed": LGBMClassifier(**LIGHTGBM, seed=1),
    "LightGBM bagging_seed": LGBMClassifier(**LIGHTGBM, bagging_seed=1),
    "XGBoost": XGBClassifier(**XGBOOST),
    "XGBoost seed": XGBClassifier(**XGBOOST, seed=1),
    "CatBoost": CatBoostClassifier(**CATBOOST),
    "CatBoost random_seed": make_pipeline(StandardScaler(), CatBoostClassifier(**CATBOOST, random_seed=1)),
}


@pytest.mark.parametrize("estimator", REPEATABLE.values(), ids=REPEATABLE)
def test_each_seed_is_a_stream_of_its_own_and_0_is_the_users(estimator, X, y):
    def figures(fresh):
        return tuple(fresh.fit(X, (y == "deny").astype(int)).predict_proba(X)[:, 1])

    template = with_seeds(estimator)
    by_seed = [figures(reseeded(template, seed)) for seed in (0, 1, 2, 2**31 + 5, 1)]
    assert by_seed[0] == figures(copy.deepcopy(estimator))
    assert len(set(by_seed)) == 4 and by_seed[1] == by_seed[-1]


def test_an_unseeded_estimator_gets_a_seed_and_its_twin_another(one_engine, X, y, query):
    forest = RandomForestClassifier(3)
    with flipset.fit(forest, X, y) as model:
        before = model.whatif(query, remove=["r0"]).before
    assert forest.random_state is None
    assert before.probability == RandomForestClassifier(3, random_state=0).fit(X, y).predict_proba(query)[0, 1]
    twins = with_seeds(VotingClassifier([("a", forest), ("b", RandomForestClassifier(3))])).estimators
    assert twins[0][1].random_state != twins[1][1].random_state
