"""How the engine's sentences, a table and a chart are laid out in a notebook and a terminal."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import pandas as pd

from ._engine import call_alone, file_path

MOST_SHOWN = 20
LONGEST_CELL = 200


def as_html(sentences: Sequence[str], table: pd.DataFrame | None = None, figure: str = "") -> str:
    with pd.option_context("display.max_colwidth", LONGEST_CELL):
        rows = "" if table is None or table.empty else table.to_html(max_rows=MOST_SHOWN, max_cols=40, escape=True)
    headline, *details = map(escape, sentences)
    return without_mathematics(f"<p><strong>{headline}</strong></p><p>{'<br>'.join(details)}</p>{figure}{rows}")


def without_mathematics(markup: str) -> str:
    """These classes keep a notebook from reading text between two dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


def as_text(sentences: Sequence[str], table: pd.DataFrame | None = None) -> str:
    lines = list(sentences)
    if table is not None and not table.empty:
        lines += ["", *table.to_string(max_rows=MOST_SHOWN, max_cols=8, max_colwidth=60).split("\n")]
    # A row's text must not be able to command the terminal.
    return "\n".join("".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in lines)


@dataclass(frozen=True, repr=False)
class Chart:
    """One of the reports' charts. A notebook shows it, and `save` writes it as an SVG file."""

    svg: str
    caption: str

    def save(self, path: str | os.PathLike[str]) -> Path:
        call_alone("write", {"path": file_path(path, "path"), "text": self.svg})
        return Path(path)

    def __repr__(self) -> str:
        return "<flipset.Chart: show it in a notebook, or write it with .save('chart.svg')>"

    def _repr_html_(self) -> str:
        return without_mathematics(f"{self.svg}<p><small>{escape(self.caption)}</small></p>")
