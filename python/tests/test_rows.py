"""Every argument that names rows, in every form that a user may give it."""

import flipset
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

pytestmark = pytest.mark.usefixtures("one_engine")
CHOSEN = [10, 20, 30]
QUICK = {"controls": 0, "retrainings": 8}


@pytest.fixture(scope="module")
def table(X, y):
    """Labels of 0 and 1 and a shuffled index of integers, where a label, an id and a position all look alike."""
    return X.assign(label=(y == "deny").astype(int)).set_axis(np.random.default_rng(0).permutation(60))


@pytest.fixture(scope="module")
def numbered(table):
    with flipset.fit(LogisticRegression(), table.drop(columns="label"), table["label"]) as model:
        yield model


def forms_of(table):
    mask = pd.Series(table.index.isin(CHOSEN), table.index)
    collections = [kind(CHOSEN) for kind in (list, tuple, set, iter, np.array, pd.Index)]
    masks = [mask, mask.sort_index(), mask.to_numpy(), list(mask), mask.astype("boolean").where(mask), mask.to_dict()]
    return [*collections, *masks, mask.to_frame("income"), table.loc[CHOSEN], table.loc[CHOSEN, ["age"]]]


@pytest.mark.parametrize("keyword", ["remove", "relabel"])
def test_rows_to_change(keyword, numbered, table, query):
    for form in forms_of(table):
        assert sorted(numbered.whatif(query, **{keyword: form}).ids) == CHOSEN


@pytest.mark.parametrize("keyword", ["protect", "only"])
def test_rows_to_keep_to(keyword, numbered, table, query):
    for form in [*forms_of(table), pd.Series(CHOSEN, name="id")]:
        settings = numbered.explain(query, **{keyword: form}, controls=0, retrainings=1).record["settings"]
        assert sorted(map(int, settings[keyword])) == CHOSEN


def test_a_series_of_labels_or_reasons_is_a_mapping(numbered, table, query):
    new = 1 - table["label"][CHOSEN]
    for form in (new, new.to_dict(), new.combine_first(table["label"]), new.combine_first(table["label"]).to_frame()):
        changes = numbered.whatif(query, relabel=form, reasons=pd.Series({20: "A typo"})).record["changes"]
        assert {table.index[each["row"]]: int(each["to"]) for each in changes} == new.to_dict()
        assert [table.index[each["row"]] for each in changes if each["reason"]] == [20]


def test_what_could_name_other_rows_is_refused(numbered, table, query):
    for options, message in [
        ({"remove": table["label"][CHOSEN]}, r"Give its `\.index`"),
        ({"remove": table["label"].to_numpy()}, "a 0 or a 1 for each row"),
        ({"relabel": list(table["label"])}, "a 0 or a 1 for each row"),
        ({"relabel": pd.Series(CHOSEN)}, "must hold new labels"),
        ({"protect": table > 1}, "a table of booleans"),
        ({"remove": [True, False]}, "2 values for 60 rows"),
        ({"remove": pd.Series(True, range(100, 160))}, "another index"),
    ]:
        with pytest.raises(flipset.InputError, match=message):
            numbered.whatif(query, **options)


def test_a_tuple_is_one_row_of_an_index_with_levels(X, y, query):
    with flipset.fit(LogisticRegression(), X.set_axis(pd.MultiIndex.from_product([range(30), [1, 2]])), y.to_numpy()) as model:
        assert model.whatif(query, remove=(3, 1)).ids == [(3, 1)]


@pytest.mark.filterwarnings("ignore:.*shared cause")
def test_the_labels_of_a_repair_go_by_the_index(model, queries):
    wanted = pd.Series({"cy": "approve", "bo": "deny", "ann": "deny", "another": "deny"})
    for form in (wanted, wanted.to_dict(), ["deny", "deny", "approve"]):
        found = model.repair(queries, form, test=queries, test_labels=form, prefer="fewest", **QUICK)
        assert found.cases["status"].to_dict() == {"ann": "corrected", "bo": "already-right", "cy": "already-right"}
        assert found.record["others"]["accuracy"]["before"] == pytest.approx(2 / 3)


@pytest.mark.filterwarnings("ignore:.*shared cause")
def test_groups_need_not_be_a_feature(X, y, model, query, result):
    suppliers = pd.Series(
        np.where(X.index.isin(result.ids), "Acme", [f"s{row % 9}" for row in range(60)]), X.index, name="supplier"
    )
    for form in (suppliers.iloc[::-1], suppliers.to_dict(), suppliers.to_numpy()):
        found = model.explain(query, group_by=form, **QUICK)
        assert (found.record["groups"]["values"], set(found.ids)) == (["Acme"], set(result.ids))
    audit = model.audit(query, group_by=suppliers, **QUICK)
    repair = model.repair(query, ["deny"], group_by=suppliers, action="remove", prefer="fewest", **QUICK)
    assert set(audit["ids"].iloc[0]) == set(repair.ids) == set(result.ids)
    assert (found.record["model"], "supplier" in found.table) == (result.record["model"], False)
    assert model.verify([found, repair]).confirmed == 2

    with flipset.fit(LogisticRegression(), X, y) as fresh:
        with pytest.raises(flipset.InputError, match="'supplier'.*`group_by`"):
            fresh.verify(audit)
        assert fresh.verify(audit, group_by=suppliers).confirmed == 1
        assert not fresh.verify(audit, group_by=suppliers.to_numpy()[::-1])
