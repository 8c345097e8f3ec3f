"""A limit is about all the rows, and about the rule that is saved. The truth comes from a large fresh draw."""

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from scipy import special, stats

import rocfront as rf
from rocfront.jobs import fit as fit_job
from tests.helpers import fitted, loans, run, write

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


def transactions(customers, seed, busy_share=0.1, rows_each=4):
    """One customer in ten has ten times the rows, and higher scores."""
    rng = np.random.default_rng(seed)
    is_busy = rng.random(customers) < busy_share
    customer = np.repeat(np.arange(customers), np.where(is_busy, 10 * rows_each, rows_each))
    level = (rng.normal(size=customers) + 1.5 * is_busy)[customer]
    fraud = rng.random(len(customer)) < 0.3
    x = 0.55 * level + 0.84 * rng.normal(size=len(customer)) + 1.5 * fraud
    return pd.DataFrame({"customer_id": customer, "x": x, "z": rng.normal(0.5 * fraud), "label": fraud * 1})


def plain(rows, seed, prevalence=0.3):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < prevalence
    return pd.DataFrame({"x": rng.normal(2.0 * y), "z": rng.normal(0.5 * y), "label": y * 1})


def rates(model, table, weights=None):
    flagged, y = model.predict(table[model.columns]) == 1, table.label.to_numpy() == 1
    weights = np.ones(len(table)) if weights is None else np.asarray(weights)
    share = lambda event, among: np.average(event[among], weights=weights[among])  # noqa: E731
    return {
        "max_fpr": share(flagged, ~y),
        "max_flagged": share(flagged, y | ~y),
        "min_tpr": share(flagged, y),
        "min_precision": share(y, flagged),
    }


@pytest.mark.parametrize(("limit", "bound"), [("max_flagged", 0.02), ("max_fpr", 0.1)])
def test_a_limit_holds_over_all_the_rows_of_busy_customers(limit, bound):
    fresh = transactions(10_000, 99)
    models = [fitted(transactions(400, seed), method="lda", **{limit: bound}) for seed in range(10)]
    found = np.array([rates(model, fresh)[limit] for model in models])
    assert {model.certificate.guarantee for model in models} == {"estimated"}
    assert np.count_nonzero(found > bound) <= 2  # Three or more have a chance of 1% at a true 5%.
    assert found.mean() > 0.5 * bound


def test_twenty_groups_are_enough_and_a_handful_are_refused():
    table = transactions(20, 0, busy_share=0, rows_each=40)
    model = fitted(table, max_fpr=0.1, method="lda", group="customer_id")
    assert model.certificate.dependence == "clusters"
    with pytest.raises(rf.InputError, match="takes 15 groups with negatives; there are 8"):
        fitted(table[table.customer_id < 8], max_fpr=0.1, method="lda", group="customer_id")


def test_the_exact_guarantee_by_name_is_for_one_row_of_each_group_and_bounds_all_rows_too():
    fresh = transactions(10_000, 99)
    models = [fitted(transactions(600, seed), max_fpr=0.1, method="lda", guarantee="exact") for seed in range(10)]
    assert "counting one row of each customer_id (guaranteed" in models[0].to_dict()["promise"]
    assert sum(rates(model, fresh)["max_fpr"] > 0.1 for model in models) <= 2


def test_evaluate_fails_a_rule_that_keeps_its_cap_only_for_one_row_of_each_customer():
    model = fitted(transactions(1500, 0, busy_share=0), max_fpr=0.05, method="lda")
    assert model.evaluate(transactions(1500, 1, busy_share=0)).passed
    assert not model.evaluate(transactions(1500, 1)).passed


def test_repeated_negatives_count_against_a_precision():
    def repeated(table):
        return table.loc[table.index.repeat(np.where(table.label, 1, 20))].sample(frac=1, random_state=0)

    model = fitted(repeated(plain(3000, 0)), min_precision=0.3, method="lda")
    fresh = plain(200_000, 99)
    assert rates(model, fresh, np.where(fresh.label, 1, 20))["min_precision"] > 0.3


