"""An estimator as a tree of parts: copying it untrained, seeding it, and telling which parts learn."""

import copy
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from pandas.api.types import is_integer
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

Stream = np.random.RandomState | np.random.Generator
SEED_NAME = re.compile(r"(\w*_)?(random_state|seed)")
# Given no seed, these libraries use a fixed one of their own. It goes by any of these names.
BOOSTERS = {"lightgbm", "xgboost", "catboost"}
BOOSTER_SEEDS = ("random_state", "random_seed", "seed")
THREAD_COUNTS = ("n_jobs", "nthread", "num_threads", "thread_count")
# Between the seeds of two unseeded parts of one class, so that no rerun of one repeats a training of the other.
SEED_SPACING = 100_000_000


def libraries_of(value: Any) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(value).__mro__}


def is_part(value: Any) -> bool:
    """An estimator, a transformer or a cross-validation splitter."""
    return not isinstance(value, type) and any(hasattr(value, method) for method in ("get_params", "fit", "get_n_splits"))


def settings_of(part: Any) -> dict[str, Any]:
    if isinstance(part, BaseEstimator) or "catboost" in libraries_of(part):
        # It fails where a constructor does not keep each argument under its own name.
        with suppress(AttributeError):
            return dict(part.get_params(deep=False))
    return dict(getattr(part, "__dict__", {}))


