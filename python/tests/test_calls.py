import json
import re
from urllib.error import HTTPError, URLError
from urllib.parse import urljoin
from urllib.request import ProxyHandler, Request, build_opener

import flipset
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

fetch = build_opener(ProxyHandler({})).open


def test_a_flip_holds_under_a_plain_refit(X, y, query, result):
    refit = LogisticRegression().fit(X.drop(result.ids), y.drop(result.ids))
    assert (result.status, result.before.label, result.after.label) == ("flipped", "approve", "deny")
    assert refit.predict_proba(query)[0, 1] == pytest.approx(result.after.probability)
    assert list(result.table.index) == list(X.index[result.rows]) == result.ids
    assert result.k == len(result.ids)
    assert result.record["controls"]["tried"] == 5


def test_relabelling_keeps_to_its_constraints(X, y, model, query, result):
    found = model.explain(query, action="relabel", protect=result.ids[:2], only=X.index[:50], evidence=1, controls=0)
    changed = y.copy()
    changed[found.ids] = found.table["new_label"]
    assert list(LogisticRegression().fit(X, changed).predict(query)) == ["deny"]
    assert set(found.ids) <= set(X.index[:50]) - set(result.ids[:2])
    assert found.table["effect"].notna().sum() == 1


def test_verify_proves_that_no_set_exists_when_asked(model, queries, result):
    others = [row for row in ["r0", "r1", "r2"] if row not in result.ids][:1]
    none = model.explain(queries.iloc[[0]], only=others)
    assert none.status == "impossible"
    assert [model.verify(none, prove=prove).records[0]["boundsProved"] for prove in (False, True)] == [False, True]


def test_an_audit_is_indexed_like_its_queries_and_verifies(model, queries, result):
    table = model.audit(queries.set_axis(["ann", "ann", "cy"]), limit=2)
    assert list(table.index) == ["ann", "ann"]
    assert (list(table["before"]), list(table["after"])) == (["approve", "deny"], ["deny", "approve"])
    assert table["ids"].iloc[0] == result.ids
    assert model.verify(table).confirmed == 2
    assert model.audit(queries[:0]).empty


def test_whatif_gives_the_refit_and_its_side_effects(X, y, model, queries, query, result):
    assert model.whatif(query, remove=result.ids[:1]).status == "unchanged"
    tried = model.whatif(query, remove=result.ids, test=queries)
    before, after = (LogisticRegression().fit(X, y), LogisticRegression().fit(X.drop(result.ids), y.drop(result.ids)))
    assert tried.after == result.after
    assert len(tried.record["others"]["changed"]) == (before.predict(queries) != after.predict(queries)).sum()


def test_a_new_model_confirms_a_report_and_refutes_a_forgery(X, y, result, tmp_path):
    report = result.report(tmp_path / "appeal.html")
    assert re.search(r"\.verify\(\S+appeal\.html", report.read_text(encoding="utf-8"))
    forged = json.loads(json.dumps(result.record))
    forged["after"]["probability"] += 0.1
    with flipset.fit(LogisticRegression(), X, y) as fresh:
        assert fresh.verify(report).confirmed == 1
        assert not fresh.verify(forged)


@pytest.mark.parametrize("rows", [slice(1, None), slice(None, None, -1)], ids=["other rows", "another order"])
def test_another_model_cannot_check_a_record(one_engine, X, y, result, rows):
    with flipset.fit(LogisticRegression(), X[rows], y[rows]) as other:
        verdicts = other.verify(result)
    assert (bool(verdicts), verdicts.refuted, verdicts.unknown) == (False, 0, 1)
    assert "of another model" in repr(verdicts)


def test_the_page_is_served_and_retrains_between_calls(model, queries, query, result):
    with model.serve(queries) as page:
        script = re.search(r'src="\.?/(assets/[^"]+)"', fetch(page.url).read().decode())[1]
        assert fetch(urljoin(page.url, script)).status == 200
        body = json.dumps({"query": {"values": query.iloc[0].to_dict()}, "remove": result.ids}).encode()
        request = Request(urljoin(page.url, "api/whatif"), body, {"content-type": "application/json"})
        with pytest.raises(HTTPError, match="401"):
            fetch(request)
        request.add_header("authorization", "Bearer " + page.url.split("?token=")[1])
        answer = json.load(fetch(request))
        assert answer["after"]["probability"] == pytest.approx(result.after.probability)
        with pytest.raises(flipset.InputError, match="is in use. Give another with `port`"):
            model.serve(port=page.port)
    with pytest.raises(URLError):
        fetch(page.url)


