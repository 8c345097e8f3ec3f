import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import rocfront as rf
from tests.helpers import assert_exports_agree, fitted, notes_of, payments, refusal, run, write

NEW = payments(40_000, seed=9)
FRAUD = (NEW.label == "fraud").to_numpy()


def money_caught(model, table=NEW):
    of_frauds = table.amount.fillna(0) * (table.label == "fraud")
    return of_frauds[model.predict(table) == "fraud"].sum() / of_frauds.sum()


@pytest.fixture(scope="module")
def for_money():
    return rf.fit(payments(), max_fpr=0.05, amount="amount")


@pytest.mark.parametrize("limit", [{"max_fpr": 0.05}, {"max_flagged": 0.05}])
def test_amounts_catch_more_money_under_the_same_limit(limit):
    plain, model = (rf.fit(payments(), basis="linear", amount=amount, **limit) for amount in (None, "amount"))
    assert money_caught(model) > money_caught(plain) + 0.1
    flagged = model.predict(NEW) == "fraud"
    assert 0.03 < flagged[~FRAUD if "max_fpr" in limit else slice(None)].mean() < 0.05
    stated = model.assessment.amount_caught
    assert stated.value == pytest.approx(money_caught(model), abs=0.1) and plain.assessment.amount_caught is None
    assert plain.evaluate(NEW, amount="amount").amount_caught.value == pytest.approx(money_caught(plain))


@pytest.mark.parametrize(("limit", "of_risk"), [("max_fpr", special.logit), ("max_flagged", np.log)])
def test_the_score_is_the_odds_or_the_probability_times_the_amount(limit, of_risk):
    model = rf.fit(payments(20_000), basis="linear", amount="amount", **{limit: 0.05})
    rows, probability = NEW[:2000], model.probability(NEW[:2000])
    assert stats.spearmanr(model.decision_function(rows), of_risk(probability) + np.log(rows.amount))[0] > 0.99
    # The probability is still that of fraud, which the amount hardly moves.
    assert probability[rows.amount > 200].mean() == pytest.approx(FRAUD[:2000][rows.amount > 200].mean(), abs=0.04)


def test_with_costs_a_miss_costs_its_amount():
    def cost(flagged):
        return np.mean(np.where(FRAUD, 0.5 * NEW.amount * ~flagged, 20 * flagged))

    # Bayes' rule for the rows of ``payments``.
    z = (np.log(NEW.amount) - 4.1) * 0.2 / 1.2**2 + 1.2 * NEW.distance - 0.72 + NEW.tries * np.log(2) - 0.5
    z += np.where(NEW.channel == "online", np.log(5 / 3), np.log(5 / 7)) + special.logit(0.1)
    least = cost(np.exp(z) * 0.5 * NEW.amount > 20)
    model = rf.fit(payments(), cost_fp=20, cost_fn=0.5, amount="amount", basis="linear")
    assert cost(model.predict(NEW) == "fraud") < 1.03 * least
    assert model.evaluate(NEW).assessment.costs.rule == pytest.approx(cost(model.predict(NEW) == "fraud"))


def test_a_marker_keeps_its_units_and_its_cut_off_counts_the_money():
    table = payments()
    model = rf.fit(table, score="distance", amount="amount", cost_fp=20, cost_fn=0.5)
    is_fraud = table.label == "fraud"

    def cost(cut):
        return np.where(is_fraud, 0.5 * table.amount * (table.distance <= cut), 20 * (table.distance > cut)).sum()

    assert cost(model.threshold) == pytest.approx(min(map(cost, table.distance[::4])), rel=0.003)
    assert model.assessment.amount_caught.value == pytest.approx(money_caught(model, table))
    assert "--columns distance" in notes_of(model)
    assert_exports_agree(model, NEW[:50])


def test_evaluate_counts_every_row_in_batches(for_money, small_batches):
    table = NEW[:3000].copy()
    table.loc[:20, "amount"] = np.nan
    with pytest.warns(rf.RocfrontWarning, match="21 rows had no number in 'amount'"):
        evaluation = for_money.evaluate(write(table), require="amount_caught>=99%")
        assert evaluation.amount_caught.value == pytest.approx(money_caught(for_money, table))
    assert "amount_caught is" in evaluation.failures[0] and evaluation.assessment.calibration.slope.high > 0.9


