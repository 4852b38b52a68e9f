"""How a fitted estimator sees each row. The engine fits its surrogate, a logistic or ridge regression, to this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import ElasticNet, Ridge, RidgeCV
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from ._estimator import is_frozen, libraries_of
from ._matrix import as_floats, as_matrix
from ._rows import copy_of, count_of, take

# For trees and networks, as a share of a row's mean squared length. A looser surrogate fits each row, and ranks them by noise.
RELATIVE_L2 = 0.3
LEAST_L2 = 1e-3
# The squared loss curves this many times as much as the logistic loss at its steepest, so a like penalty is as much larger.
SQUARED_CURVATURE = 4
# Past this many values in all, a network's earlier layers are left out of its gradient.
MOST_GRADIENT_VALUES = 4_000_000

FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesRegressor,
)
SLOPES: dict[str, Callable[[Any], Any]] = {
    "identity": np.ones_like,
    "logistic": lambda output: output * (1 - output),
    "tanh": lambda output: 1 - output**2,
    "relu": lambda output: output > 0,
}
ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "identity": lambda total: total,
    "logistic": lambda total: (1 + np.tanh(total / 2)) / 2,
    "tanh": np.tanh,
    "relu": lambda total: np.maximum(total, 0),
}


@dataclass(frozen=True)
class SurrogateFeatures:
    """The features of the training rows, and a function that gives the same columns for other rows."""

    training: Any
    of: Callable[[Any], Any]
    l2: float = 1.0
    balanced: bool = False
    lasting: bool = False
    """Dear to make, and much the same after any retraining, so the original model's serve throughout."""


def features_by(features: Callable[[Any], Any], rows: Any, l2: float = 1.0, balanced: bool = False) -> SurrogateFeatures:
    return SurrogateFeatures(as_matrix(features(copy_of(rows))), lambda others: as_matrix(features(others)), l2, balanced)


def features_for(fitted: Any, rows: Any, is_regression: bool = False) -> SurrogateFeatures | None:
    steps, last = _unwrapped(fitted)

    def inputs(given: Any) -> Any:
        for step in steps:
            given = step.transform(given)
        return given

    balanced = getattr(last, "class_weight", None) in ("balanced", "balanced_subsample")
    relative_l2 = RELATIVE_L2 * (SQUARED_CURVATURE if is_regression else 1)
    if leaves := _leaf_finder(last):
        return _leaf_features(lambda given: leaves(inputs(given)), rows, relative_l2, balanced)
    if isinstance(last, MLPClassifier | MLPRegressor):
        return _gradient_features(last, inputs, rows, relative_l2)
    # Another model may prepare text or categories itself, as a vote among pipelines does.
    if hasattr(last, "coef_") or (steps and _is_numeric(inputs(take(rows, [0])))):
        return features_by(inputs, rows, _ridge_l2(last, count_of(rows)) if is_regression else _linear_l2(last), balanced)
    return None


def _is_numeric(rows: Any) -> bool:
    try:
        as_matrix(rows)
    except (TypeError, ValueError):
        return False
    return True