def test_one_row_may_come_in_any_form(model, query, result):
    for form in (query.iloc[0], query.iloc[0].to_dict()):
        assert model.whatif(form, remove=result.ids).after == result.after


@pytest.mark.parametrize(
    "options, message",
    [
        ({"max_k": 0}, "`max_k` is 0"),
        ({"time_limit": float("inf")}, "`time_limit` cannot be inf"),
        ({"target": "maybe"}, "`target` is 'maybe'"),
        ({"action": "drop"}, "`action` is"),
        ({"protect": ["nobody"]}, "`protect` names 'nobody'"),
        ({"only": "r1"}, "`only` is 'r1'. It must be a list"),
        ({"protect": np.ones(6, dtype=bool)}, "`protect` has 6 values for 60 rows"),
        ({"group_by": "town"}, "`group_by` is 'town'"),
    ],
)
def test_a_bad_option_is_named_as_a_keyword(model, query, options, message):
    with pytest.raises(flipset.InputError, match=message):
        model.explain(query, **options)


def test_a_bad_argument_says_what_to_give(X, model, queries, query):
    for call, message in [
        (lambda: model.explain(queries), "has 3 rows.*`audit`"),
        (lambda: model.explain("a text"), "is a text, but X has other columns"),
        (lambda: model.explain({"income": 1}), r"no value for the columns \['debt', 'age'\]"),
        (lambda: model.explain(pd.DataFrame({"town": [1]})), "none of the columns"),
        (lambda: model.whatif(query, relabel={"r0": "maybe"}), "`relabel` has 'maybe'"),
        (lambda: model.verify(X), "`results` must be"),
        (lambda: model.verify("no-such-report.html"), "no-such-report.html"),
    ]:
        with pytest.raises(flipset.InputError, match=message):
            call()


def test_bad_training_data_is_refused(X, y):
    for arguments, options, message in [
        ((LogisticRegression, X, y), {}, "Give an estimator"),
        ((LogisticRegression(), X, y[1:]), {}, "60 rows, but `y` has 59"),
        ((LogisticRegression(), X, y.where(X["age"] > 0)), {}, "`y` has no label at position"),
        ((LogisticRegression(), X, ["deny"] * 60), {}, "two classes or more"),
        ((LogisticRegression(), X, X["age"]), {}, "`y` has 60 different values.*give a regressor"),
        ((LogisticRegression(), X, y), {"sample_weight": -X["age"]}, "`sample_weight` must be"),
        ((LogisticRegression(), X, y), {"threshold": 2}, "`threshold` is 2"),
    ]:
        with pytest.raises(flipset.InputError, match=message):
            flipset.fit(*arguments, **options)


@pytest.mark.parametrize("action", ["relabel", "remove"])
def test_a_repair_holds_under_a_plain_refit(model, X, y, queries, action):
    wanted = ["deny", "deny", "unheard of"]
    with pytest.warns(flipset.FlipsetWarning, match='Left out.*"cy"|shared cause'):
        found = model.repair(queries, wanted, action=action, test=X, test_labels=y, controls=0)
    refit = LogisticRegression().fit(*found.corrected())
    assert list(refit.predict(queries)) == list(found.cases["after"])
    assert found.cases["status"].to_dict() == {"ann": "corrected", "bo": "already-right", "cy": "unlabelled"}
    assert found.record["others"]["accuracy"]["after"] == pytest.approx(refit.score(X, y))
    assert found.table["doubt"].between(0, 1).all()
    assert "corrects 1 of 3 cases" in repr(found)
    assert model.verify(found).confirmed == 1


def test_doubtful_sets_and_resamples(model, queries, query):
    found = model.explain(query, prefer="doubtful", resamples=20, controls=0)
    assert (found.status, len(found.table["doubt"])) == ("flipped", found.k)
    assert "Of 20 models trained on resampled rows" in repr(found)
    assert model.audit(queries, limit=1, resamples=20, retrainings=1)["differ"].iloc[0] == found.record["resampled"]["differ"]
