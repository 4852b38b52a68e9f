"""Answers the engine's requests to train and predict. Only the original model is kept, and any other training is a job."""

import warnings
from contextlib import nullcontext
from itertools import groupby
from typing import Any

from ._engine import Arrays, Json, Later
from ._errors import withheld
from ._job import Cases, Job, caught_warnings, features_reply, predict, run_job
from ._queries import Queries
from ._surrogate import SurrogateFeatures
from ._training import Training
from ._workers import Workers, own_loops_here


class Trainer:
    def __init__(self, training: Training, queries: Queries) -> None:
        self._training, self._queries = training, queries
        self._workers: Workers | None = None
        self._models: dict[str, Any] = {}
        self._features: dict[str, SurrogateFeatures | None] = {}
        self._warned: set[tuple[type[Warning], str]] = set()
        self.warnings: list[str] = []
        """After a line break, a warning quotes the estimator, which may quote training rows."""
        self.redact = False
        """Whether the latest question is redacted."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Trainer, (self._training, self._queries)

    def choose_workers(self) -> int:
        """Call this as a question begins. Gives the jobs to have open at once: one is spare, so that no worker waits."""
        self._workers = Workers(self._training, self._workers)
        return self._workers.count + (self._workers.count > 1)

    def __call__(self, request: Json) -> tuple[Json, Arrays] | Later:
        has_workers = self._workers is not None and self._workers.count > 1
        with own_loops_here() if has_workers else nullcontext(), caught_warnings() as caught:
            if request["do"] == "features":
                return self._surrogate_features(request["name"], self._cases(request["cases"]))
            answer = self._answer(request)
        self._warn_once([*caught, *request.get("warnings", [])])
        return answer

    def _answer(self, request: Json) -> tuple[Json, Arrays] | Later:
        training = self._training
        match request["do"]:
            case "train":
                self._features.pop(request["name"], None)
                self._models[request["name"]] = training.fit(request["rows"], request["labels"], request["seed"])
                return {}, {}
            case "predict":
                return predict(training, self._models[request["name"]], self._cases(request["cases"])), {}
            case "job":
                return self._start(request)
        if isinstance(request["answer"], Exception):
            raise request["answer"]
        answer: tuple[Json, Arrays] = request["answer"]
        return answer

    def _start(self, request: Json) -> tuple[Json, Arrays] | Later:
        wanted = "featuresOf" in request and not any(each and each.lasting for each in self._features.values())
        features_of = self._cases(request["featuresOf"]) if wanted else None
        job = Job(request["rows"], request["labels"], request["seed"], self._cases(request["cases"]), features_of)
        workers = self._workers
        if workers is None or workers.count == 1:
            return run_job(self._training, job)
        redact = self.redact

        def finish() -> Json:
            answer, caught = workers.run(job)
            # A job may outlast its question, as after Ctrl-C, and then nothing else would withhold its warnings.
            for each in caught if redact else []:
                each.message = withheld(each.category)
            return {"do": "finish", "answer": answer, "warnings": caught}

        return finish

    def _warn_once(self, caught: list[warnings.WarningMessage]) -> None:
        """Or every retraining would repeat the estimator's warnings."""
        for each in caught:
            if (key := (each.category, str(each.message))) not in self._warned:
                self._warned.add(key)
                # Through the caller's filters, which a worker lacks.
                warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)

    def _cases(self, cases: list[Any]) -> Cases:
        runs: Cases = []
        for is_row, group in groupby(cases, key=lambda case: isinstance(case, int)):
            run = list(group)
            runs += [(None, run)] if is_row else self._queries.batches(run)
        return runs

    def _surrogate_features(self, name: str, cases: Cases) -> tuple[Json, Arrays]:
        """They never decide a flip, so a failure only leaves the surrogate with other features."""
        try:
            if name not in self._features:
                self._features[name] = self._training.surrogate_features(self._models[name], self._training.X)
            features = self._features[name]
            return features_reply(self._training, features, self._training.X, cases) if features else ({}, {})
        except Exception as error:
            self._features[name] = None
            source = "`features` failed" if self._training.features else "The estimator's features cannot be read"
            self.warnings = [f"{source}, so flipset's own guide the search. Sets may be larger.\n{type(error).__name__}: {error}"]
            return {}, {}
