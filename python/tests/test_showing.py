"""What a result looks like, and the page."""

import io
import json
import re
import socket
from urllib.request import ProxyHandler, Request, build_opener
from xml.etree import ElementTree

import flipset
import numpy as np
import pandas as pd
import polars as pl
import pytest
from flipset._corrected import corrected_file
from flipset._records import audit_table
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline

fetch = build_opener(ProxyHandler({})).open


def heights_of_dots(chart):
    dots = ElementTree.fromstring(chart.svg).iter("{http://www.w3.org/2000/svg}circle")
    return [height for _, height in sorted((float(dot.get("cx")), -float(dot.get("cy"))) for dot in dots)]


def test_a_result_is_drawn_from_true_retrainings(X, y, query, result, tmp_path):
    refits = [LogisticRegression().fit(X.drop(result.ids[:k]), y.drop(result.ids[:k])) for k in range(result.k + 1)]
    chart = flipset.plot(result)
    assert result.k > 2
    assert np.corrcoef(heights_of_dots(chart), [each.predict_proba(query)[0, 1] for each in refits])[0, 1] > 0.99999
    assert chart.svg in result._repr_html_()
    assert chart.save(tmp_path / "chart.svg").read_text("utf-8") == chart.svg


def test_showing_a_slow_model_s_result_trains_nothing(model, queries, monkeypatch):
    found = model.whatif(queries[1:2], remove=["r3", "r4", "r5"])
    monkeypatch.setattr(model._session.engine, "training_seconds", 60)
    assert found._repr_html_().count("<circle") == 2


def test_an_audit_has_its_chart_and_its_report(model, queries, result, tmp_path):
    audit = model.audit(queries)
    assert np.corrcoef(sorted(heights_of_dots(flipset.plot(audit))), sorted(np.log(list(audit["k"]))))[0, 1] > 0.99999
    report = model.report(audit, tmp_path / "audit.html", names={"deny": "Turned down"}).read_text("utf-8")
    assert "Set size against confidence" in report and "Turned down" in report
    for call, message in [
        (lambda: flipset.plot(audit[:0]), "no k to draw"),
        (lambda: model.report(audit.drop(columns="record"), tmp_path / "a.html"), "the whole table"),
        (lambda: model.report([{"format": 1}], tmp_path / "a.html"), "not the record of a prediction"),
        (lambda: model.report(tmp_path / "audit.html", tmp_path / "audit.html"), "the audit's own file"),
    ]:
        with pytest.raises(flipset.InputError, match=message):
            call()


@pytest.mark.parametrize("classes", [2, 3])
def test_scores_are_drawn_as_scores_under_the_user_s_labels(X, query, classes):
    y = pd.qcut(X["income"], classes, labels=["1 star", "2 stars", "3 <stars>"][:classes])
    with flipset.fit(RidgeClassifier(), X, y) as model:
        found = model.whatif(query, remove=X.index[:3])
        chart = flipset.plot(found)
    assert len(heights_of_dots(chart)) == 4 * (1 if classes == 2 else 3)
    assert "Score" in chart.svg and "%<" not in chart.svg
    assert "2 stars" in chart.svg and not re.search(r"class \d", chart.svg + repr(found))


def test_an_audit_of_a_noisy_estimator_has_its_reruns(model, result):
    record = {**result.record, "status": "unstable", "controls": {"tried": 4, "held": 2, "unchangedFlips": 5}}
    table = audit_table(model._session, [{"record": record, "tossUp": True}], pd.Index(["ann"]))
    assert table.loc["ann", ["status", "held", "unchanged_flips", "toss_up"]].tolist() == ["unstable", 2, 5, True]


def test_the_page_takes_the_command_s_port_and_today_s_token(model, monkeypatch):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", 3547))
        except OSError:
            pytest.skip("The usual port is in use.")
    monkeypatch.setenv("FLIPSET_TOKEN", "a-token-for-a-script")
    with model.serve() as first, pytest.warns(flipset.FlipsetWarning, match="3547 is in use"), model.serve() as second:
        assert first.url == "http://127.0.0.1:3547/?token=a-token-for-a-script"
        assert second.port != 3547


