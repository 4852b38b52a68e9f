"""What users stored with release 36f3f04. If this fails, mend the code, not the fixture."""

from pathlib import Path

import flipset
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

FIXTURES = Path(__file__).parents[2] / "test/fixtures/release-36f3f04"


def test_a_report_is_confirmed_by_a_new_fit_of_the_same_rows():
    rows = pd.read_csv(FIXTURES / "train.csv", index_col="id")
    with flipset.fit(make_pipeline(CountVectorizer(), MultinomialNB()), rows.text, rows.label) as model:
        found = model.verify(FIXTURES / "python.html")
    assert (found.ok, found.confirmed) == (True, 1)
