"""The package's exceptions and its warning."""

import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from inspect import currentframe
from typing import Any


class FlipsetError(Exception):
    """The base of every error that flipset raises."""


class InputError(FlipsetError, ValueError):
    """A mistake that the caller can mend. `code` names its kind, as in the TypeScript library."""

    def __init__(self, message: str, code: str = "bad-option") -> None:
        super().__init__(message)
        self.code = code


class TrainerError(FlipsetError, RuntimeError):
    """The estimator failed, or gave an answer that makes no sense. Its own exception is the `__cause__`.

    Attributes:
        partial: What was finished by then: the best result of `explain` or `repair`, the table of `audit`, or None.
    """

    partial: Any = None

    def __str__(self) -> str:
        kept = "" if self.partial is None else "\nWhat was finished is in this error's `partial`."
        return super().__str__() + kept


class EngineError(FlipsetError, RuntimeError):
    """The Node.js engine could not start, or has stopped."""


class FlipsetWarning(UserWarning):
    """A reason to doubt a result."""


def warn(messages: Iterable[str]) -> None:
    """Warns once of each, at the caller's line."""
    frame, level = currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in dict.fromkeys(messages):
        warnings.warn(message, FlipsetWarning, stacklevel=level)


def withheld(category: type[Warning]) -> str:
    return f"The estimator gave a {category.__name__}. `redact` withholds what it says."


@contextmanager
def withheld_warnings(redact: bool) -> Iterator[list[str]]:
    """An estimator's warning may quote a training row, and a notebook keeps it beside the result. Gives what to say instead."""
    instead: list[str] = []
    # Catching warnings is safe on the main thread alone.
    if not redact or threading.current_thread() is not threading.main_thread():
        yield instead
        return
    with warnings.catch_warnings(record=True) as caught:
        yield instead
    instead += [str(each.message) if each.category is FlipsetWarning else withheld(each.category) for each in caught]