@pytest.fixture(scope="module")
def reviews(X, y):
    accounts = pd.array([None, *range(10**18 + 1, 10**18 + 60)], dtype="Int64")
    rows = X.assign(account=accounts, town=" Besançon, 25", income=X["income"] / 7).rename_axis("Review ID")
    return rows, y.map({"approve": "1 star", "deny": "5 stars"}).rename("Rating")


def on_income():
    return make_pipeline(make_column_transformer(("passthrough", [0])), LogisticRegression())


def test_the_page_s_corrected_table_is_the_user_s_own(reviews):
    X, y = reviews
    with flipset.fit(on_income(), X, y) as model, model.serve(port=0) as page:
        body = json.dumps({"remove": ["r3"], "relabel": ["r5"]}).encode()
        headers = {"content-type": "application/json", "authorization": f"Bearer {page.token}"}
        file = json.load(fetch(Request(f"http://127.0.0.1:{page.port}/api/corrected", body, headers)))
        training, frame = model._session.training, model._session.layout.frame
    expected = X.join(y).drop("r3")
    expected.loc["r5", "Rating"] = "1 star" if y["r5"] == "5 stars" else "5 stars"
    read = pd.read_csv(io.BytesIO(file["text"].encode()), index_col=0, dtype={"account": "Int64"})
    pd.testing.assert_frame_equal(read, expected, rtol=1e-12)
    assert read["account"].tolist()[1:] == expected["account"].tolist()[1:]
    assert (file["name"], file["warnings"]) == ("train-corrected.csv", [])

    for town in ("=1+1", {"codes": [25]}):
        file = corrected_file(training, frame.assign(town=[town] * 60), [])
        assert file["name"] == "train-corrected.jsonl"
        assert json.loads(file["text"].splitlines()[-1]) == {"Review ID": "r59", **X.iloc[-1], "town": town, "Rating": y["r59"]}


@pytest.mark.filterwarnings("ignore:.*shared cause")
@pytest.mark.parametrize("action", ["relabel", "remove"])
def test_corrected_changes_only_the_chosen_rows(reviews, action):
    X, y = reviews[0].set_axis(np.arange(60)[::-1]), reviews[1].astype("category").set_axis(np.arange(60)[::-1])
    case = X[:1].assign(income=0.03)
    with flipset.fit(on_income(), X, y) as model:
        wrong = {"1 star": "5 stars", "5 stars": "1 star"}[model.whatif(case, remove=[0]).before.label]
        found = model.repair(case, [wrong], action=action, prefer="fewest", controls=0)
    new_X, new_y = found.corrected()
    pd.testing.assert_frame_equal(new_X, X.drop(found.ids if action == "remove" else []), check_exact=True)
    pd.testing.assert_series_equal(new_y.drop(found.ids, errors="ignore"), y.drop(found.ids))
    assert found.k > 0 and (action == "remove" or (new_y[found.ids] != y[found.ids]).all())


@pytest.mark.filterwarnings("ignore:.*shared cause")
def test_polars_comes_back_as_polars_with_all_its_digits(X, y, query):
    rows = pl.DataFrame({"income": X["income"].to_numpy(), "account": [None, *range(10**18 + 1, 10**18 + 60)]})
    labels = pl.Series("decision", list(y))
    with flipset.fit(on_income(), rows, labels) as model:
        found = model.repair(pl.DataFrame({"income": [0.3], "account": [1]}), ["deny"], prefer="fewest", controls=0)
        file = corrected_file(model._session.training, model._session.layout.frame, found.record["changes"])
    new_rows, new_labels = found.corrected()
    assert new_rows.equals(rows) and new_labels.name == "decision"
    assert (new_labels != labels).arg_true().to_list() == sorted(found.rows) != []
    assert pl.read_csv(file["text"].encode()).equals(rows.with_columns(new_labels))
