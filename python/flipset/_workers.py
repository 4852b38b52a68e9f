"""Trainings side by side, on whichever backend joblib is set to use."""

import copy
import threading
import uuid
import warnings
from contextlib import AbstractContextManager
from dataclasses import replace

import joblib
from joblib.parallel import get_active_backend

from ._engine import Arrays, Json, unswallowed_interrupts
from ._errors import TrainerError
from ._estimator import with_threads
from ._job import Job, caught_warnings, run_job
from ._training import Training

Done = tuple[tuple[Json, Arrays] | Exception, list[warnings.WarningMessage]]

# In a worker: the data that it has been sent, by name.
_held: dict[str, Training] = {}
MOST_HELD = 2


def own_loops_here() -> AbstractContextManager[object]:
    """dask would spread the estimator's own loops over the cluster too, and their sums would come in any order."""
    context: AbstractContextManager[object] = joblib.parallel_config(backend="threading", n_jobs=1)
    return context


def _work(name: str, job: Job, training: Training | None) -> Done | None:
    """None asks for the data. An error is returned, since raising it would have joblib end the other jobs too."""
    if training is not None:
        _held[name] = training
        for old in list(_held)[:-MOST_HELD]:
            _held.pop(old, None)
    elif (training := _held.get(name)) is None:
        return None
    answer: tuple[Json, Arrays] | Exception
    with own_loops_here(), caught_warnings() as caught:
        try:
            with unswallowed_interrupts():
                answer = run_job(training, job)
        except Exception as error:
            answer = error
        except (KeyboardInterrupt, SystemExit) as error:
            answer = TrainerError(f"A worker's training was ended by {type(error).__name__}.")
    # A warning's own object may not survive the way back.
    return answer, [warnings.WarningMessage(str(each.message), each.category, each.filename, each.lineno) for each in caught]


class Workers:
    """joblib keeps its configuration by thread, so this is made on the caller's."""

    def __init__(self, training: Training, earlier: "Workers | None" = None) -> None:
        self._backend, _ = get_active_backend()
        self.count: int = joblib.effective_n_jobs(training.n_jobs)
        self._training = training
        same = earlier if earlier and earlier.count == self.count else None
        self._name: str = same._name if same else uuid.uuid4().hex
        self._has_worked: bool = same._has_worked if same else False
        self._first = threading.Lock()

    def run(self, job: Job) -> Done:
        """Waits for one job. Several threads may do so at once."""
        try:
            # The first job goes alone. If its data cannot be sent, joblib ends its workers, which is not safe beside other jobs.
            with self._first:
                done = None if self._has_worked else self._send(job, self._shared())
                self._has_worked = True
            done = done or self._send(job, None) or self._send(job, self._shared())
        # A worker's Ctrl-C may come this way too. It would end this thread, and leave the job unanswered.
        except (Exception, KeyboardInterrupt) as error:
            failure = TrainerError(f"A worker failed. {type(error).__name__}: {error}\nWith `n_jobs=1`, no worker is used.")
            failure.__cause__ = error
            return failure, []
        assert done is not None
        return done

    def _shared(self) -> Training:
        training = self._training
        if training.is_function:
            return training
        return replace(training, estimator=with_threads(training.estimator, max(joblib.cpu_count() // self.count, 1)))

    def _send(self, job: Job, training: Training | None) -> Done | None:
        # A backend serves one call at a time. Its copies share their processes.
        parallel = joblib.Parallel(self.count, backend=copy.copy(self._backend), batch_size=1, max_nbytes=None)
        done: Done | None = parallel([joblib.delayed(_work)(self._name, job, training)])[0]
        return done
