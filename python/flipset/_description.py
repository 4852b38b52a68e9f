"""A record's `estimator`: what an auditor must rebuild. It goes into redacted records too, so it holds no data."""

import inspect
import platform
import re
import sys
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ._engine import Json
from ._estimator import is_frozen, is_part, is_prefit, libraries_of, parts_of, seeds_of, settings_of
from ._rows import printable
from ._training import Training

LONGEST_TEXT = 100
MOST_NUMBERS = 20
GRIDS = re.compile("param_grid|param_distributions|search_spaces")
KEYWORDS = re.compile("param|kw")


def description_of(training: Training, model: Any, columns: Collection[Any]) -> Json:
    """`model` is the training's estimator, or what its function returned. `columns` are those of X."""
    parts = parts_of(model)
    writer = Writer({*map(str, columns), *map(str, training.labels.classes)})
    seeds = {
        prefix + name: state if state is None or isinstance(state, int | np.integer) else type(state).__name__
        for prefix, part in parts
        if not is_frozen(part)
        for name, state in seeds_of(part).items()
    }
    fit_params = {
        name: "<one for each row>" if training.is_by_row(name) else writer.setting(name, value)
        for name, value in training.fit_params.items()
    }
    frozen = [prefix.removesuffix("__") or type(part).__name__ for prefix, part in parts if is_frozen(part) or is_prefit(part)]
    libraries = {"sklearn", "numpy", "scipy", "pandas", *libraries_of(training.X)}.union(
        *(libraries_of(part) for _, part in parts)
    )
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in sorted(libraries)}
    optional = {"seeds": {"seed": 0} if training.is_function else seeds, "fitParams": fit_params, "frozen": frozen}
    return {
        "name": training.name,
        "settings": printable(writer.part(model)),
        **{field: value for field, value in optional.items() if value},
        "libraries": {
            "python": platform.python_version(),
            **{name.replace("sklearn", "scikit-learn"): str(version) for name, version in versions.items() if version},
        },
    }


class Writer:
    """Writes settings as Python. A collection that may come from the rows, such as a vocabulary, is given by its size alone."""

    def __init__(self, known: set[str]) -> None:
        """`known` are the names of the columns and the labels."""
        self._known = known

    def part(self, part: Any) -> str:
        """With the settings that are not at their defaults."""
        parameters = inspect.signature(type(part).__init__).parameters
        takes_any = hasattr(part, "get_params") and any(each.kind == each.VAR_KEYWORD for each in parameters.values())
        written = []
        for name, value in settings_of(part).items():
            default = parameters[name].default if name in parameters else None
            if (name in parameters or (takes_any and name.strip("_") == name)) and not _is_default(value, default):
                written.append(f"{name}={self.setting(name, value)}")
        return f"{type(part).__name__}({', '.join(written)})"

    def setting(self, name: str, value: Any) -> str:
        if GRIDS.search(name) and isinstance(value, list):
            return _listed(value, [self.setting(name, each) for each in value])
        if GRIDS.search(name) and isinstance(value, Mapping):
            return _mapped({key: self._choices(each) for key, each in value.items()})
        if KEYWORDS.search(name) and isinstance(value, Mapping):
            return _mapped({key: self._value(each) for key, each in value.items()})
        return self._value(value)

    def _choices(self, values: Any) -> str:
        values = values.tolist() if isinstance(values, np.ndarray) else values
        return (
            _listed(values, [self._value(each) for each in values]) if isinstance(values, list | tuple) else self._value(values)
        )

    def _value(self, value: Any) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, int | float | range | slice | None) or (isinstance(value, str) and len(value) <= LONGEST_TEXT):
            return repr(value)
        if is_part(value):
            return self.part(value)
        if isinstance(value, Mapping) and all(str(key) in self._known for key in value):
            return _mapped({key: self._value(each) if _is_number(each) else _size(each) for key, each in value.items()})
        if getattr(value, "ndim", None) == 1 and all(isinstance(each, str) and each in self._known for each in value):
            value = list(value)
        if isinstance(value, list | tuple) and self._is_plain(value):
            return _listed(value, [self._value(each) for each in value])
        return value.__name__ if inspect.isroutine(value) or inspect.isclass(value) else _size(value)

    def _is_plain(self, values: Any) -> bool:
        """Steps, columns, callbacks or a few numbers."""
        return (
            _is_step(values)
            or all(is_part(each) or callable(each) or _is_step(each) for each in values)
            or all(isinstance(each, str) and each in self._known for each in values)
            or (len(values) <= MOST_NUMBERS and all(map(_is_number, values)))
        )


def _is_step(value: Any) -> bool:
    if not (isinstance(value, tuple) and len(value) in (2, 3) and isinstance(value[0], str)):
        return False
    return is_part(value[1]) or (isinstance(value[1], str | None) and value[1] in ("passthrough", "drop", None))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number)


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (isinstance(value, int | float | str | tuple) and repr(value) == repr(default))


def _listed(like: Any, items: list[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})" if isinstance(like, tuple) else f"[{', '.join(items)}]"


def _mapped(items: dict[Any, str]) -> str:
    return "{" + ", ".join(f"{key!r}: {value}" for key, value in items.items()) + "}"


def _size(value: Any) -> str:
    sizes = getattr(value, "shape", (len(value),) if isinstance(value, Collection) else ())
    return f"<{type(value).__name__}{' of ' * bool(sizes)}{' × '.join(map(str, sizes))}>"
