"""Progress bars, which appear only once the work has taken a while."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm.auto import tqdm

from ._engine import Json

SECONDS_UNSEEN = 1.0


@contextmanager
def progress_bar(shown: bool, description: str, unit: str, total: int | None = None) -> Iterator[Any]:
    with tqdm(desc=description, unit=unit, total=total, disable=not shown, delay=SECONDS_UNSEEN, leave=False, miniters=0) as bar:
        yield bar


def best_of(news: Json) -> str:
    return "no flip yet" if news["best"] is None else f"best k = {len(news['best'])}"


def show_search(bar: Any, news: Json) -> None:
    bar.total = news["total"]
    bar.set_description_str("Retraining" if news["stage"] == "search" else "Controls", refresh=False)
    bar.set_postfix_str(best_of(news), refresh=False)
    bar.update(news["done"] - bar.n)
