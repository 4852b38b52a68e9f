"""The reports' charts, for a notebook or a file."""

from typing import Any

from ._display import Chart
from ._engine import call_alone
from ._errors import InputError
from ._progress import progress_bar
from ._records import records_of
from ._results import Result


def plot(found: Any, *, progress: bool = True) -> Chart:
    """Draws an audit's k against its confidence, or how a result's rows move its prediction.

    Args:
        found: The table from `audit`, or its `output` file. Or one result, whose chart takes up to 24 retrainings.
            Once its model is closed, only the points that were measured by then are drawn.
        progress: Show a clock for long work.
    """
    if not isinstance(found, Result):
        return Chart(**call_alone("auditChart", {"records": records_of(found, "found", call_alone)}))
    if not found.rows:
        raise InputError(f"This result is {found.status!r} and has no rows, so there is nothing to draw.", "bad-record")
    with progress_bar(progress, "Retraining"):
        found._measure_curve()
    return found._chart()