def _within(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """The outermost parts in a setting. A step goes by its own name, as in `set_params`."""
    if is_part(value):
        yield path, value
    elif isinstance(value, tuple) and len(value) > 1 and isinstance(value[0], str) and is_part(value[1]):
        yield "".join(path.rpartition("__")[:2]) + value[0], value[1]
    elif isinstance(value, list | tuple | dict):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _within(each, path if isinstance(each, tuple) else f"{path}__{key}")


def children_of(part: Any, prefix: str = "") -> list[tuple[str, Any]]:
    return [child for name, value in settings_of(part).items() for child in _within(value, prefix + name)]


def is_frozen(part: Any) -> bool:
    return isinstance(part, FrozenEstimator)


def is_prefit(part: Any) -> bool:
    """Whether it takes the estimators within it as they were fitted."""
    settings = getattr(part, "__dict__", {})
    return settings.get("prefit") is True or (isinstance(settings.get("cv"), str) and settings["cv"] == "prefit")


def parts_of(estimator: Any) -> list[tuple[str, Any]]:
    """Every part once, with the prefix of its settings' names. What is within a frozen or prefit part is left out."""
    parts, seen = [("", estimator)], {id(estimator)}
    for prefix, part in parts:
        for path, child in [] if is_frozen(part) or is_prefit(part) else children_of(part, prefix):
            if id(child) not in seen:
                seen.add(id(child))
                parts.append((f"{path}__", child))
    return parts


def delegates_of(fitted: Any) -> list[Any]:
    """A fitted model, the one within it whose predictions it passes on, and so forth."""
    if isinstance(fitted, Pipeline):
        return [fitted, *delegates_of(fitted.steps[-1][1])]
    if is_frozen(fitted):
        return [fitted, *delegates_of(fitted.estimator)]
    own = getattr(fitted, "__dict__", {})
    # An ensemble's `estimator_` is only the pattern for its members.
    names = ["best_estimator_", "final_estimator_", *(["estimator_"] if "estimators_" not in own else [])]
    return [fitted, *next((delegates_of(own[name]) for name in names if name in own), [])]


def learns(part: Any) -> bool:
    """False if no change to the training rows can change it."""
    if isinstance(part, Pipeline | VotingClassifier | FixedThresholdClassifier):
        return not is_prefit(part) and any(learns(child) for _, child in children_of(part))
    return not is_frozen(part) and (not type(part).__module__.startswith("sklearn.") or get_tags(part).requires_fit)


def untrained(estimator: Any) -> Any:
    """As `clone`, but also for estimators that `clone` refuses, or would rob of a prefit part."""
    if "catboost" in libraries_of(estimator):
        return type(estimator)(**estimator.get_params())
    if is_prefit(estimator):
        return copy.deepcopy(estimator)
    if not any(is_prefit(part) for _, part in parts_of(estimator)):
        with suppress(RuntimeError, AttributeError, TypeError):
            return clone(estimator, safe=False)
    return copy.deepcopy(estimator, {id(child): untrained(child) for _, child in children_of(estimator)})


def keep_folds(estimator: Any, rows: Any, count: int) -> None:
    """Fixed folds name rows by their positions among all `count`. This makes them name the same ones among `rows`."""
    for _, part in parts_of(estimator):
        folds = getattr(part, "__dict__", {}).get("cv")
        if isinstance(folds, PredefinedSplit) and len(folds.test_fold) == count:
            part.cv = PredefinedSplit(folds.test_fold[rows])
        elif isinstance(folds, list | tuple) and not np.array_equal(rows, np.arange(count)):
            part.cv = [tuple(np.flatnonzero(np.isin(rows, np.arange(count)[side])) for side in fold) for fold in folds]


def _set(part: Any, settings: dict[str, Any]) -> None:
    if libraries_of(part) & BOOSTERS and settings:
        part.set_params(**settings)
        return
    for name, value in settings.items():
        setattr(part, name, value)


def seeds_of(part: Any) -> dict[str, Any]:
    """Its own seeds by name, with None for one that is not set."""
    settings = settings_of(part)
    # Folds that are not shuffled refuse a seed.
    if settings.get("shuffle") is False and (hasattr(part, "get_n_splits") or "cv" in settings):
        return {}
    seeds = {
        name: value
        for name, value in settings.items()
        if isinstance(value, Stream) or (SEED_NAME.fullmatch(name) and (value is None or is_integer(value)))
    }
    if not libraries_of(part) & BOOSTERS:
        return seeds
    seeds = {name: value for name, value in seeds.items() if value is not None}
    return seeds if seeds.keys() & BOOSTER_SEEDS else {**seeds, "random_state": None}


def with_seeds(estimator: Any) -> Any:
    """An untrained copy that repeats itself: each part that would draw a fresh seed is given one, which is 0 as a rule."""
    fresh, met = untrained(estimator), Counter[type]()
    for _, part in parts_of(fresh):
        if not libraries_of(part) & BOOSTERS:
            unset = [name for name, value in seeds_of(part).items() if value is None]
            _set(part, dict.fromkeys(unset, met[type(part)] * SEED_SPACING % 2**31))
        met[type(part)] += 1
    return fresh


def _shifted(state: Any, seed: int) -> Any:
    if isinstance(state, list):
        return [_shifted(each, seed) for each in state]
    if isinstance(state, np.random.RandomState):
        return np.random.RandomState([state.randint(2**31), seed % 2**32])
    if isinstance(state, np.random.Generator):
        return np.random.default_rng([int(state.integers(2**31)), seed])
    return (int(state or 0) + seed) % 2**32 if isinstance(state, int | np.integer | None) else state


def reseeded(estimator: Any, seed: int) -> Any:
    """An untrained copy with `seed` added to each of its seeds, so that 0 is the estimator as it stands."""
    fresh = untrained(estimator)
    for _, part in parts_of(fresh) if seed else []:
        _set(part, {name: _shifted(state, seed) for name, state in seeds_of(part).items()})
        for grid in _grids_of(part):
            grid.update({name: _shifted(state, seed) for name, state in grid.items() if SEED_NAME.fullmatch(str(name))})
    return fresh


def with_threads(estimator: Any, most: int) -> Any:
    """An untrained copy in which no part runs more threads than this. joblib limits only those of OpenMP and BLAS."""
    fresh = untrained(estimator)
    for _, part in parts_of(fresh):
        libraries, settings = libraries_of(part), settings_of(part)
        own = {name: settings[name] for name in THREAD_COUNTS if settings.get(name) is not None}
        # Left to themselves, these take every core.
        if libraries & BOOSTERS and not own:
            own = {"thread_count" if "catboost" in libraries else "n_jobs": -1}
        _set(part, {name: most for name, count in own.items() if is_integer(count) and not 0 < count <= most})
    return fresh


def _grids_of(part: Any) -> list[dict[Any, Any]]:
    """A search's grids, and the dicts of parameters that a wrapper hands on."""
    values = [value for name, value in settings_of(part).items() if re.search("param|kw", name)]
    return [each for value in values for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
