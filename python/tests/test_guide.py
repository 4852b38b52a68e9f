"""The guide's code runs as written, and prints the figures that the guide shows."""

import re
from pathlib import Path

import pytest

GUIDE = Path(__file__).parents[2] / "docs/guide/python.md"


def figures_in(text):
    """Its numbers, ids and quoted labels, in order. The last digits of a probability differ between solvers."""
    return re.findall(r"L?\d+(?:\.\d+)?|approve|refuse", re.sub(r"(\.\d\d)\d+", r"\1", text))


@pytest.mark.filterwarnings("ignore:Port 3547 is in use")
def test_the_guide_runs_and_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    blocks = re.findall(r"```python\n(.*?)```\s*(?:```text\n(.*?)```)?", GUIDE.read_text("utf-8"), re.DOTALL)
    for code, shown in blocks:
        exec(code, names)
        assert figures_in(capsys.readouterr().out) == figures_in(shown), code
    names["page"].close()
    assert {"appeal.html", "audit.html", "audit.jsonl", "audit.svg"} < {path.name for path in tmp_path.iterdir()}