def test_certify_and_a_saved_file_keep_the_amounts(for_money):
    for_money.certify(NEW, max_fpr=0.02).save("model.json")
    model = rf.load("model.json")
    assert model.assessment.amount_caught.value == pytest.approx(money_caught(model))
    assert "of the amount in" in model.summary() and "Share of the money caught" in model.report()


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"max_fpr": 0.05, "basis": "linear", "per": "channel", "own_thresholds": True},
        {"max_flagged": 0.05, "basis": "trees"},
        {"max_flagged": 0.05, "prevalence": 0.01, "basis": "spline"},
        {"min_precision": 0.3, "method": "pareto"},
        {"max_fpr": 0.05, "min_tpr": 0.9, "basis": "linear"},
        {"max_fpr": 0.05, "max_columns": 2},
        {"max_fpr": 0.05, "columns": "distance", "time": "day", "basis": "linear"},
        {"max_fpr": 0.05, "group": "card", "basis": "linear"},
    ],
    ids=str,
)
def test_the_exports_agree_and_a_row_with_no_amount_is_undecided(options):
    table = payments(3000).assign(day=np.arange(3000), card=np.arange(3000) // 2)
    table.loc[::50, "amount"] = np.nan
    table.loc[1::50, "amount"] = 0
    unused = [name for name in ("day", "card") if name not in options.values()]
    model = fitted(table.drop(columns=unused), target="label", amount="amount", **options)
    assert_exports_agree(model, table[:120])
    with pytest.warns(rf.RocfrontWarning, match="no number in 'amount'"):
        assert model.predict(table[:51], fill=True)[[0, 50]].tolist() == ["undecided"] * 2
    assert "amount" in model.columns and len(model.columns) <= options.get("max_columns", 9)


def test_the_formula_and_the_reasons_hold_the_amount():
    model = rf.fit(payments(), max_fpr=0.05, amount="amount", basis="linear")
    assert "+1   * ln(amount), for the money at stake" in model.summary(verbose=True)
    huge = NEW[:1].assign(amount=1e7)
    assert model.reasons(huge, 1)["adverse_reason_1"][0].startswith("amount is")


@pytest.mark.parametrize(
    ("cell", "words"), [(-5.0, "cannot be negative"), ("refund", "must be a number"), (1e300, "cannot be so")]
)
def test_a_bad_amount_is_refused_everywhere(cell, words, for_money):
    table = payments(500).astype({"amount": object})
    table.loc[7, "amount"] = cell
    for_money.save("model.json")
    for command in ("fit --max-fpr 5% --amount amount", "predict model.json", "evaluate model.json"):
        assert f"Row 8, column 'amount': an amount {words}" in " ".join(refusal(command, write(table)).split())
    module = {}
    exec(for_money.export("python"), module)
    with pytest.raises(ValueError, match="amount"):
        module["predict"](table.iloc[7].to_dict())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "--cost-fp"),
        ("--max-fpr 5% --basis scorecard", "scorecard"),
        ("--max-fpr 5% --ignore amount", "two roles"),
        ("--max-fpr 5% --monotone amount=down", "--monotone"),
    ],
)
def test_options_that_cannot_go_with_amounts_are_refused(flags, words):
    assert words in refusal(f"fit --amount amount {flags}", write(payments(500)))


def test_the_summary_says_when_a_few_rows_hold_the_money():
    even, uneven = (fitted(payments(spread=s), max_fpr=0.05, amount="amount", basis="linear") for s in (0.8, 3))
    assert "A few rows hold most of the money" in uneven.summary() and "few rows" not in even.summary()


def test_a_budget_holds_at_its_stated_prevalence_in_each_segment():
    study, traffic = payments(6000, prevalence=0.5), payments(100_000, seed=1, prevalence=0.01)
    model = rf.fit(study, max_flagged=0.03, prevalence=0.01, basis="linear")
    assert 0.015 < np.mean(model.predict(traffic) == "fraud") < 0.03 and "prevalence of 1%" in model.summary()
    assert model.evaluate(payments(4000, seed=2, prevalence=0.5)).passed
    assert model.evaluate(traffic[:5000].drop(columns="label")).passed
    assert model.evaluate(payments(4000, seed=2, prevalence=0.5).eval("distance = distance + 1")).cap.broken

    for guarantee in ("exact", "none"):
        options = {"per": "channel", "own_thresholds": True, "basis": "linear", "guarantee": guarantee}
        flags = pd.Series(rf.fit(study, max_flagged=0.05, prevalence=0.01, **options).predict(traffic) == "fraud")
        assert flags.groupby(traffic.channel).mean().between(0.02, 0.05 if guarantee == "exact" else 0.065).all()


