"""One estimator, its rows and its engine: what a model and its results share."""

import copy
import weakref
from typing import Any

import numpy as np

from ._engine import Engine, Json, as_json
from ._errors import InputError, warn
from ._layout import Layout, arrays_of, as_matrix
from ._queries import Queries
from ._rows import Ids, count_of, index_of, take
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


class Session:
    def __init__(self, training: Training, deployed: Any = None) -> None:
        """`deployed` is the estimator as it was given, if it was fitted already."""
        self.training, self.X, self.labels = training, training.X, training.labels
        self.ids = Ids(index_of(self.X))
        self.layout = Layout(self.X)
        self.queries = Queries(self.layout)
        self._threshold, self._deployed = training.threshold, deployed
        self._trainer = Trainer(training, self.queries)
        self.engine = Engine(self._trainer)
        self.close = weakref.finalize(self, self.engine.close)
        try:
            self.summary = self._fit(training.weights)
        except BaseException as error:
            self.close()
            # The engine's advice is to name another column, which is no help here.
            if isinstance(error, InputError) and error.code == "bad-labels" and " different values in " in str(error):
                classes, rows = self.labels.classes, count_of(self.X)
                fault = f"`y` has {len(classes)} different values in {rows} rows, such as {classes[:3]}, which is too many."
                raise InputError(f"{fault} Give classes, not ids, free text or measurements.", error.code) from None
            raise

    def _fit(self, weights: Any) -> Json:
        layout, labels = self.layout, self.labels
        roles: dict[str, list[Any]] = {"id": self.ids.names, "label": [labels.names[code] for code in labels.codes]}
        if weights is not None:
            roles["weight"] = weights.tolist()
        names = {role: layout.names.claim(role) for role in roles}
        options = engine_options(
            **names,
            text=next((column.name for column in layout.columns if column.kind == "text"), None),
            categorical=[column.name for column in layout.columns if column.kind == "category"],
            positive=labels.names[1] if len(labels.names) == 2 else None,
            threshold=self._threshold,
        )
        columns = [(names[role], cells) for role, cells in roles.items()]
        if layout.frame is None:
            matrix = as_matrix(self.X)
            fitted = self.engine.call("fit", {"columns": columns, "shape": matrix.shape, "options": options}, arrays_of(matrix))
        else:
            fitted = self.engine.call("fit", {"columns": columns + layout.cells(self.X), "options": options})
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
            given["group_by"] = self.layout.column_named(given["group_by"])
        return engine_options(**given)

    def cases(self, queries: Any, name: str) -> list[Json]:
        return self.queries.register(self.layout.batch(queries, name))

    def labelled(self, cases: list[Json], labels: Any, name: str) -> list[Json]:
        """A label that y does not have is left out, and the engine names its case."""
        values = np.asarray(labels, dtype=object).ravel().tolist()
        if len(values) != len(cases):
            raise InputError(f"`{name}` has {len(values)} labels for {len(cases)} rows. Give one for each.", "bad-labels")
        names = map(self.labels.known_name, values)
        return [case if label is None else {**case, "label": label} for case, label in zip(cases, names, strict=True)]

    def one_case(self, query: Any) -> Json:
        batch = self.layout.batch(query, "query")
        if count_of(batch) != 1:
            message = f"`query` has {count_of(batch)} rows. Give one, as in `X_test.iloc[[0]]`, or use `audit` for many."
            raise InputError(message, "bad-query")
        return self.queries.register(batch)[0]

    def doubts_about(self, records: list[Json]) -> list[str]:
        for record in records:
            self._compare_with_deployed(record)
        return [*self._trainer.doubts, *(warning for record in records for warning in record.get("warnings", []))]

    def doubts_about_repair(self, record: Json) -> list[str]:
        cases = [
            {**case, "query": {field: value for field, value in case["query"].items() if field != "label"}}
            for case in copy.deepcopy(record["cases"])
        ]
        return [*self.doubts_about(cases), *record.get("warnings", [])]

    def _compare_with_deployed(self, record: Json) -> None:
        """Adds a warning to the record if the estimator, as it was given, decides otherwise than its refit."""
        if self._deployed is None:
            return
        source, position = self.queries.find(record["query"])
        query = take(source, [position])
        try:
            if self._threshold is None:
                decided = np.ravel(self._deployed.predict(query)).tolist()[0]
            else:
                decided = self.labels.classes[int(self._deployed.predict_proba(query)[0][1] > self._threshold)]
            if decided == (refit := self.labels.value_of(record["before"]["label"])):
                return
            fault = f"predicts {decided!r} for query {record['query']['id']!r}, but a refit on X and y predicts {refit!r}"
        except Exception as error:
            fault = f"cannot predict the query ({type(error).__name__}: {error})"
        record.setdefault("warnings", []).append(
            f"The fitted estimator {fault}. This result is about the refit. Check the rows, the weights and the seed."
        )
