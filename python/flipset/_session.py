"""One estimator, its rows and its engine: what a model and its results share."""

import threading
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ._arguments import group_cells, group_name, is_grouping
from ._corrected import corrected_file
from ._engine import CLOSED, Arrays, Engine, Json, Later, as_json
from ._errors import EngineError, InputError, warn, withheld_warnings
from ._layout import Layout
from ._matrix import arrays_of, as_matrix
from ._queries import Queries
from ._rows import Ids, aligned, count_of, printable, take
from ._trainer import Trainer
from ._training import Training


def engine_options(**options: Any) -> Json:
    """The options that were given, under the library's names."""

    def camel(name: str) -> str:
        first, *others = name.split("_")
        return first + "".join(map(str.title, others))

    for name, value in options.items():
        try:
            as_json(value)
        except (TypeError, ValueError):
            raise InputError(f"`{name}` cannot be {value!r}. Leave it out for the default.") from None
    return {camel(name): value for name, value in options.items() if value is not None}


def _answer(trainer: Trainer, training: Training, layout: Layout, request: Json) -> tuple[Json, Arrays] | Later:
    """It must not hold the session, whose last reference ends the engine."""
    if request["do"] == "correct":
        return corrected_file(training, layout.frame, request["changes"]), {}
    return trainer(request)


