"""The questions that a model answers."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar

import pandas as pd

from ._arguments import reasons_by_id, relabels
from ._engine import Json, file_path
from ._errors import InputError, TrainerError, warn
from ._progress import BUDGET, CLOCK, COUNT, progress_bar, show_best, show_search
from ._records import audit_table, records_of
from ._repair import Repair
from ._results import Result, RowSet, Verification
from ._rows import count_of, index_of, take
from ._server import Server
from ._session import Session
from ._shift import Shift, group_named, packed_sample, sample, samples_of

Action = Literal["remove", "relabel"]
Preference = Literal["fewest", "doubtful"]
Found = TypeVar("Found")


class Model:
    """An estimator and its training rows, from `fit`. Its engine ends with `close`, a `with` block, or its last reference.

    It can be pickled if the estimator can. The pickle holds every training row, and trains again at its first question.
    """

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
        to: float | None = None,
        retrainings: int = 30,
        repeats: int = 1,
        controls: int | None = None,
        margin: float = 0,
        max_k: int | None = None,
        time_limit: float | None = None,
        protect: Iterable[Any] | None = None,
        only: Iterable[Any] | None = None,
        group_by: Any = None,
        alternatives: int = 0,
        evidence: bool | int = False,
        redact: bool = False,
        names: Mapping[Any, str] | None = None,
        progress: bool = True,
    ) -> Result:
        """Finds few training rows whose removal flips this prediction. Ctrl-C gives the best confirmed set, if there is one.

        Args:
            query: One row in any form that the estimator's `predict` takes, or one text.
            action: Whether to remove the rows, or to give them another label.
            prefer: "doubtful" seeks the rows whose labels are most likely wrong, at five more trainings for a model.
            resamples: Also train this many models on resampled rows, and count those that decide otherwise.
            target: The label that must win. Without it, any other will do.
            to: For a regressor, the value that the prediction must pass. It replaces the pass mark, and is needed without one.
            retrainings: The most sets to try.
            repeats: Judge each set by the mean over this many seeds.
            controls: How many times to run each check on luck. For a noisy estimator it is 10, and a flip must hold in
                nine tenths of those reruns. For any other it is 5, or in an audit 0.
            margin: A set counts only if it carries the probability or value this far past the threshold.
            max_k: The most rows that a set may have.
            time_limit: The most seconds to search for.
            protect: Rows that no set may hold, as values from the index of X or as a mask.
            only: The only rows that a set may hold.
            group_by: A column of X, or a Series of each row's group. Rows that share a value are changed together.
            alternatives: Look for this many further sets, none sharing a row with another.
            evidence: Retrain without each row alone, for all of the set or for this many of its first rows.
            redact: Leave the training rows' content out of the result, and of all that it shows or writes.
            names: What to call each label in sentences, charts and reports, as in `{1: "approved", 0: "refused"}`.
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
            to=to,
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
        session = self._session
        given = {"queries": [session.one_case(query)], "options": options, "names": session.label_names(names)}
        return self._search("explain", given, partial(Result, session), progress)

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
        controls: int | None = None,
        margin: float = 0,
        max_k: int | None = None,
        time_limit: float | None = None,
        protect: Iterable[Any] | None = None,
        only: Iterable[Any] | None = None,
        group_by: Any = None,
        redact: bool = False,
        names: Mapping[Any, str] | None = None,
        progress: bool = True,
    ) -> Repair:
        """Finds one set of training rows whose change gives every query its label. The other keywords are `explain`'s.

        Args:
            labels: The right label for each query: in order, or by their index in a Series or a dict.
            test: Other queries. Those whose decision changes are listed in `record["others"]`.
            test_labels: Their right labels, to tell the changes for the better from those for the worse.
        """
        session = self._session
        options = session.options(
            protect=protect,
            only=only,
            group_by=group_by,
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
        cases = session.labelled(batch, labels, "labels")
        if test_labels is None:
            others = [] if test is None else session.cases(test, "test")
        else:
            others = session.labelled(session.layout.batch(test, "test"), test_labels, "test_labels")
        given = {"queries": cases, "test": others, "options": options, "names": session.label_names(names)}
        return self._search("repair", given, partial(Repair, session, index=index_of(batch)), progress)

    def shift(
        self,
        X: Any,
        y: Any = None,
        *,
        gap: Any = None,
        loss: bool = False,
        to: float | None = None,
        target: Any = None,
        test: tuple[Any, ...] | None = None,
        action: Action = "remove",
        prefer: Preference = "fewest",
        retrainings: int = 30,
        repeats: int = 1,
        controls: int | None = None,
        max_k: int | None = None,
        time_limit: float | None = None,
        protect: Iterable[Any] | None = None,
        only: Iterable[Any] | None = None,
        group_by: Any = None,
        redact: bool = False,
        names: Mapping[Any, str] | None = None,
        progress: bool = True,
    ) -> Shift:
        """Finds few training rows whose change carries a gap or the loss past `to`. The other keywords are `explain`'s.

        Args:
            X: The rows to measure on, which the model was not trained on.
            y: Their labels, which the loss needs.
            gap: A mask over X. The gap is the share of those rows that get the positive label, less that share of the others.
                For a regressor with no pass mark, it is the difference of their mean predictions.
            loss: Measure the mean log loss, or a regressor's mean squared error.
            to: The line that the statistic must pass. For a gap it is 0 by default.
            target: The label whose share a gap is in, if not the later of two.
            test: `(X, y)`, or for a gap `(X, y, mask)`: rows that the search does not see, to measure the gain and accuracy on.
        """
        session = self._session
        if (gap is None) != bool(loss):
            raise InputError('Give one statistic: a mask, as in `gap=X.sex == "Male"`, or `loss=True`.')
        if loss and y is None:
            raise InputError("The loss is measured on labels. Give them after the rows, as in `shift(X, y, loss=True)`.")
        options = session.options(
            **{"loss": loss, "to": to, "target": target, "action": action, "prefer": prefer, "redact": redact},
            **{"retrainings": retrainings, "repeats": repeats, "controls": controls, "max_k": max_k, "time_limit": time_limit},
            **{"protect": protect, "only": only, "group_by": group_by},
        )
        on = sample(session, X, y, gap, ("X", "y", "gap"))
        if gap is not None:
            options["gap"] = group_named(gap, X, on["members"])
        samples = {"on": on, "test": packed_sample(session, test, "test")}
        given = {**samples, "options": options, "names": session.label_names(names)}
        return self._search("shift", given, partial(Shift, session, samples=samples), progress)

    def audit(
        self,
        queries: Any,
        *,
        action: Action = "remove",
        prefer: Preference = "fewest",
        resamples: int = 0,
        target: Any = None,
        to: float | None = None,
        retrainings: int = 30,
        repeats: int = 1,
        controls: int | None = None,
        margin: float = 0,
        max_k: int | None = None,
        time_limit: float | None = None,
        protect: Iterable[Any] | None = None,
        only: Iterable[Any] | None = None,
        group_by: Any = None,
        limit: int | None = None,
        output: str | os.PathLike[str] | None = None,
        resume: bool = False,
        redact: bool = False,
        progress: bool = True,
    ) -> pd.DataFrame:
        """As `explain`, for every row or for the first `limit`. Ctrl-C gives the finished rows.

        The table is indexed like `queries`. Its columns are status, k, rows, ids, the labels before and after,
        their probabilities, scores or values, retrainings, the whole record, and with `resamples`, how many models `differ`.
        For a noisy estimator it also has the reruns that `held`, their `unchanged_flips`, and whether it is a `toss_up`.

        Args:
            output: The command's results file: JSON Lines, or a flat table if it ends in .csv. Until the audit is whole,
                each record is kept in a file of the same name with ".partial" added.
            resume: Keep the records that are in that file already, and find only the rest.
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
            to=to,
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
        if resume and output is None:
            raise InputError("`resume` carries on a results file. Name it with `output`.")
        batch = session.layout.batch(queries, "queries")
        cases = session.queries.register(take(batch, range(count_of(batch))[:limit]))
        given: Json = {"queries": cases, "options": options}
        if output is not None:
            given |= {"output": file_path(output, "output"), "resume": bool(resume)}
        finished: list[Json] = []

        def on_news(news: Json) -> None:
            if "record" in news:
                finished.append(news)
            else:
                show_best(bar, news)
            bar.update(len(finished) - bar.n)

        def table() -> pd.DataFrame:
            return audit_table(session, finished, index_of(batch)[: len(finished)])

        try:
            with progress_bar(progress, "Auditing", COUNT, len(cases)) as bar:
                warnings = session.ask("audit", given, on_news)
        except KeyboardInterrupt:
            if not finished:
                raise
            way_on = "" if output is None else " To finish it, call again with `resume=True`."
            warnings = [f"The audit was interrupted. The table has the first {len(finished)} of {len(cases)} queries.{way_on}"]
        except TrainerError as error:
            error.partial = table() if finished else None
            raise
        warn([*warnings, *(warning for each in finished for warning in each["record"].get("warnings", []))])
        return table()

    def report(
        self,
        audit: pd.DataFrame | str | os.PathLike[str],
        path: str | os.PathLike[str],
        *,
        redact: bool = False,
        names: Mapping[Any, str] | None = None,
    ) -> Path:
        """Writes one self-contained HTML page about the table from `audit`, or its `output` file.

        `redact` leaves out what the training rows say. The report of a redacted audit always does.
        """
        session, target = self._session, file_path(path, "path")
        if isinstance(audit, Result):
            raise InputError("`audit` is one result. Write its report with `result.report(path)`.", "bad-record")
        if isinstance(audit, str | os.PathLike) and Path(audit).resolve() == Path(target).resolve():
            raise InputError("`path` is the audit's own file. Give the report another name.", "unwritable-file")
        given = {"records": records_of(audit, "audit", session.engine.call), "names": session.label_names(names)}
        session.engine.call("auditReport", {**given, "path": target, "redact": bool(redact)})
        return Path(path)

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
        to: float | None = None,
        margin: float = 0,
        repeats: int = 1,
        controls: int | None = None,
        evidence: bool | int = False,
        redact: bool = False,
        names: Mapping[Any, str] | None = None,
        progress: bool = True,
    ) -> Result:
        """Retrains with your own changes. Rows are named by their values in the index of X, or by a mask.

        Args:
            relabel: New labels by row, as a dict or a Series. With two classes, a list of rows will do.
            reasons: Why each row is changed, for the report.
            test: Other queries. Those whose decision changes are listed in `record["others"]`.
        """
        session = self._session
        options = session.options(
            remove=remove,
            target=target,
            to=to,
            relabel=relabels(relabel, session.ids, session.labels),
            reasons=reasons_by_id(reasons, session.ids),
            protect=protect,
            margin=margin,
            repeats=repeats,
            controls=controls,
            evidence=evidence,
            redact=redact,
        )
        others = [] if test is None else session.cases(test, "test")
        given = {"queries": [session.one_case(query)], "test": others, "options": options, "names": session.label_names(names)}
        return self._search("whatif", given, partial(Result, session), progress, CLOCK)

    def verify(
        self,
        results: RowSet | Json | pd.DataFrame | str | os.PathLike[str] | Iterable[RowSet | Json],
        *,
        on: tuple[Any, ...] | None = None,
        test: tuple[Any, ...] | None = None,
        protect: Iterable[Any] | None = None,
        only: Iterable[Any] | None = None,
        group_by: Any = None,
        prove: bool = False,
        progress: bool = True,
    ) -> Verification:
        """Trains afresh, and confirms or refutes results, records, the table from `audit`, or a report or JSON file.

        `on` and `test` are the rows that `shift` measured, each as its `test` takes them. A fresh result brings its own.
        `protect` and `only` are needed for a list so long that the record holds only its hash.
        `group_by` is needed for groups that are no column of X, unless this model was asked about them.
        `prove` also tries every set that a lower bound or an "impossible" rules out.
        """
        records = records_of(results, "results", self._session.engine.call)
        self._session.send_groups_of(records, group_by)
        given: Json = {"records": records, "options": self._session.options(protect=protect, only=only, prove=prove)}
        for name, rows in (("on", on), ("test", test)):
            given[name] = packed_sample(self._session, rows, name) or samples_of(results).get(name)
        with progress_bar(progress, "Verifying", COUNT, len(records)) as bar:
            redact = any("redacted" in record for record in records)
            verdicts = self._session.call("verify", given, redact, lambda _: bar.update())
        warn(verdicts.pop("warnings"))
        return Verification(**verdicts)

    def serve(
        self,
        queries: Any = None,
        *,
        port: int | None = None,
        to: float | None = None,
        retrainings: int = 30,
        controls: int | None = None,
        names: Mapping[Any, str] | None = None,
    ) -> Server:
        """Starts the review page on this machine, and returns at once.

        A browser keeps reviews by port, so the page takes the command's, 3547, when that is free. Port 0 is any free one.
        """
        if port is not None and not (pd.api.types.is_integer(port) and 0 <= port < 2**16):
            raise InputError(f"`port` is {port!r}. It must be a whole number from 0 to 65535.")
        session = self._session
        cases = [] if queries is None else session.cases(queries, "queries")
        options = session.options(to=to, retrainings=retrainings, controls=controls)
        given = {"queries": cases, "options": options, "names": session.label_names(names), "port": port}
        # The engine's own environment is the one that it was started with.
        started = session.engine.call("serve", {**given, "token": os.environ.get("FLIPSET_TOKEN", "")})
        warnings = started.pop("warnings")
        server = Server(session, **started)
        warn(warnings)
        return server

    def close(self) -> None:
        """Ends the engine, and any page that it serves."""
        self._session.close()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        summary, classes = self._session.summary, self._session.labels.classes
        training, metrics = self._session.training, summary["metrics"]
        fit = (
            f"training R² {metrics['r2']:.3f}"
            if "r2" in metrics
            else f"labels {classes}, training accuracy {metrics['accuracy']:.1%}"
        )
        return f"<flipset.Model: {training.name} on {summary['rows']:,} rows, {fit}>"

    def _search(self, call: str, given: Json, result_of: Callable[[Json], Found], progress: bool, form: str = BUDGET) -> Found:
        """What it found comes as news, and so after an interrupt or before a failure too."""
        found: Json = {}

        def on_news(news: Json) -> None:
            if "found" in news:
                found.update(news["found"])
            else:
                show_search(bar, news)

        try:
            with progress_bar(progress, "Retraining", form) as bar:
                self._session.ask(call, given, on_news)
        except (KeyboardInterrupt, TrainerError) as error:
            if not found or not found["record"]["rows"]:
                raise
            if isinstance(error, TrainerError):
                error.partial = result_of(found)
                raise
        warn(found["warnings"])
        return result_of(found)