def test_one_weight_for_the_whole_capped_class_keeps_the_guarantee():
    table = plain(2000, 0)
    weighted = fitted(table.assign(w=np.where(table.label, 1, 20)), max_fpr=0.05, score="x", weight="w")
    assert weighted.certificate.guaranteed
    assert weighted.threshold == fitted(table, max_fpr=0.05, score="x").threshold


@pytest.mark.parametrize("options", [{"method": "logistic"}, {"score": "x"}])
def test_down_sampled_negatives_give_the_populations_precision(options):
    table, fresh = plain(6000, 0), plain(200_000, 99)
    model = fitted(table.assign(w=np.where(table.label, 1, 10)), min_precision=0.5, weight="w", **options)
    assert model.certificate.dependence == "weights"
    assert 0.5 < rates(model, fresh, np.where(fresh.label, 1, 10))["min_precision"] < 0.7


def surveyed(rows, seed):
    """Rows with high scores are under-sampled, and so have large weights."""
    table = plain(rows, seed)
    return table.assign(w=np.round(1000 * np.exp(0.4 * table.x)))


def test_a_cap_holds_in_the_population_that_survey_weights_stand_for():
    model, fresh = fitted(surveyed(4000, 0), max_fpr=0.05, weight="w", method="lda"), surveyed(200_000, 99)
    assert 0.025 < rates(model, fresh, fresh.w)["max_fpr"] < 0.05
    assert "weighted by w (estimated" in model.to_dict()["promise"]


def test_whole_number_survey_weights_do_not_narrow_the_intervals():
    table = surveyed(2000, 0)
    weighted, unweighted = (fitted(table, method="lda", **kind) for kind in ({"weight": "w"}, {"ignore": "w"}))
    widths = [model.assessment.fpr.high - model.assessment.fpr.low for model in (weighted, unweighted)]
    assert widths[0] > widths[1]


def test_evaluate_and_certify_take_sampling_weights():
    model, new = fitted(plain(20_000, 0), max_fpr=0.05, method="lda"), surveyed(6000, 1)
    evaluation = model.evaluate(new, weight="w")
    assert evaluation.fpr.value == pytest.approx(rates(model, new, new.w)["max_fpr"])
    assert not evaluation.passed

    certified, fresh = model.certify(new, weight="w"), surveyed(200_000, 99)
    assert 0.03 < rates(certified, fresh, fresh.w)["max_fpr"] < 0.05
    certified.save("m.json")
    assert run("evaluate m.json --json", write(surveyed(6000, 2))).json["passed"]


def test_sampling_weights_hold_in_a_table_that_is_larger_than_the_sample(small_batches):
    model, fresh = fitted(write(surveyed(6000, 0)), max_fpr=0.1, weight="w", target="label"), surveyed(50_000, 99)
    flagged = model.predict(fresh) == "1"
    assert 0.03 < np.average(flagged[fresh.label == 0], weights=fresh.w[fresh.label == 0]) < 0.1


def summary_table(rows):
    table = plain(rows, 0).round({"x": 1}).drop(columns="z")
    return table, table.value_counts().rename("n").reset_index()


def test_counts_are_certified_as_the_rows_that_they_stand_for():
    table, summary = summary_table(3000)
    counted = fitted(summary, target="label", max_fpr=0.05, score="x", weight="n", weight_kind="counts")
    expanded = fitted(table, max_fpr=0.05, score="x", group="none")
    assert counted.certificate == expanded.certificate
    assert counted.certify(summary.assign(x=summary.x + 1)).threshold == pytest.approx(counted.threshold + 1)


def test_counts_far_beyond_the_sample_can_be_fitted_under_a_limit():
    _, summary = summary_table(3000)
    summary["n"] *= 10_000
    model = fitted(summary, target="label", max_fpr=0.05, method="lda", weight="n", weight_kind="counts")
    assert model.certificate.guaranteed
    assert 0.035 < rates(model, summary, summary.n)["max_fpr"] <= 0.05


