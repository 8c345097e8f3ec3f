"""A row that is unlike any in training is undecided, in predict and in every export."""

import numpy as np
import pandas as pd
import pytest

import rocfront as rf
from tests.helpers import assert_exports_agree, exported_answers, loans, run, write

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


@pytest.fixture(scope="module", params=["linear", "spline", "scorecard", "trees"])
def model(request):
    return rf.fit(loans(1500, gaps=False), max_fpr=0.05, basis=request.param)


def changed(**cells):
    return loans(20, 1, gaps=False).astype({"income": object}).assign(**cells)


@pytest.mark.parametrize("cells", [{"income": None}, {"income": "170*"}, {"job": "Clerical"}, {"job": None}])
def test_an_unfamiliar_row_has_no_score(model, cells):
    table = pd.concat([changed(**cells), changed()]).astype({"income": str}).replace({"None": None})
    assert (model.predict(table) == "undecided").tolist() == [True] * 20 + [False] * 20
    assert np.isnan(model.decision_function(table)[:20]).all()
    assert_exports_agree(model, table)


def test_fill_scores_it_as_typical_in_the_exports_too(model):
    table = changed(income=None, job="Clerical")
    scores = model.decision_function(table, fill=True)
    module = {}
    exec(model.export("python", fill=True), module)
    assert [module["score"](row) for row in table.to_dict("records")] == pytest.approx(scores)
    assert "undecided" not in model.export("sql", fill=True)


def test_a_value_outside_the_training_range_is_scored(model):
    assert np.isfinite(model.decision_function(changed(income=1e7))).all()


def test_predict_says_how_many_and_why():
    run("fit --max-fpr 5% --basis linear --out m.json", write(loans(1500, gaps=False)))
    table = changed()
    table.loc[:2, "income"] = None
    found = run("predict m.json --probability --explain 1 --reasons 1", write(table))
    assert found.out.splitlines()[1] == ",undecided,,,,"
    assert "3 rows had no score" in found.err and "'income' (3)" in found.err and "--fill" in found.err
    assert "undecided" not in run("predict m.json data.csv --fill").out


def test_a_column_that_does_not_matter_or_that_had_missing_values_or_rare_levels_is_filled():
    table = loans(20_000).assign(owner=lambda t: t.owner.where(t.index % 5000 > 0, "perhaps"))
    model = rf.fit(table, max_fpr=0.05, basis="linear")
    assert np.isfinite(model.decision_function(changed(age=None, debt=None, job=None, owner="new"))).all()


def test_a_row_of_missing_values_is_undecided_though_each_column_had_some():
    table = loans(900, gaps=False)[["income", "debt", "status"]]
    table.loc[:29, "income"] = table.loc[30:59, "debt"] = None
    model = rf.fit(table, basis="linear")
    new = pd.DataFrame({"income": [None, None, 3e4], "debt": [None, 0.3, None]})
    assert (model.predict(new) == "undecided").tolist() == [True, False, False]
    assert [labels[0] for _, labels in exported_answers(model, new)] == ["undecided"] * 2


def test_evaluate_counts_undecided_positives_as_not_caught():
    model = rf.fit(loans(1500, gaps=False), max_fpr=0.05, basis="linear")
    new = loans(1500, 1, gaps=False)
    new.loc[:999, "income"] = None
    found = model.evaluate(new)
    assert found.undecided == 1000 and not found.passed and "tpr" in found.failures[0]


def test_many_undecided_rows_can_neither_certify_nor_pass():
    model = rf.fit(loans(1500, gaps=False), max_fpr=0.05, basis="linear")
    new = loans(1500, 1, gaps=False)
    new.loc[(new.status == "good") & (new.index % 2 == 0), "income"] = None
    assert "'income' has failed" in model.evaluate(new).failures[0]
    with pytest.raises(rf.InputError, match="would be undecided"):
        model.certify(new)


def test_a_column_with_no_feature_has_no_line():
    table = loans(400).assign(currency="GBP", shop=[f"s{row % 100}" for row in range(400)])
    model = rf.fit(table, target="status", basis="linear")
    assert "GBP" not in model.summary(verbose=True) + model.report()
    assert_exports_agree(model, table)
