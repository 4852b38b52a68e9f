"""Whether an estimator that came fitted is the model that flipset's retraining gives."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ._errors import InputError, TrainerError
from ._rows import copied, count_of, take
from ._training import Training, unfit_answer

MOST_COMPARED = 2000
ROUNDING = 1e-6
# A gap passes once it is within NEAR times that of some rerun. One beyond FAR times is refused without the full number.
NEAR, FAR = 1.5, 4
FEWEST_RERUNS, MOST_RERUNS = 3, 10
WAYS_OUT = (
    "Check that X and y are its training rows. Then give what else its `fit` took, such as `eval_set`, `callbacks` or `groups`, "
    "as `fit_params`, or give your own function `train(X, y, seed)` in place of the estimator."
)


def _is_fitted(estimator: Any) -> bool:
    if callable(getattr(estimator, "is_fitted", None)):
        return bool(estimator.is_fitted())
    try:
        check_is_fitted(estimator)
    except (NotFittedError, AttributeError, TypeError):
        return False
    return True


def checked_deployed(training: Training, estimator: Any) -> Any:
    """A copy of the estimator if it is fitted, and else None. It is refused if its refit differs by more than reruns do."""
    if not (_is_fitted(estimator) if training.is_regression else getattr(estimator, "classes_", None) is not None):
        return None
    deployed, count = copied(estimator), count_of(training.X)
    rng = np.random.default_rng(0)
    compared = np.sort(rng.permutation(count)[:MOST_COMPARED])

    def figures_of(fitted: Any) -> Any:
        reply = training.predict(fitted, [take(training.X, compared)])
        return np.array(reply.get("probabilities") or reply.get("scores") or reply["values"]).reshape(len(compared), -1)

    def refit(rows: list[int], seed: int) -> Any:
        # The trainings that follow show the estimator's warnings, once.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return figures_of(training.fit(rows, training.labels.names_at(rows), seed))

    try:
        given = figures_of(deployed)
    except NotFittedError:
        return None
    except Exception as error:
        fault = f"The fitted estimator cannot have been trained on X and y. {type(error).__name__}: {error}"
        raise InputError(fault) from error
    try:
        own = refit(list(range(count)), 0)
    except Exception as error:
        raise TrainerError(f"The estimator failed to fit again. {type(error).__name__}: {error}\n{WAYS_OUT}") from error

    gaps, noise = abs(given - own).max(axis=1), 0.0
    for seed in range(1, MOST_RERUNS + 2):
        if gaps.mean() <= max(NEAR * noise, ROUNDING * max(not training.is_regression, abs(own).max())):
            return deployed
        if seed > MOST_RERUNS or (seed > FEWEST_RERUNS and gaps.mean() > FAR * noise):
            break
        kept = np.sort(rng.permutation(count)[max(1, count // 100) :])
        try:
            # A model that memorises its rows would move far on those that were left out.
            noise = max(noise, abs(refit(kept.tolist(), seed) - own).max(axis=1)[np.isin(compared, kept)].mean())
        except Exception as error:
            unfit_answer(error)
    raise InputError(
        "The fitted estimator is not the model that fitting it again gives, so a flip would say nothing about it. "
        f"Their figures for the training rows differ by {gaps.mean():.2g} on average and by up to {gaps.max():.2g}, "
        f"where reruns differ by {noise:.2g} on average. {WAYS_OUT}",
    )
