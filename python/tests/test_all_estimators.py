"""Any classifier that scikit-learn would fit gives a flip that a plain refit confirms, or a true reason why not."""

import flipset
import numpy as np
import pytest
from flipset._estimator import with_seeds
from sklearn import ensemble, multiclass
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, RandomizedSearchCV, TunedThresholdClassifierCV
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import LinearSVC
from sklearn.utils import all_estimators

pytestmark = pytest.mark.usefixtures("one_engine")
# Small counts, which every kind of naive Bayes takes.
X = np.random.default_rng(0).integers(0, 4, size=(40, 3)).astype(float)
Y = (X[:, 0] - X[:, 1] + np.random.default_rng(1).normal(size=40) > 0).astype(int)
QUERY = np.array([[2.0, 1.0, 1.0]])
# Less of the same work.
SMALL = {"n_estimators": 3, "max_iter": 20, "Cs": 2, "cv": 2}
MEMBERS = [("linear", LogisticRegression()), ("bayes", GaussianNB())]


def with_defaults():
    """Those that need an estimator within them are among the wrappers, unless they are for several outputs."""
    for _, kind in all_estimators("classifier"):
        if issubclass(kind, (*map(type, WRAPPERS), ClassifierChain, MultiOutputClassifier)):
            continue
        estimator = kind()
        yield estimator.set_params(**{name: value for name, value in SMALL.items() if name in estimator.get_params()})


WRAPPERS = [
    ensemble.StackingClassifier(MEMBERS, cv=2),
    ensemble.VotingClassifier(MEMBERS),
    multiclass.OneVsRestClassifier(LinearSVC()),
    multiclass.OneVsOneClassifier(LinearSVC()),
    multiclass.OutputCodeClassifier(GaussianNB(), code_size=4),
    CalibratedClassifierCV(cv=2),
    CalibratedClassifierCV(GaussianNB(), method="isotonic", cv=2),
    FixedThresholdClassifier(LinearSVC(), threshold=0.2),
    TunedThresholdClassifierCV(GaussianNB(), cv=2, thresholds=5),
    GridSearchCV(GaussianNB(), {"var_smoothing": [0.1, 1]}, cv=2),
    RandomizedSearchCV(LinearSVC(), {"C": [0.1, 1]}, n_iter=1, cv=2),
    RFE(LogisticRegression(), n_features_to_select=2),
    SelfTrainingClassifier(GaussianNB()),
    make_pipeline(SelectFromModel(LogisticRegression().fit(X, Y), prefit=True), GaussianNB()),
]


@pytest.mark.filterwarnings("ignore", "error::flipset.FlipsetWarning")
@pytest.mark.parametrize("estimator", [*with_defaults(), *WRAPPERS], ids=lambda estimator: type(estimator).__name__)
def test_a_classifier(estimator):
    before = with_seeds(estimator).fit(X, Y).predict(QUERY)[0]
    with flipset.fit(estimator, X, Y) as model:
        result = model.explain(QUERY, controls=0, retrainings=6)
    assert result.before.label == before
    if result.status == "flipped":
        assert with_seeds(estimator).fit(np.delete(X, result.rows, 0), np.delete(Y, result.rows)).predict(QUERY)[0] != before
    else:
        assert (result.status, result.rows) == ("not-found", []) and result.record["reason"]