def test_a_count_must_be_whole_and_a_kind_takes_weights():
    with pytest.raises(rf.InputError, match="whole number"):
        fitted(plain(300, 0).assign(n=1.5), target="label", weight="n", weight_kind="counts", method="lda")
    with pytest.raises(rf.InputError, match="Name their column"):
        fitted(plain(300, 0), weight_kind="counts")


@pytest.mark.parametrize("options", [{"method": "lda"}, {"score": "x"}])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_predictive_value_on_a_large_table_comes_near_the_best_possible(options, mirrored):
    table = plain(150_000, 0, prevalence=0.05).drop(columns="z")
    if mirrored:
        model = fitted(table.assign(x=-table.x, label=1 - table.label), min_npv=0.5, **options)
    else:
        model = fitted(table, min_precision=0.5, **options)

    grid = np.linspace(0, 4, 4001)
    is_flagged = model.predict({"x": -grid}) == 0 if mirrored else model.predict({"x": grid}) == 1
    tpr, fpr = stats.norm.sf(grid, 2), stats.norm.sf(grid)
    best = tpr[0.05 * tpr > 0.95 * fpr].max()
    assert best - 0.04 < tpr[is_flagged].max() <= best


def stores(rows, seed, first=0):
    """The store tells much about the label, and nothing about the other columns."""
    rng = np.random.default_rng(seed)
    store = rng.integers(150, size=rows)
    x = rng.normal(size=rows)
    y = rng.random(rows) < special.expit(x - 1 + 1.8 * np.sin(store + first))
    return pd.DataFrame({"c1": np.char.add("k", (store + first).astype(str)), "x": x, "label": y * 1})


@pytest.mark.parametrize("guarantee", [None, "cross-validated"])
def test_a_floor_holds_whether_or_not_guessed_levels_recur(guarantee):
    model = fitted(stores(6000, 0), min_tpr=0.6, method="logistic", guarantee=guarantee, group="none")
    assert rates(model, stores(50_000, 1))["min_tpr"] > 0.6
    assert rates(model, stores(50_000, 1, first=1000))["min_tpr"] > 0.6
    assert "If they are all new, expect a tpr of" in model.summary()


def test_levels_that_are_said_to_recur_cost_nothing():
    said, guessed = (
        fitted(stores(6000, 0), min_tpr=0.6, method="logistic", group="none", **option)
        for option in ({"categorical": "c1"}, {})
    )
    fresh = stores(50_000, 1)
    assert rates(said, fresh)["max_fpr"] < rates(guessed, fresh)["max_fpr"]
    assert "all new" not in said.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "holdout rows otherwise"), ({"guarantee": "cross-validated"}, "on its own training rows")],
)
def test_a_rule_that_is_not_the_certified_one_is_never_saved(monkeypatch, options, message):
    def faulty(**fields):
        score = fields.pop("score")
        return saved_model(score=structs.replace(score, intercept=score.intercept + 2), **fields)

    saved_model = fit_job.SavedModel
    monkeypatch.setattr(fit_job, "SavedModel", faulty)
    with pytest.raises(rf.InputError, match=message):
        fitted(loans(2000), max_fpr=0.05, method="logistic", **options)


def test_nearly_separable_series_have_intervals_that_agree():
    rng = np.random.default_rng(0)
    level = np.cumsum(rng.normal(size=3000)) / 40
    fault = np.arange(3000) // 150 % 4 == 3
    table = pd.DataFrame({"x": level + 6 * fault + 0.3 * rng.normal(size=3000), "label": fault * 1})
    model = fitted(table, method="lda")
    known = model.assessment
    # The area under a curve is at least that of the rectangle under any of its points.
    assert known.auc.low >= known.tpr.low * (1 - known.fpr.high) - 0.1
    assert "chance" not in " ".join(model.to_dict()["warnings"])