def test_a_budget_at_a_prevalence_says_what_too_few_rows_could_prove():
    message = refusal("fit --max-flagged 1% --prevalence 0.5% --basis linear", write(payments(300, prevalence=0.5)))
    assert "held-out negatives" in message


def test_plan_takes_a_prevalence():
    zone = run("plan --max-fpr 5% --min-tpr 95% --prevalence 10% --json").json
    assert [part["rows"] for part in zone["parts"]] == [72, 72] and zone["rows_in_all"] == 720
    budget = run("plan --max-flagged 2% --prevalence 1% --json").json
    assert budget["parts"][0]["rows"] == np.ceil(np.log(1 - 0.95**0.5) / np.log(1 - 0.02 / 0.99))


def reviewed(model, table, audit=0.0):
    is_seen = (model.predict(table) == "fraud") | (np.random.default_rng(0).random(len(table)) < audit)
    return table.assign(label=table.label.where(is_seen))


@pytest.mark.parametrize("audit", [0, 0.02])
def test_where_only_flags_were_reviewed_evaluate_gives_precision_and_passes(audit, for_money):
    flagged = for_money.predict(NEW) == "fraud"
    evaluation = for_money.evaluate(reviewed(for_money, NEW, audit), by="channel", require="precision>=10%")
    assert evaluation.passed and "fpr and tpr cannot be known" in " ".join(evaluation.summary().split())
    assert evaluation.precision.value == pytest.approx(FRAUD[flagged].mean())
    assert evaluation.flagged.share.value == pytest.approx(flagged.mean())
    assert (evaluation.fpr, evaluation.tpr, evaluation.amount_caught, evaluation.by["channel"]["shop"].fpr) == (
        None,
    ) * 4
    assert "cannot be known" in evaluation.report()
    assert not for_money.evaluate(reviewed(for_money, NEW, audit), require="tpr>=90%").passed
    with pytest.raises(rf.InputError, match="no random sample"):
        for_money.certify(reviewed(for_money, NEW, audit))


def test_a_budget_certified_on_reviews_states_no_rate_of_theirs(for_money):
    model = for_money.certify(reviewed(for_money, NEW), max_flagged=0.05)
    assert model.assessment is None and model.certificate.other is None and model.evaluate(NEW).passed


def test_a_table_of_the_flagged_rows_alone_gives_only_precision(for_money):
    queue = NEW[for_money.predict(NEW) == "fraud"]
    with pytest.warns(rf.RocfrontWarning, match="only flagged rows"):
        found = for_money.evaluate(queue)
    assert (
        found.passed and found.fpr is None and found.precision.value == pytest.approx((queue.label == "fraud").mean())
    )
    with pytest.raises(rf.InputError, match="only rows that the model flags"):
        for_money.certify(queue)
    # Rows that are all flagged because a column has moved are no queue.
    assert for_money.evaluate(NEW[:500].eval("distance = distance + 8").eval("amount = amount * 1e4")).cap.broken


def test_the_largest_amounts_can_be_the_rule():
    model = rf.fit(payments(), score="amount", amount="amount", max_flagged=0.05)
    assert model.threshold == pytest.approx(NEW.amount.quantile(0.955), rel=0.1)
    assert_exports_agree(model, NEW[:50])


def test_reviews_can_still_show_a_broken_cap(for_money):
    shifted = NEW[:5000].eval("distance = distance + 1")
    assert for_money.evaluate(reviewed(for_money, shifted)).cap.broken


def test_labels_that_are_missing_at_random_give_every_rate(for_money):
    table = NEW.assign(label=NEW.label.where(np.arange(len(NEW)) % 5 == 0))
    assert for_money.evaluate(table).fpr.high < 0.06
