"""`fit`, and the questions that its model answers."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import pandas as pd

from ._engine import Interrupted, Json
from ._errors import InputError, warn
from ._progress import best_of, progress_bar, show_search
from ._results import Result, Server, Verification, audit_table
from ._rows import index_of
from ._session import Session, engine_options
from ._trainer import Features

Action = Literal["remove", "relabel"]


def fit(
    estimator: Any, X: Any, y: Any, *, sample_weight: Any = None, threshold: float | None = None, features: Features | None = None
) -> "Model":
    """Trains a clone of a scikit-learn-style classifier, twice to see that it repeats itself. The estimator is never changed.

    Args:
        sample_weight: A weight for each row. It reaches the last step of a pipeline, also within a search.
        threshold: Predict the later of two classes when its probability is above this, whatever `predict` says.
        features: A function of a fitted clone and rows like those of X, which gives a row of numbers for each.
            They guide the search, and never decide a flip.
    """
    return Model(Session(estimator, X, y, sample_weight, threshold, features), type(estimator).__name__)


class Model:
    """An estimator and its training rows, from `fit`. Its engine ends with `close`, a `with` block, or its last reference."""

    def __init__(self, session: Session, name: str) -> None:
        self._session, self._name = session, name

    def explain(
        self,
        query: Any,
        *,
        action: Action = "remove",
        retrainings: int = 30,
        repeats: int = 1,
        controls: int = 5,
        margin: float = 0,
        max_k: int | None = None,
        time_limit: float | None = None,
        protect: Iterable[Any] | None = None,
        only: Iterable[Any] | None = None,
        group_by: Any = None,
        alternatives: int = 0,
        evidence: bool | int = False,
        redact: bool = False,
        progress: bool = True,
    ) -> Result:
        """Finds few training rows whose removal flips this prediction. Ctrl-C gives the best set confirmed so far.

        Args:
            query: One row in any form that the estimator's `predict` takes, or one text.
            action: Whether to remove the rows, or to give them another label.
            retrainings: The most sets to try.
            repeats: Judge each set by the mean over this many seeds.
            controls: How many times to run each of the two checks on luck.
            margin: A set counts only if it carries the probability this far past the threshold.
            max_k: The most rows that a set may have.
            time_limit: The most seconds to search for.
            protect: Index values of rows that no set may hold.
            only: Index values of the only rows that a set may hold.
            group_by: A column of X. Rows that share its value are changed together.
            alternatives: Look for this many further sets, none sharing a row with another.
            evidence: Retrain without each row alone, for all of the set or for this many of its first rows.
            redact: Leave the training rows' content out of the record.
            progress: Show a progress bar for long work.
        """
        options = engine_options(
            **self._constraints(protect, only, group_by),
            action=action,
            retrainings=retrainings,
            repeats=repeats,
            controls=controls,
            margin=margin,
            max_k=max_k,
            time_limit=time_limit,
            alternatives=alternatives,
            evidence=evidence,
            redact=redact,
        )
        given = {"queries": [self._session.one_case(query)], "options": options}
        with progress_bar(progress, "Retraining", "set") as bar:
            try:
                found = self._session.engine.call("explain", given, on_news=lambda news: show_search(bar, news))
            except Interrupted as interrupt:
                if interrupt.value is None:
                    raise KeyboardInterrupt from None
                found = interrupt.value
        return self._result(*found)

    def audit(
        self,
        queries: Any,
        *,
        action: Action = "remove",
        retrainings: int = 30,
        repeats: int = 1,
        controls: int = 0,
        margin: float = 0,
        max_k: int | None = None,
        time_limit: float | None = None,
        protect: Iterable[Any] | None = None,
        only: Iterable[Any] | None = None,
        group_by: Any = None,
        limit: int | None = None,
        redact: bool = False,
        progress: bool = True,
    ) -> pd.DataFrame:
        """As `explain`, for every row or for the first `limit`. Ctrl-C gives the finished rows.

        The table is indexed like `queries`. Its columns are status, k, rows, ids, the labels before and after,
        their probabilities or scores, retrainings, and the whole record.
        """
        session = self._session
        options = engine_options(
            **self._constraints(protect, only, group_by),
            action=action,
            retrainings=retrainings,
            repeats=repeats,
            controls=controls,
            margin=margin,
            max_k=max_k,
            time_limit=time_limit,
            redact=redact,
        )
        if limit is not None and not (pd.api.types.is_integer(limit) and limit >= 0):
            raise InputError(f"`limit` is {limit!r}. It must be a whole number of rows.")
        batch = session.layout.batch(queries, "queries")
        cases = session.queries.register(batch)[:limit]
        records: list[Json] = []
        with progress_bar(progress, "Auditing", "query", len(cases)) as bar:

            def on_news(news: Json) -> None:
                if "record" in news:
                    records.append(news["record"])
                else:
                    bar.set_postfix_str(best_of(news), refresh=False)
                bar.update(len(records) - bar.n)

            try:
                session.engine.call("audit", {"queries": cases, "options": options}, on_news=on_news)
            except Interrupted:
                warn([f"The audit was interrupted. The table has the first {len(records)} of {len(cases)} queries."])
        for record in records:
            session.compare_with_deployed(record)
        warn(warning for record in records for warning in record.get("warnings", []))
        return audit_table(session, records, index_of(batch)[: len(records)])

    def whatif(
        self,
        query: Any,
        *,
        remove: Iterable[Any] | None = None,
        relabel: Iterable[Any] | Mapping[Any, Any] | None = None,
        reasons: Mapping[Any, str] | None = None,
        protect: Iterable[Any] | None = None,
        test: Any = None,
        margin: float = 0,
        repeats: int = 1,
        evidence: bool | int = False,
        redact: bool = False,
    ) -> Result:
        """Retrains with your own changes. Rows are named by their values in the index of X.

        Args:
            relabel: New labels by row. With two classes, a list of rows will do.
            reasons: Why each row is changed, for the report.
            test: Other queries. Those whose decision changes are listed in `record["others"]`.
        """
        session = self._session
        ids = session.ids
        options = engine_options(
            remove=ids.names_of(remove, "remove"),
            relabel=self._relabels(relabel),
            reasons={ids.names[row]: why for value, why in (reasons or {}).items() for row in ids.rows_of(value, "reasons")},
            protect=ids.names_of(protect, "protect"),
            margin=margin,
            repeats=repeats,
            evidence=evidence,
            redact=redact,
        )
        cases = [session.one_case(query), *([] if test is None else session.cases(test, "test"))]
        return self._result(session.engine.call("whatif", {"queries": cases, "options": options}))

    def verify(
        self,
        results: Result | Json | pd.DataFrame | Iterable[Result | Json],
        *,
        protect: Iterable[Any] | None = None,
        only: Iterable[Any] | None = None,
        progress: bool = True,
    ) -> Verification:
        """Trains afresh, and confirms or refutes results, records, or the table from `audit`.

        `protect` and `only` are needed for a list so long that the record holds only its hash.
        """
        if isinstance(results, pd.DataFrame):
            results = list(results["record"])
        listed = [results] if isinstance(results, Result | dict) else results
        records = [each.record if isinstance(each, Result) else each for each in listed]
        given = {"records": records, "options": engine_options(**self._constraints(protect, only, None))}
        with progress_bar(progress, "Verifying", "record", len(records)) as bar:
            verdicts = self._session.engine.call("verify", given, on_news=lambda _: bar.update())
        warn(verdicts.pop("warnings"))
        return Verification(**verdicts)

    def serve(self, queries: Any = None, *, port: int = 0) -> Server:
        """Starts the review page on this machine, and returns at once. Port 0 is any free one."""
        if not (pd.api.types.is_integer(port) and 0 <= port < 2**16):
            raise InputError(f"`port` is {port!r}. It must be a whole number from 0 to 65535.")
        cases = [] if queries is None else self._session.cases(queries, "queries")
        return Server(self._session, **self._session.engine.call("serve", {"queries": cases, "port": port}))

    def close(self) -> None:
        """Ends the engine, and any page that it serves."""
        self._session.close()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        summary, classes = self._session.summary, self._session.labels.classes
        accuracy = summary["metrics"]["accuracy"]
        return f"<flipset.Model: {self._name} on {summary['rows']:,} rows, labels {classes}, training accuracy {accuracy:.1%}>"

    def _constraints(self, protect: Iterable[Any] | None, only: Iterable[Any] | None, group_by: Any) -> Json:
        session = self._session
        column = None if group_by is None else session.layout.column_named(group_by)
        return {
            "protect": session.ids.names_of(protect, "protect"),
            "only": session.ids.names_of(only, "only"),
            "group_by": column,
        }

    def _relabels(self, relabel: Iterable[Any] | Mapping[Any, Any] | None) -> list[str] | None:
        ids, labels = self._session.ids, self._session.labels
        many = len(labels.classes) > 2
        if not isinstance(relabel, Mapping):
            if (names := ids.names_of(relabel, "relabel")) and many:
                raise InputError(f"With more than two classes, `relabel` must be a dict of new labels, from {labels.classes}.")
            return names
        entries = []
        for value, label in relabel.items():
            name = labels.name_of(label)
            for row in ids.rows_of(value, "relabel"):
                if labels.names[labels.codes[row]] == name:
                    raise InputError(f"Row {value!r} is already labelled {label!r}. Give it another label.")
                entries.append(f"{ids.names[row]}={name}" if many else ids.names[row])
        return entries

    def _result(self, first: Json, *alternatives: Json) -> Result:
        self._session.compare_with_deployed(first["record"])
        warn(first["record"].get("warnings", []))
        return Result(self._session, **first, alternatives=[Result(self._session, **each) for each in alternatives])
