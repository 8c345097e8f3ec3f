"""Whatever is stated is true of the rule that is saved, on tables with ties, rare flags, gaps and skew."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import rocfront as rf
from benchmarks.audit import DEFAULT, audit
from benchmarks.populations import KINDS, draw
from rocfront.analysis import fit
from rocfront.core.decisions.intervals import auc_interval
from rocfront.core.ground.wording import rate
from tests.helpers import fitted, gaussian_rows, loans, refusal, run, warnings_of, write


def true_rates(model, table):
    flagged = model.decision_function(table) > 0
    return flagged[table.label == 0].mean(), flagged[table.label == 1].mean()


def test_a_quick_audit(monkeypatch):
    monkeypatch.setattr("benchmarks.audit.FRESH_ROWS", 6000)
    results = [audit(kind, 300, seed, DEFAULT) for kind in KINDS for seed in range(2)]
    found = pd.DataFrame(filter(None, results))
    assert len(found) >= 28 and found[["tpr covered", "fpr covered", "AUC covered"]].to_numpy().mean() > 0.9
    assert found["tpr width"].mean() < 0.28 and not found["far off"].any() and not found["silent wrecks"].any()


@pytest.mark.parametrize("seed", range(3))
def test_a_clean_table_draws_no_warning(seed):
    assert not rf.fit(draw("clean", 400, seed), max_fpr=0.05).to_dict()["warnings"]


@pytest.mark.parametrize("method", ["auto", "pareto", "smoothed"])
@pytest.mark.parametrize("odd", [1.0, np.nan])
def test_a_flag_or_gap_in_a_few_rows_of_one_class_does_not_wreck_the_rule(method, odd):
    table = draw("clean", 240, 0)[["a", "b", "label"]]
    column = np.zeros(240) if odd == 1 else table.b.to_numpy(copy=True)
    column[np.flatnonzero(table.label)[:3]] = odd
    model = fitted(table.assign(b=column), max_fpr=0.05, method=method, guarantee="none")
    fresh = draw("clean", 5000, 1).assign(**({"b": 0.0} if odd == 1 else {}))
    assert true_rates(model, fresh)[1] > 0.2


def test_without_shrinkage_the_frontier_keeps_its_corner():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = np.column_stack([rng.normal(size=200) + y, np.isin(np.arange(200), (1, 3))])
    caught = [
        rf.ParetoClassifier(rf.MaxFPR(0.05), shrinkage=s).fit(X, y).predict(X[y == 1]).mean() for s in (0, "auto")
    ]
    assert caught[0] == 0.02 and caught[1] > 0.15


def answers(n, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.4
    return pd.DataFrame({q: rng.random(n) < np.where(y, 0.7, 0.3) for q in "ab"}).assign(label=y * 1)


@pytest.mark.parametrize("guarantee", ["exact", "cross-validated", "none"])
def test_a_rule_that_ties_leave_idle_says_so_and_names_the_nearest_cap(guarantee):
    model = fitted(answers(1000, 0), max_fpr=0.05, guarantee=guarantee)
    assert true_rates(model, answers(1000, 0)) == (0, 0) == (model.assessment.fpr.value, model.assessment.tpr.value)
    nearest = re.search(r"flags no row.*try --max-fpr (\d+%)", warnings_of(model))[1]
    assert true_rates(rf.fit(answers(1000, 0), max_fpr=nearest, guarantee=guarantee), answers(1000, 0))[1] > 0.4


@pytest.mark.parametrize("seed", range(4))
def test_folds_never_split_a_tie(seed):
    table = answers(1000, seed)
    model = fitted(table, max_fpr=0.3, guarantee="none")
    stated = model.assessment.fpr.value, model.assessment.tpr.value
    assert stated == pytest.approx(true_rates(model, table), abs=0.03) and true_rates(model, table)[0] <= 0.3


def test_a_floor_holds_on_a_column_with_a_huge_offset():
    table = draw("counts", 1500, 0)[["calls", "label"]].assign(calls=lambda t: 1.7e9 + t.calls.clip(upper=2))
    assert true_rates(fitted(table, min_tpr=0.5), table)[1] >= 0.5


@pytest.mark.parametrize("objective", [{"max_fpr": 0.05}, {"min_tpr": 0.9}])
def test_single_precision_changes_no_decision_on_rounded_readings(objective):
    table = draw("clean", 1500, 0)[["a", "label"]].assign(a=lambda t: (t.a + 36.5).round(1))
    model = rf.fit(table, **objective)
    assert (model.predict(table.astype({"a": "float32"})) == model.predict(table)).all()


@pytest.mark.parametrize(("value", "rows"), [(1e12, 1), (-9999, 25)])
def test_a_far_value_is_named_with_the_way_out(value, rows):
    table = draw("clean", 500, 0)
    table.loc[: rows - 1, "a"] = value
    assert f"--na a={value:.15g}" in warnings_of(fitted(table))
    assert not rf.fit(table, na={"a": [value]}).to_dict()["warnings"]


@pytest.mark.parametrize(("rows", "shift"), [(6, 2.5), (40, 2.9)])
def test_the_auc_interval_covers_when_the_classes_are_nearly_separated(rows, shift):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], rows)
    curves = [rf.roc(rng.normal(size=2 * rows) + shift * y, y) for _ in range(200)]
    intervals = [auc_interval(curve.fp, curve.tp) for curve in curves]
    assert np.mean([each.low <= norm.cdf(shift / 2**0.5) <= each.high for each in intervals]) > 0.92


def test_no_false_positive_is_not_a_predictive_value_of_one():
    known = fitted({"x": np.arange(154.0) + 0.5, "y": np.arange(154) >= 77}, method="lda").assessment
    assert known.fp == 0 and known.elsewhere.positive_band[0][0] < 0.03
    assert all(low == 0 for fpr, low in zip(known.curve.fpr, known.curve.low, strict=True) if fpr < 2 / 77)


def test_with_groups_the_headline_names_the_unit_and_the_intervals_widen():
    table = draw("visits", 2000, 0)
    grouped, plain = fitted(table, max_fpr=0.1, group="patient"), fitted(table, max_fpr=0.1, ignore="patient")
    assert "one row of each patient" in grouped.to_dict()["promise"]
    widths = [model.assessment.auc.high - model.assessment.auc.low for model in (grouped, plain)]
    assert widths[0] > 1.3 * widths[1]


def test_drift_counts_groups():
    def ward(seed):
        table = draw("clean", 40, seed).assign(ward=np.arange(40) + 100 * seed)
        return table.loc[table.index.repeat(50)].assign(c=np.random.default_rng(seed).normal(size=2000))

    model = fitted(ward(0), target="label", group="ward", method="lda")
    assert all(model.evaluate(ward(seed)).passed for seed in range(1, 6))


@pytest.mark.parametrize("kind", ["clean", "counts"])
@pytest.mark.parametrize("copies", [2, 3])
def test_copied_rows_put_the_promise_in_doubt(kind, copies):
    table = pd.concat([draw(kind, 300, 0)] * copies).sample(frac=1, random_state=0)
    assert "copies of others" in fitted(table, max_fpr=0.1).to_dict()["promise"]


@pytest.mark.parametrize("kind", ["yes no", "grades", "counts", "mostly zeros"])
def test_tables_that_repeat_rows_by_nature_stay_quiet(kind):
    model = fitted(draw(kind, 3000, 0), max_fpr=0.1)
    assert "copies" not in warnings_of(model)
    assert not model.certify(draw(kind, 3000, 1)).certificate.doubts


def test_the_training_rows_cannot_certify_in_another_form(capped):
    for table, name in ((loans(3000), "again.csv.gz"), (loans(3000).drop(columns="id")[::2], "less.csv")):
        assert "fitted on" in refusal("certify", capped, write(table, name), "--out", "m.json")


def test_rows_like_their_neighbours_put_the_promise_in_doubt():
    table = draw("clean", 1000, 0)
    table["a"] = 2 * table.label + np.sin(np.arange(1000) / 40)
    promise = fitted(table, max_fpr=0.05).to_dict()["promise"]
    assert "may not be independent" in promise and "--time" in promise


@pytest.mark.usefixtures("small_batches")
def test_a_file_that_is_replaced_while_it_is_read_is_refused(monkeypatch):
    pipeline = fit.fit_rule

    def replace_and_fit(*arguments):
        write(loans(3000, seed=1))
        return pipeline(*arguments)

    monkeypatch.setattr(fit, "fit_rule", replace_and_fit)
    assert "changed while it was read" in refusal("fit --max-fpr 5%", write(loans(3000)))


@pytest.mark.usefixtures("small_batches")
def test_a_frame_whose_order_changes_never_lends_its_held_out_rows():
    from dask import dataframe

    table = draw("clean", 3000, 0)
    shuffling = dataframe.from_pandas(table, 2).map_partitions(lambda part: part.sample(frac=1), meta=table[:0])
    model = fitted(shuffling, max_fpr=0.1, method="lda")
    assert "another order" in warnings_of(model) and model.to_dict()["fitted_rows"] < 600


@pytest.mark.parametrize("function", [rf.roc, rf.certify])
def test_cases_that_sort_before_controls_draw_a_warning(function):
    y = np.tile(["case", "control"], 100)
    with pytest.warns(rf.RocfrontWarning, match="pos_label"):
        function(np.random.default_rng(0).normal(size=200) + 2 * (y == "case"), y)


def test_a_strict_cross_validated_cap_takes_the_rows_that_it_needs():
    rng, y = np.random.default_rng(0), np.arange(90_000) % 3 == 0
    model = rf.fit(
        {"x": rng.normal(size=90_000) + 3 * y, "y": y}, max_fpr=1e-4, guarantee="cross-validated", method="lda"
    )
    assert model.certificate.rows >= 29_956


def test_a_comparison_clones_a_fitted_estimator():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 3)), rng.integers(0, 2, 200)
    forest = RandomForestClassifier(10, warm_start=True, random_state=0).fit(X, y)
    assert rf.compare(X, y, methods={"forest": forest}, splits=3).methods[0].auc.mean < 0.65


def test_one_index_in_two_orders_draws_a_warning():
    table = draw("clean", 300, 0)
    X, y = table.drop(columns="label"), table.label.sort_values()
    for call in (rf.fit, rf.LinearDiscriminant().fit, lambda X, y: rf.roc(X.a, y)):
        with pytest.warns(rf.RocfrontWarning) as caught:
            call(X, y)
        assert "different orders" in str(caught[0].message)


def test_money_as_a_weight_draws_a_warning_and_no_false_precision():
    table = draw("clean", 350, 0).assign(amount=np.random.default_rng(0).lognormal(8, 1, 350).round())
    model = fitted(table, target="label", weight="amount", method="logistic")
    assert "counts rows" in warnings_of(model) and model.assessment.tpr.high - model.assessment.tpr.low > 0.15


def test_counted_lines_give_the_expanded_tables_figures():
    table = draw("grades", 5000, 0)
    counted = rf.fit(table.value_counts().reset_index(), target="label", weight="count", method="logistic")
    expanded = rf.fit(table, method="logistic")
    for name in ("fpr", "tpr", "auc"):
        assert getattr(counted.assessment, name).value == pytest.approx(
            getattr(expanded.assessment, name).value, abs=0.01
        )
    assert counted.probability(table).mean() == pytest.approx(table.label.mean(), abs=0.01)


def test_values_that_were_rounded_in_training_are_no_drift():
    def thirds(seed):
        return draw("grades", 1000, seed).assign(g=lambda t: t.g.clip(2, 4) / 3)

    assert rf.fit(thirds(0).round(2), max_fpr=0.2).evaluate(thirds(1)).passed


def test_gaps_that_carried_the_signal_and_were_filled_upstream_fail():
    def gapped(seed):
        table = draw("clean", 2000, seed)[["c", "label"]]
        return table.assign(c=table.c.mask(np.random.default_rng(seed).random(2000) < 0.03 + 0.5 * table.label))

    model = rf.fit(gapped(0), max_fpr=0.1)
    assert model.evaluate(gapped(1)[["c"]]).passed
    assert "'c'" in model.evaluate(gapped(1)[["c"]].fillna(0)).failures[0]


def test_small_rates_keep_two_digits():
    assert [rate(share) for share in (1e-5, 0.0042, 0.5, 0.99999, 0)] == [
        "0.0010%",
        "0.42%",
        "50.0%",
        "99.9990%",
        "0.0%",
    ]


def test_the_seed_reaches_the_folds_and_the_rates_reach_the_command():
    X, y = gaussian_rows(apart=5.0)
    rules = [
        rf.CertifiedClassifier(rf.AutoClassifier(), guarantee="cross-validated", random_state=s).fit(X, y)
        for s in (1, 2)
    ]
    assert rules[0].intercept_ != rules[1].intercept_
    assert "t:3" in rf.fit(X, y, method="pareto", rates=rf.StudentT(3)).to_dict()["command"]


def test_the_printed_formula_gives_the_rules_decisions_when_its_terms_cancel():
    table = draw("clean", 500, 0)[["a", "label"]].assign(a=lambda t: 51.5 + t.a / 100)
    lines = run("fit --max-fpr 10% --out m.json", write(table)).out.partition("score =")[2].split()
    by_hand = float(lines[0]) + float(lines[2]) * table.a
    assert ((by_hand > 0) == (rf.load("m.json").predict(table) == "1")).all()


def test_too_few_groups_are_called_groups():
    table = draw("clean", 200, 0)
    model = fitted(table.assign(g=np.where(table.label, table.index % 3, table.index + 3)), target="label", group="g")
    assert "under 5 groups" in warnings_of(model)


def test_a_method_that_trails_logistic_regression_says_so():
    model = fitted(draw("wide", 170, 0), method="qda", shrinkage=0)
    fresh = draw("wide", 2000, 1)
    assert roc_auc_score(fresh.label, model.decision_function(fresh)) < 0.7 and "does not suit" in warnings_of(model)


@pytest.mark.parametrize("guarantee", ["exact", "cross-validated", "average"])
@pytest.mark.parametrize("size", ["whole", "sampled", "grouped"])
def test_the_function_and_the_estimator_give_one_rule_and_certificate(guarantee, size, request):
    if size != "whole":
        request.getfixturevalue("small_batches")
    table = draw("visits", 2400, 0)
    X, groups = table[["x", "b"]].sample(frac=1, random_state=0), None
    y = table.label[X.index]
    if size == "grouped":
        groups = table.patient[X.index]
    model = rf.fit(
        X.assign(g=groups), y, max_fpr=0.1, guarantee=guarantee, seed=3, group=None if groups is None else "g"
    )
    estimator = rf.CertifiedClassifier(rf.AutoClassifier(), rf.MaxFPR(0.1), guarantee=guarantee, random_state=3)
    estimator.fit(X, y, groups=groups)
    assert model.decision_function(X) == pytest.approx(estimator.decision_function(X), abs=1e-4)
    assert model.certificate == estimator.certificate_


def test_copies_put_a_given_score_in_doubt_wherever_it_is_certified():
    thrice = pd.concat([draw("clean", 300, 1)] * 3).sample(frac=1, random_state=0)
    assert "copies of others" in fitted(thrice, score="a", max_fpr=0.1).to_dict()["promise"]
    with pytest.warns(rf.RocfrontWarning, match="copies"):
        assert rf.fit(draw("clean", 500, 0), max_fpr=0.1).certify(thrice).certificate.doubts
    with pytest.warns(rf.RocfrontWarning, match="copies"):
        assert rf.certify(thrice.a, thrice.label).doubts


@pytest.mark.parametrize(
    ("kind", "column", "values"),
    [("grades", "g", [-9999] * 25), ("clean", "a", [9999, -9999] * 5), ("clean", "a", [1e6, 2e6, 3e6, 4e6, 5e6])],
)
def test_far_values_are_named_in_their_other_forms(kind, column, values):
    table = draw(kind, 500, 0)
    table.loc[: len(values) - 1, column] = values
    assert f"in {len(values)} rows, far from" in warnings_of(fitted(table))


def test_a_rare_flag_does_not_move_the_quadratic_rule():
    y = np.arange(200) % 2
    x = np.random.default_rng(0).normal(size=(200, 1)) + 1.5 * y[:, None]
    flagged = np.column_stack([x, np.isin(np.arange(200), (1, 3))])
    with_flag, without = (rf.QuadraticDiscriminant().fit(X, y).predict(X) for X in (flagged, x))
    assert np.mean(with_flag == without) > 0.95


def test_the_expected_rate_allows_for_ties():
    certificate = rf.certify(np.random.default_rng(0).permutation(np.repeat([0.0, 1.0], [150, 50])))
    assert certificate.allowed_errors == 4 and certificate.expected == 1 / 201


def test_a_grey_zone_promises_nothing_about_tpr():
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.4
    certificate = rf.certify(rng.normal(2 * y), y, rf.GreyZone(0.05, 0.95))
    assert certificate.other.high < 0.95
    assert str(certificate).startswith("fpr <= 5% and at most 5% of positives cleared, guaranteed")


def test_masked_values_are_never_used():
    X, y = gaussian_rows()
    masked = np.ma.masked_greater(X, 1)
    for call in (lambda: rf.roc(masked[:, 0], y), lambda: rf.LogisticClassifier().fit(masked, y)):
        with pytest.raises(rf.InputError, match="masked"):
            call()