def _unwrapped(fitted: Any) -> tuple[list[Any], Any]:
    """The transformers that rows pass through, and the model at their end."""
    if isinstance(fitted, Pipeline):
        steps, last = _unwrapped(fitted.steps[-1][1])
        return [step for _, step in fitted.steps[:-1] if hasattr(step, "transform")] + steps, last
    if is_frozen(fitted):
        return _unwrapped(fitted.estimator)
    if hasattr(fitted, "best_estimator_"):
        return _unwrapped(fitted.best_estimator_)
    if isinstance(fitted, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return _unwrapped(fitted.estimator_)
    if isinstance(fitted, TransformedTargetRegressor):
        return _unwrapped(fitted.regressor_)
    if isinstance(fitted, CalibratedClassifierCV):
        return _unwrapped(fitted.calibrated_classifiers_[0].estimator)
    return [], fitted


def _linear_l2(model: Any) -> float:
    """The penalty against a loss that is summed over the rows."""
    if not hasattr(model, "coef_"):
        return 1.0
    if hasattr(model, "C_") or getattr(model, "C", None):
        l2 = 1 / np.mean(model.C_ if hasattr(model, "C_") else model.C)
        # Near the boundary, the squared hinge of a score is about 8 logistic losses of twice that score.
        if getattr(model, "loss", None) == "squared_hinge":
            l2 /= 8
    elif hasattr(model, "t_"):
        # Stochastic gradient descent takes the mean loss, and t_ counts its steps.
        l2 = model.alpha * model.t_ / model.n_iter_
    else:
        l2 = np.mean(getattr(model, "alpha_", getattr(model, "alpha", 1.0)))
    return max(float(l2), LEAST_L2)


def _ridge_l2(model: Any, rows: int) -> float:
    """The same for a regressor. The lasso's penalty has no curvature, and the elastic net's is against a mean loss."""
    alpha = float(np.mean(getattr(model, "alpha_", getattr(model, "alpha", 0))))
    if isinstance(model, Ridge | RidgeCV):
        return max(alpha, LEAST_L2)
    if not hasattr(model, "coef_"):
        return 1.0
    return max(rows * alpha * (1 - model.l1_ratio) if isinstance(model, ElasticNet) else 0, LEAST_L2)


def _leaf_finder(model: Any) -> Callable[[Any], Any] | None:
    """A function that gives the number of each row's leaf in each tree."""
    libraries = libraries_of(model)
    if "lightgbm" in libraries:
        return lambda inputs: model.predict(inputs, pred_leaf=True)
    if "xgboost" in libraries:
        return None if model.booster == "gblinear" else model.apply
    if "catboost" in libraries:
        # It gives no leaves for columns of text or embeddings.
        return None if model.get_text_feature_indices() or model.get_embedding_feature_indices() else model.calc_leaf_indexes
    if isinstance(model, FORESTS):
        return lambda inputs: _forest_leaves(model, inputs)
    if isinstance(model, ensemble.GradientBoostingClassifier | ensemble.GradientBoostingRegressor | BaseDecisionTree):
        return model.apply  # type: ignore[no-any-return]
    if isinstance(model, ensemble.HistGradientBoostingClassifier | ensemble.HistGradientBoostingRegressor):
        return lambda inputs: _histogram_leaves(model, inputs)
    return None


def _forest_leaves(forest: Any, inputs: Any) -> Any:
    """The forest's own `apply` spends longer on dispatching each tree than in it."""
    inputs = sparse.csr_matrix(inputs, dtype=np.float32) if sparse.issparse(inputs) else as_floats(inputs, np.float32)
    return np.column_stack([tree.tree_.apply(inputs) for tree in forest.estimators_])


def _histogram_leaves(model: Any, inputs: Any) -> Any:
    """These trees have no `apply`, so each is asked to predict with its nodes' numbers for values."""
    inputs = model._preprocess_X(inputs, reset=False)
    categories = model._bin_mapper.make_known_categories_bitsets()
    leaves = []
    for tree in (tree for trees in model._predictors for tree in trees):
        nodes = tree.nodes.copy()
        nodes["value"] = np.arange(len(nodes))
        leaves.append(type(tree)(nodes, tree.binned_left_cat_bitsets, tree.raw_left_cat_bitsets).predict(inputs, *categories, 1))
    return np.column_stack(leaves)


def _leaf_features(find: Callable[[Any], Any], rows: Any, l2: float, balanced: bool) -> SurrogateFeatures:
    """A column for each leaf that a training row reaches, divided by the root of the number of trees."""

    def leaves_of(given: Any) -> Any:
        return np.asarray(find(copy_of(given)), dtype=np.intp).reshape(count_of(given), -1)

    training = leaves_of(rows)
    trees = training.shape[1]
    # One more place in each tree, for any leaf beyond those.
    beyond = training.max(axis=0) + 1
    starts = np.cumsum(beyond + 1) - (beyond + 1)
    reached = np.zeros(starts[-1] + beyond[-1] + 1, dtype=bool)
    reached[own := training + starts] = True
    columns = np.cumsum(reached, dtype=np.int32) - 1

    def matrix_of(places: Any, counts: Any) -> Any:
        values, ends = np.full(len(places), trees**-0.5, dtype=np.float32), np.cumsum(counts, dtype=np.int32)
        return sparse.csr_matrix((values, columns[places], np.insert(ends, 0, 0)), (len(counts), columns[-1] + 1))

    def of_others(others: Any) -> Any:
        places = np.minimum(leaves_of(others), beyond) + starts
        return matrix_of(places[reached[places]], reached[places].sum(axis=1))

    return SurrogateFeatures(matrix_of(own.ravel(), np.full(len(own), trees)), of_others, l2, balanced)


def _gradient_features(network: Any, inputs: Callable[[Any], Any], rows: Any, relative_l2: float) -> SurrogateFeatures:
    """The logit's gradient by the weights. With more than two classes, by those of the last layer alone."""
    training = as_matrix(inputs(copy_of(rows)))
    weights = [layer.astype(np.float32) for layer in network.coefs_]
    filled = training.nnz if sparse.issparse(training) else np.count_nonzero(training)
    sizes = [filled * weights[0].shape[1], *(training.shape[0] * layer.size for layer in weights[1:])]
    first = len(weights) - 1
    while first > 0 and network.n_outputs_ == 1 and sum(sizes[first - 1 :]) <= MOST_GRADIENT_VALUES:
        first -= 1

    def gradient(given: Any) -> Any:
        outputs = [given]
        for layer, biases in zip(weights[:-1], network.intercepts_, strict=False):
            outputs.append(ACTIVATIONS[network.activation](outputs[-1] @ layer + biases.astype(np.float32)))
        blocks = [sparse.csr_matrix(outputs[-1])]
        slopes = np.ones((given.shape[0], 1), dtype=np.float32)
        for at in range(len(weights) - 1, first, -1):
            slopes = (slopes @ weights[at].T) * SLOPES[network.activation](outputs[at])
            blocks += [_row_products(sparse.csr_matrix(outputs[at - 1]), slopes), sparse.csr_matrix(slopes)]
        return sparse.hstack(blocks, format="csr")

    features = gradient(training)
    l2 = max(relative_l2 * float(features.data @ features.data) / features.shape[0], LEAST_L2)
    return SurrogateFeatures(features, lambda others: gradient(as_matrix(inputs(others))), l2, lasting=True)


def _row_products(inputs: Any, slopes: Any) -> Any:
    """For each row, every input times every slope."""
    units = slopes.shape[1]
    values = inputs.data[:, np.newaxis] * np.repeat(slopes, np.diff(inputs.indptr), axis=0)
    columns = inputs.indices[:, np.newaxis] * units + np.arange(units, dtype=np.int32)
    products = sparse.csr_matrix((values.ravel(), columns.ravel(), inputs.indptr * units), (len(slopes), inputs.shape[1] * units))
    products.eliminate_zeros()
    return products
