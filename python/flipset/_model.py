"""The questions that a model answers."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeVar

import pandas as pd

from ._engine import Json, as_json
from ._errors import InputError, TrainerError, warn
from ._progress import BUDGET, COUNT, progress_bar, show_best, show_search
from ._repair import Repair
from ._results import Result, Server, Verification, audit_table
from ._rows import count_of, index_of, take
from ._session import Session

Action = Literal["remove", "relabel"]
Preference = Literal["fewest", "doubtful"]
Found = TypeVar("Found")


class Model:
    """An estimator and its training rows, from `fit`. Its engine ends with `close`, a `with` block, or its last reference."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def explain(
        self,
        query: Any,
        *,
        action: Action = "remove",
        prefer: Preference = "fewest",
        resamples: int = 0,
        target: Any = None,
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
        """Finds few training rows whose removal flips this prediction. Ctrl-C gives the best confirmed set, if there is one.

        Args:
            query: One row in any form that the estimator's `predict` takes, or one text.
            action: Whether to remove the rows, or to give them another label.
            prefer: "doubtful" seeks the rows whose labels are most likely wrong, at five more trainings for a model.
            resamples: Also train this many models on resampled rows, and count those that decide otherwise.
            target: The label that must win. Without it, any other will do.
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
        options = self._session.options(
            protect=protect,
            only=only,
            group_by=group_by,
            action=action,
            prefer=prefer,
            resamples=resamples,
            target=target,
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
        return self._search("explain", given, self._result, progress)

    def repair(
        self,
        queries: Any,
        labels: Any,
        *,
        action: Action = "relabel",
        prefer: Preference = "doubtful",
        test: Any = None,
        test_labels: Any = None,
        retrainings: int = 30,
        repeats: int = 1,
        controls: int = 5,
        margin: float = 0,
        max_k: int | None = None,
        time_limit: float | None = None,
        protect: Iterable[Any] | None = None,
        only: Iterable[Any] | None = None,
        redact: bool = False,
        progress: bool = True,
    ) -> Repair:
        """Finds one set of training rows whose change gives every query its label. The other keywords are `explain`'s.

        Args:
            labels: The right label for each query, in order.
            test: Other queries. Those whose decision changes are listed in `record["others"]`.
            test_labels: Their right labels, to tell the changes for the better from those for the worse.
        """
        session = self._session
        options = session.options(
            protect=protect,
            only=only,
            action=action,
            prefer=prefer,
            retrainings=retrainings,
            repeats=repeats,
            controls=controls,
            margin=margin,
            max_k=max_k,
            time_limit=time_limit,
            redact=redact,
        )
        if test is None and test_labels is not None:
            raise InputError("`test_labels` are the labels of `test`. Give that too.")
        batch = session.layout.batch(queries, "queries")
        cases = session.labelled(session.queries.register(batch), labels, "labels")
        others = [] if test is None else session.cases(test, "test")
        if test_labels is not None:
            others = session.labelled(others, test_labels, "test_labels")

        def repair_of(found: Json, aloud: bool = True) -> Repair:
            doubts = session.doubts_about_repair(found["record"])
            warn(doubts if aloud else [])
            return Repair(session, index_of(batch), **found)

        return self._search("repair", {"queries": cases, "test": others, "options": options}, repair_of, progress)

    def audit(
        self,
        queries: Any,
        *,
        action: Action = "remove",
        prefer: Preference = "fewest",
        resamples: int = 0,
        target: Any = None,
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
        their probabilities or scores, retrainings, the whole record, and with `resamples`, how many models `differ`.
        """
        session = self._session
        options = session.options(
            protect=protect,
            only=only,
            group_by=group_by,
            action=action,
            prefer=prefer,
            resamples=resamples,
            target=target,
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
        cases = session.queries.register(take(batch, range(count_of(batch))[:limit]))
        records: list[Json] = []

        def on_news(news: Json) -> None:
            if "record" in news:
                records.append(news["record"])
            else:
                show_best(bar, news)
            bar.update(len(records) - bar.n)

        def table(aloud: bool = True) -> pd.DataFrame:
            doubts = session.doubts_about(records)
            warn(doubts if aloud else [])
            return audit_table(session, records, index_of(batch)[: len(records)])

        try:
            with progress_bar(progress, "Auditing", COUNT, len(cases)) as bar:
                session.engine.call("audit", {"queries": cases, "options": options}, on_news=on_news)
        except KeyboardInterrupt:
            if not records:
                raise
            warn([f"The audit was interrupted. The table has the first {len(records)} of {len(cases)} queries."])
        except TrainerError as error:
            error.partial = table(aloud=False) if records else None
            raise
        return table()

    def whatif(
        self,
        query: Any,
        *,
        remove: Iterable[Any] | None = None,
        relabel: Iterable[Any] | Mapping[Any, Any] | None = None,
        reasons: Mapping[Any, str] | None = None,
        protect: Iterable[Any] | None = None,
        test: Any = None,
        target: Any = None,
        margin: float = 0,
        repeats: int = 1,
        evidence: bool | int = False,
        redact: bool = False,
        progress: bool = True,
    ) -> Result:
        """Retrains with your own changes. Rows are named by their values in the index of X.

        Args:
            relabel: New labels by row. With two classes, a list of rows will do.
            reasons: Why each row is changed, for the report.
            test: Other queries. Those whose decision changes are listed in `record["others"]`.
        """
        session = self._session
        ids = session.ids
        if not isinstance(reasons, Mapping | None):
            raise InputError(f"`reasons` is {reasons!r}. It must be a dict of texts by row.")
        options = session.options(
            remove=remove,
            target=target,
            relabel=self._relabels(relabel),
            reasons={ids.names[row]: why for value, why in (reasons or {}).items() for row in ids.rows_of(value, "reasons")},
            protect=protect,
            margin=margin,
            repeats=repeats,
            evidence=evidence,
            redact=redact,
        )
        cases = [session.one_case(query), *([] if test is None else session.cases(test, "test"))]
        with progress_bar(progress, "Retraining"):
            found = session.engine.call("whatif", {"queries": cases, "options": options})
        return self._result(found)

    def verify(
        self,
        results: Result | Json | pd.DataFrame | str | os.PathLike[str] | Iterable[Result | Json],
        *,
        protect: Iterable[Any] | None = None,
        only: Iterable[Any] | None = None,
        prove: bool = False,
        progress: bool = True,
    ) -> Verification:
        """Trains afresh, and confirms or refutes results, records, the table from `audit`, or a report or JSON file.

        `protect` and `only` are needed for a list so long that the record holds only its hash.
        `prove` also tries every set that a lower bound or an "impossible" rules out.
        """
        records = self._records(results)
        given = {"records": records, "options": self._session.options(protect=protect, only=only, prove=prove)}
        with progress_bar(progress, "Verifying", COUNT, len(records)) as bar:
            verdicts = self._session.engine.call("verify", given, on_news=lambda _: bar.update())
        warn(verdicts.pop("warnings"))
        return Verification(**verdicts)

    def serve(self, queries: Any = None, *, port: int = 0, retrainings: int = 30, controls: int = 5) -> Server:
        """Starts the review page on this machine, and returns at once. Port 0 is any free one."""
        if not (pd.api.types.is_integer(port) and 0 <= port < 2**16):
            raise InputError(f"`port` is {port!r}. It must be a whole number from 0 to 65535.")
        cases = [] if queries is None else self._session.cases(queries, "queries")
        given = {"queries": cases, "port": port, "options": self._session.options(retrainings=retrainings, controls=controls)}
        return Server(self._session, **self._session.engine.call("serve", given))

    def close(self) -> None:
        """Ends the engine, and any page that it serves."""
        self._session.close()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        summary, classes = self._session.summary, self._session.labels.classes
        name, accuracy = self._session.training.name, summary["metrics"]["accuracy"]
        return f"<flipset.Model: {name} on {summary['rows']:,} rows, labels {classes}, training accuracy {accuracy:.1%}>"

    def _search(self, call: str, given: Json, result_of: Callable[..., Found], progress: bool) -> Found:
        """What it found comes as news, and so after an interrupt or before a failure too."""
        found: list[Json] = []

        def on_news(news: Json) -> None:
            if "found" in news:
                found.extend(news["found"])
            else:
                show_search(bar, news)

        try:
            with progress_bar(progress, "Retraining", BUDGET) as bar:
                self._session.engine.call(call, given, on_news=on_news)
        except (KeyboardInterrupt, TrainerError) as error:
            if not found or not found[0]["record"]["rows"]:
                raise
            if isinstance(error, TrainerError):
                error.partial = result_of(*found, aloud=False)
                raise
        return result_of(*found)

    def _records(self, results: Any) -> list[Any]:
        if isinstance(results, str | os.PathLike):
            return list(self._session.engine.call("readRecords", {"path": os.path.abspath(results)}))
        if isinstance(results, pd.DataFrame | pd.Series) and "record" in results:
            results = results["record"]
        listed = results if isinstance(results, Iterable) and not isinstance(results, dict) else [results]
        records = [each.record if isinstance(each, Result | Repair) else each for each in listed]
        try:
            if all(isinstance(record, dict) and as_json(record) for record in records):
                return records
        except (TypeError, ValueError):
            pass
        raise InputError("`results` must be results, their records, the whole table from `audit`, or a file.", "bad-record")

    def _relabels(self, relabel: Iterable[Any] | Mapping[Any, Any] | None) -> list[str] | None:
        ids, labels = self._session.ids, self._session.labels
        many = len(labels.classes) > 2
        if not isinstance(relabel, Mapping):
            if (names := ids.names_of(relabel, "relabel")) and many:
                raise InputError(f"With more than two classes, `relabel` must be a dict of new labels, from {labels.classes}.")
            return names
        entries = []
        for value, label in relabel.items():
            name = labels.name_of(label, "`relabel` has")
            for row in ids.rows_of(value, "relabel"):
                if labels.names[labels.codes[row]] == name:
                    raise InputError(f"Row {value!r} is already labelled {label!r}. Give it another label.")
                entries.append(f"{ids.names[row]}={name}" if many else ids.names[row])
        return entries

    def _result(self, first: Json, *alternatives: Json, aloud: bool = True) -> Result:
        doubts = self._session.doubts_about([first["record"]])
        warn(doubts if aloud else [])
        return Result(self._session, **first, alternatives=[Result(self._session, **each) for each in alternatives])