class Session:
    def __init__(self, training: Training, deployed: Any = None) -> None:
        """`deployed` is the estimator as it was given, if it was fitted already."""
        self._prepare(training, deployed, {})
        self.summary = self._start()

    def __getstate__(self) -> tuple[Training, Any, Json, Json]:
        return self.training, self._deployed, self._groupings, self.summary

    def __setstate__(self, state: tuple[Training, Any, Json, Json]) -> None:
        """Loading starts no process and trains nothing. The first question does."""
        training, deployed, groupings, self.summary = state
        self._prepare(training, deployed, groupings)

    def _prepare(self, training: Training, deployed: Any, groupings: Json) -> None:
        self.training, self.X, self.labels = training, training.X, training.labels
        self.ids = Ids(self.X)
        self.layout = Layout(self.X)
        self.queries = Queries(self.layout)
        roles = ["id", "label"] if training.weights is None else ["id", "label", "weight"]
        self._role_names = {role: self.layout.names.claim(role) for role in roles}
        self._deployed, self._groupings = deployed, groupings
        self._trainer = Trainer(training, self.queries)
        self._engine: Engine | None = None
        self._starting = threading.Lock()
        self.is_closed = False

    @property
    def engine(self) -> Engine:
        with self._starting:
            if self.is_closed:
                raise EngineError(CLOSED)
            if self._engine is None:
                # `fit` showed this training's warnings, and the question that starts it may be redacted.
                with withheld_warnings(True):
                    saved, self.summary = self.summary, self._start()
                fit = "r2" if self.training.is_regression else "auc"
                if saved["trainer"]["repeatable"] and abs(saved["metrics"][fit] - self.summary["metrics"][fit]) > 1e-4:
                    warn(["The estimator trains to another model than when it was saved. Check the versions of its libraries."])
        assert self._engine is not None
        return self._engine

    def close(self) -> None:
        self.is_closed = True
        if self._engine is not None:
            self._engine.close()

    def _start(self) -> Json:
        engine = Engine(partial(_answer, self._trainer, self.training, self.layout))
        end = weakref.finalize(self, engine.close)
        try:
            summary = self._fit(engine)
        except BaseException as error:
            end()
            # The engine's advice is to name another column, which is no help here.
            if isinstance(error, InputError) and error.code == "bad-labels" and " different values in " in str(error):
                classes, rows = self.labels.classes, count_of(self.X)
                fault = f"`y` has {len(classes)} different values in {rows} rows, such as {classes[:3]}, which is too many."
                raise InputError(
                    f"{fault} Give classes, not ids or free text. To predict a number, give a regressor.", error.code
                ) from None
            raise
        self._engine = engine
        return summary

    def _fit(self, engine: Engine) -> Json:
        layout, labels, weights, names = self.layout, self.labels, self.training.weights, self._role_names
        roles: dict[str, list[Any]] = {"id": self.ids.names, "label": labels.names_at(range(len(labels.codes)))}
        if weights is not None:
            roles["weight"] = weights.tolist()
        options = engine_options(
            **names,
            text=next((column.name for column in layout.columns if column.kind == "text"), None),
            categorical=[column.name for column in layout.columns if column.kind == "category"],
            positive=labels.names[1] if len(labels.names) == 2 and not self.training.is_regression else None,
            regression=self.training.is_regression,
            threshold=self.training.threshold,
            jobs=self._trainer.choose_workers(),
        )
        columns = [(names[role], cells) for role, cells in roles.items()]
        given = {"options": options, "estimator": self.training.description}
        if layout.frame is None:
            matrix = as_matrix(self.X)
            fitted = engine.call("fit", {**given, "columns": columns, "shape": matrix.shape}, arrays_of(matrix))
        else:
            fitted = engine.call("fit", {**given, "columns": columns + layout.cells(self.X)})
        warn(fitted["warnings"])
        if not self.ids.index.is_unique:
            warn(["The index of X has duplicates, so an id may stand for several rows. Go by `rows`, or reset the index."])
        return dict(fitted["summary"])

    def options(self, **given: Any) -> Json:
        """A call's keywords as the engine takes them, with its own names for rows, labels and columns."""
        for keyword in given.keys() & {"remove", "protect", "only"}:
            given[keyword] = self.ids.names_of(given[keyword], keyword)
        if given.get("target") is not None:
            given["target"] = self.labels.name_of(given["target"], "`target` is")
        if given.get("group_by") is not None:
            given["group_by"] = self._group_column(given["group_by"])
        return engine_options(**given, jobs=self._trainer.choose_workers())

    @property
    def _columns(self) -> list[str]:
        return [*self._role_names.values(), *(column.name for column in self.layout.columns)]

    def _group_column(self, group_by: Any) -> str:
        if not is_grouping(group_by):
            return self.layout.column_named(group_by)
        cells = group_cells(group_by, self.X)
        name = group_name(group_by, cells, self.layout, dict.fromkeys(self._columns) | self._groupings)
        if name not in self._columns:
            self._groupings[name] = cells
            self.engine.call("group", {"name": name, "cells": cells})
        return name

    def send_groups_of(self, records: list[Json], group_by: Any) -> None:
        """A record names its groups, but does not hold them."""
        named = [record["settings"].get("groupBy") for record in records if isinstance(record.get("settings"), dict)]
        for name in {name for name in named if isinstance(name, str)} - set(self._columns):
            cells = group_cells(group_by, self.X) if is_grouping(group_by) else self._groupings.get(name)
            if cells is None:
                raise InputError(
                    f"A record groups the rows by {name!r}, which is no column of X. Give that Series as `group_by`."
                )
            self.engine.call("group", {"name": name, "cells": cells})

    def cases(self, queries: Any, name: str) -> list[Json]:
        return self.queries.register(self.layout.batch(queries, name))

    def labelled(self, batch: Any, labels: Any, name: str) -> list[Json]:
        """A label that y does not have is left out, and the engine names its case."""
        names = map(self.labels.known_name, aligned(labels, batch, name, "bad-labels"))
        cases = self.queries.register(batch)
        return [case if label is None else {**case, "label": label} for case, label in zip(cases, names, strict=True)]

    def one_case(self, query: Any) -> Json:
        batch = self.layout.batch(query, "query")
        if count_of(batch) != 1:
            message = f"`query` has {count_of(batch)} rows. Give one, as in `X_test.iloc[[0]]`, or use `audit` for many."
            raise InputError(message, "bad-query")
        return self.queries.register(batch)[0]

    def label_names(self, names: Mapping[Any, str] | None = None) -> dict[str, str]:
        """What the engine's sentences call its labels, where not by its own names for them."""
        if not isinstance(names, Mapping | None):
            raise InputError(f"`names` is {names!r}. It must be a dict of names by label.")
        labels = self.labels
        plain = [printable(label) for label in labels.classes]
        own = plain if all(plain) and len(set(plain)) == len(plain) else [printable(repr(label)) for label in labels.classes]
        shown = {name: text for name, text in zip(labels.names, own, strict=True) if name.startswith("class ")}
        return shown | {labels.name_of(label, "`names` has"): printable(name) for label, name in (names or {}).items()}

    def call(self, name: str, given: Json, redact: bool, on_news: Callable[[Json], None] | None = None) -> Any:
        """A call that may train. Under `redact`, what the estimator warns of is withheld."""
        self._trainer.redact = redact
        with withheld_warnings(redact) as withheld:
            value = self.engine.call(name, given, on_news=on_news)
        warn(withheld)
        return value

    def ask(self, name: str, given: Json, on_news: Callable[[Json], None]) -> Any:
        """A question. If it is about `given["queries"]`, their records also warn of what the fitted estimator decides."""
        redact, to = given["options"].get("redact", False), given["options"].get("to")
        if self._deployed is not None and "queries" in given:
            refits = zip(given["queries"], self.call("decide", given, redact), strict=True)
            given = {**given, "warnings": [self._compare_with_deployed(case, refit, to) for case, refit in refits]}
        value = self.call(name, given, redact, on_news)
        # A warning's second line quotes the estimator.
        warn(each.partition("\n")[0] if redact else each for each in self._trainer.warnings)
        return value

    def _compare_with_deployed(self, case: Json, refit_name: str, to: float | None) -> list[str]:
        """A warning, if the estimator as it was given decides otherwise than its refit."""
        source, position = self.queries.find({field: value for field, value in case.items() if field != "label"})
        try:
            decided = self.labels.value_of(self.training.decide(self._deployed, take(source, [position]), to))
            if decided == (refit := self.labels.value_of(refit_name)):
                return []
            fault = f"predicts {decided!r} for query {case['id']!r}, but a refit on X and y predicts {refit!r}"
        except Exception as error:
            fault = f"cannot predict the query ({type(error).__name__})"
        return [f"The fitted estimator {fault}. This result is about the refit. Check the rows, the weights and the seed."]
