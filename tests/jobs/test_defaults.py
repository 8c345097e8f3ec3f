"""Markers, budgets, arguments and verdicts, with no option but the objective."""

import numpy as np
import pytest

import rocfront as rf
from benchmarks.populations import draw
from tests.helpers import fitted, loans, refusal, run, write


@pytest.mark.parametrize("seed", range(5))
def test_a_markers_cheapest_cut_off_is_the_best_on_its_rows(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(300) < 0.4
    marker = np.exp(rng.normal(2 + 2 * y, 1 + y)).round(1)
    values = np.unique(marker)
    cuts = (values[1:] + values[:-1]) / 2
    costs = [(marker[~y] > cut).mean() + (marker[y] <= cut).mean() for cut in cuts]

    model = rf.fit({"marker": marker, "y": y}, score="marker", prevalence=0.5)
    assert model.threshold == pytest.approx(cuts[np.argmin(costs)]) and model.assessment.source == "training"


@pytest.mark.parametrize("objective", ["--max-fpr 5%", "--min-precision 80%", "--cost-fn 2"])
def test_a_marker_that_runs_the_other_way_is_refused(objective):
    assert "--low-is-positive" in refusal(f"fit --score income {objective}", write(loans()))


def partly_labelled(seed, risky):
    table = draw("clean", 6000, seed)
    has_label = (table.a > 0.5) == risky
    return table.assign(label=table.label.where(has_label | (table.index % 10 == 0)))


@pytest.mark.parametrize("risky", [True, False])
@pytest.mark.parametrize(
    "options", [{}, {"guarantee": "cross-validated"}, {"guarantee": "none"}, {"score": "a", "method": None}]
)
def test_a_budget_counts_the_rows_without_labels(risky, options):
    model = rf.fit(partly_labelled(0, risky), max_flagged=0.05, **{"method": "logistic"} | options)
    most = 0.056 if options.get("guarantee") == "none" else 0.051
    assert 0.035 < model.predict(draw("clean", 50_000, 1)).mean() < most


def test_a_budget_counts_them_in_a_large_table(small_batches):
    model = rf.fit(write(partly_labelled(0, False)), max_flagged=0.1, method="lda")
    assert 0.05 < np.mean(model.predict(draw("clean", 50_000, 1)) == model.positive) < 0.1


def test_a_budget_is_certified_without_labels():
    new = draw("clean", 4000, 1).drop(columns="label")
    model = rf.fit(draw("clean", 1000, 0), max_flagged=0.2, method="lda").certify(new, max_flagged=0.05)
    assert model.certificate.rows == 4000 and 0.04 < model.predict(new).mean() < 0.05
    assert "at most 5% of all rows" in model.summary() and model.report()


def test_an_option_with_two_values_is_refused():
    assert "--max-fpr is given twice" in refusal("fit --max-fpr 1% --max-fpr=5%", write(loans(300)))
    run("fit data.csv --method lda --method lda --ignore age --ignore job")


def test_record_numbers_in_a_table_sorted_by_label_are_no_feature():
    table = draw("clean", 400, 0).sort_values("label")
    table.insert(0, "n", 5000 + np.cumsum(np.random.default_rng(0).integers(1, 9, 400)))
    assert rf.fit(table, method="lda").columns == list("abcd") and rf.inspect(table).columns[0].kind == "ignored"


def test_the_headline_says_that_a_rule_flags_nobody():
    model = fitted(draw("rare positives", 1000, 0), method="pareto", rates="chebyshev", cost_fn=2)
    assert "flags nobody" in model.to_dict()["promise"]


@pytest.fixture(scope="module")
def model():
    return rf.fit(draw("clean", 3000, 0), max_fpr=0.05, basis="linear")


def test_a_tpr_that_has_fallen_by_less_than_half_fails(model):
    new = draw("clean", 3000, 1)
    assert model.evaluate(new).passed
    new.loc[new.label == 1, "a"] -= 0.4
    found = model.evaluate(new)
    assert found.tpr.value > 0.6 * model.assessment.tpr.value and "tpr" in found.failures[0]


def test_drift_fails_only_without_labels(model):
    coef = model.to_dict()["rule"]["coef"]
    new = draw("clean", 3000, 1)
    new = new.assign(a=new.a + 1, b=new.b - coef["a"] / coef["b"])
    found = model.evaluate(new)
    assert found.passed and len(found.notes) == 2 and "FAILED" not in found.summary()
    assert not model.evaluate(new.drop(columns="label")).passed


@pytest.mark.parametrize("spelt", [{0: 0, 1: 1}, {0: "no", 1: "yes"}])
def test_a_renamed_target_is_asked_for(model, spelt):
    model.save("m.json")
    new = draw("clean", 500, 1)
    write(new.assign(outcome=new.pop("label").map(spelt)))
    assert "--target" in refusal("evaluate m.json data.csv")
    assert "no labels" in run("evaluate m.json data.csv --target none").out


def test_a_requirement_is_not_tested_on_training_rows(model):
    with pytest.raises(rf.InputError, match="fitted on"):
        model.evaluate(draw("clean", 3000, 0).sample(1000, random_state=0), require="tpr>=10%")


def test_calibration_is_as_issued_and_the_adjusted_one_names_its_prevalence(model):
    new = draw("rare positives", 20_000, 1)
    found = model.evaluate(new)
    assert found.assessment.calibration.intercept.high < -1.5
    assert abs(found.assessment.calibration.adjusted.intercept.value) < 0.15
    assert f"prevalence of {new.label.mean():.1%}" in " ".join(found.summary().split())


def test_a_rule_that_catches_none_has_a_likelihood_ratio_of_zero(model):
    new = draw("clean", 500, 1)
    new.loc[new.label == 1, "a"] = -5
    assert model.evaluate(new).assessment.positive_likelihood_ratio.value == 0


def test_a_marker_that_is_low_in_positives_is_compared_that_way(model):
    new = draw("clean", 2000, 1).assign(low=lambda t: -t.a)
    low, high = (model.evaluate(new, against=name) for name in ("low", "a"))
    assert low.against.auc_difference == high.against.auc_difference and "low values taken" in " ".join(
        low.summary().split()
    )


def test_the_share_flagged_in_training_counts_the_rows_that_have_the_marker():
    def table(seed):
        rows = draw("clean", 4000, seed)
        return rows.assign(a=rows.a.where((rows.label == 1) | (rows.index % 3 == 0)))

    with pytest.warns(rf.RocfrontWarning):
        flagged = rf.fit(table(0), score="a", min_tpr=0.6).evaluate(table(1)).flagged
    assert flagged.in_training == pytest.approx(flagged.share.value, abs=0.03)


@pytest.mark.parametrize("options", ["", "--method least-squares"])
def test_a_slip_and_a_sorted_table_draw_no_warning(options):
    table = draw("clean", 600, 0).sort_values("a").astype(object)
    table.iloc[5, 1], table.iloc[9, 2] = 5000.0, "1..2"
    assert "Warning" not in run(f"fit --max-fpr 5% {options}", write(table)).err


def test_trees_give_no_weight_to_a_column_of_levels_that_is_noise():
    table = draw("clean", 3000, 0).assign(noise=np.random.default_rng(0).choice(list("pqrstuvwxyz"), 3000))
    weights = rf.fit(table, target="label", basis="trees").to_dict()["rule"]["weights"]
    assert weights["noise"] < 0.05


def test_of_two_equally_cheap_cut_offs_the_one_that_catches_more_is_taken():
    assert fitted({"marker": [1, 2, 3, 4, 5, 6], "y": [0, 0, 1, 0, 1, 1]}, score="marker").threshold == 2.5
