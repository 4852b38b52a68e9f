"""Progress bars, which appear only once the work has taken a while."""

import io
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# The notebook widget of tqdm.auto warns wherever ipywidgets is missing, and this bar works there too.
from tqdm import tqdm

from ._engine import Json

SECONDS_UNSEEN = 1.0
CLOCK = "{desc} [{elapsed}]"
# A search mostly ends short of its budget, so it shows no time to go.
BUDGET = "{desc} |{bar:20}| {n_fmt}/{total_fmt} [{elapsed}{postfix}]"
COUNT = "{desc} |{bar:20}| {n_fmt}/{total_fmt} [{elapsed}, {remaining} to go{postfix}]"


def is_watched() -> bool:
    """False for a file, a pipe or no stream. A notebook's stream is no terminal either, but is of a class of its own."""
    stream = sys.stderr
    return stream is not None and (not isinstance(stream, io.TextIOWrapper) or stream.isatty())


@contextmanager
def progress_bar(shown: bool, description: str, form: str = CLOCK, total: int | None = None) -> Iterator[Any]:
    """Its clock ticks by itself, since one training may take minutes."""
    done = threading.Event()
    pace = {"delay": SECONDS_UNSEEN, "miniters": 0, "smoothing": 0}
    hidden = not (shown and is_watched())
    with tqdm(desc=description, total=total, bar_format=form, disable=hidden, leave=False, **pace) as bar:

        def tick() -> None:
            while not done.wait(SECONDS_UNSEEN):
                bar.update(0)

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield bar
        finally:
            done.set()
            clock.join()


def show_best(bar: Any, news: Json) -> None:
    if news["stage"] == "resamples":
        bar.set_postfix_str(f"{news['done']} resampled", refresh=False)
    else:
        bar.set_postfix_str("no flip yet" if news["best"] is None else f"best k = {len(news['best'])}", refresh=False)


def show_search(bar: Any, news: Json) -> None:
    bar.total = news["total"]
    bar.set_description_str("Controls" if news["stage"] == "controls" else "Retraining", refresh=False)
    show_best(bar, news)
    bar.n = bar.last_print_n = news["done"]
    bar.update(0)
