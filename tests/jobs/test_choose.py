"""Fit once, and choose any point on the curve later."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rocfront as rf
from tests.helpers import assert_exports_agree, loans, payments, refusal, run, sensors, write

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")
NEW = loans(40_000, seed=1)
IS_BAD = (NEW.status == "bad").to_numpy()


@pytest.fixture(scope="module")
def model():
    return rf.fit(loans(6000), frontier=True, basis="linear")


def rates(rule, rows=NEW):
    flagged, is_bad = rule.predict(rows) == "bad", (rows.status == "bad").to_numpy()
    return {
        "max_fpr": flagged[~is_bad].mean(),
        "min_tpr": flagged[is_bad].mean(),
        "max_flagged": flagged.mean(),
        "min_precision": is_bad[flagged].mean(),
        "min_npv": (~is_bad[~flagged]).mean(),
    }


def markers(rows, seed):
    """A marker that is standard normal in the negatives, so that a threshold's true fpr is known exactly."""
    rng = np.random.default_rng(seed)
    label = rng.random(rows) < 0.3
    return pd.DataFrame({"marker": rng.normal(1.5 * label), "label": label})


@pytest.mark.parametrize(
    "limits",
    [
        {"max_fpr": 0.02},
        {"min_tpr": 0.9},
        {"max_flagged": 0.1},
        {"min_precision": 0.8},
        {"min_npv": 0.9},
        {"max_fpr": 0.03, "max_flagged": 0.3},
        {"min_precision": 0.7, "min_tpr": 0.5},
    ],
    ids=str,
)
def test_each_kind_of_limit_is_proved_and_holds_on_new_rows(limits, model):
    chosen = model.choose(confidence=0.99, **limits)
    found = rates(chosen)
    assert chosen.certificate.guaranteed
    assert all((found[name] <= bound) == name.startswith("max") for name, bound in limits.items())
    assert chosen.assessment.tpr.low - 0.01 < found["min_tpr"] < chosen.assessment.tpr.high + 0.01


def test_a_choice_keeps_the_score(model):
    shift = model.choose(max_fpr=0.01).decision_function(NEW[:100]) - model.decision_function(NEW[:100])
    assert np.ptp(shift) < 1e-9


def test_the_certificate_allows_the_errors_of_the_exact_binomial_test(model):
    certificate = model.choose(max_fpr=0.02).certificate
    chances = stats.binom.cdf([certificate.allowed_errors, certificate.allowed_errors + 1], certificate.rows, 0.02)
    assert chances[0] <= 0.05 < chances[1]


@pytest.mark.parametrize("options", [{"max_fpr": 0.05}, {"min_precision": 0.8}, {"max_fpr": 0.1, "score": "debt"}])
def test_the_fits_own_limit_gives_the_fits_own_rule_even_after_another(options):
    fit = rf.fit(loans(2000), **options | ({} if "score" in options else {"basis": "linear"}))
    limit = {name: value for name, value in options.items() if name != "score"}
    again = fit.choose(max_fpr=0.2).choose(**limit)
    assert again.certificate == fit.certificate
    np.testing.assert_array_equal(again.decision_function(NEW[:200]), fit.decision_function(NEW[:200]))


@pytest.mark.parametrize("aim", [{"cost_fn": 5}, {"youden": True}, {"minimax": True}, {"f_beta": 2}], ids=str)
def test_an_objective_without_a_limit_comes_close_to_a_fit_for_it(aim, model):
    chosen, direct = rates(model.choose(**aim)), rates(rf.fit(loans(6000), basis="linear", **aim))
    assert chosen["min_tpr"] == pytest.approx(direct["min_tpr"], abs=0.05)


def test_a_grey_zone_can_be_chosen(model):
    answers = model.choose(max_fpr=0.03, min_tpr=0.95).predict(NEW)
    assert np.mean(answers[~IS_BAD] == "bad") <= 0.03
    assert np.mean(answers[IS_BAD] == "good") <= 0.05


@pytest.mark.slow
def test_the_cap_that_looks_best_is_broken_no_more_often_than_the_confidence_allows():
    broken, covered = [], []
    for seed in range(200):
        fit = rf.fit(markers(1500, seed), score="marker", frontier=True, independent=True)
        points = [point for point in fit.frontier().points if point.provable]
        luck = [point.tpr.value - stats.norm.sf(stats.norm.isf(point.fpr.value) - 1.5) for point in points]
        best = points[np.argmax(luck)]
        broken.append(stats.norm.sf(fit.choose(max_fpr=best.max_fpr).threshold) > best.max_fpr)
        true_tpr = stats.norm.sf(fit.choose(max_fpr=points[3].max_fpr).threshold - 1.5)
        covered.append(points[3].tpr.low <= true_tpr <= points[3].tpr.high)
    assert sum(broken) <= stats.binom.ppf(0.99, 200, 0.05)
    assert np.mean(covered) >= 0.9


def test_the_menu_is_the_same_whatever_the_holdout_counts_are(model):
    state = model.__getstate__()
    sample = state["model"]["evidence"]["holdout"][""]
    sample["by_class"] = [" ".join(reversed(line.split())) for line in sample["by_class"]]
    other = object.__new__(rf.Model)
    other.__setstate__(state)
    assert other.frontier().to_dict() == model.frontier().to_dict()
    assert other.choose(max_fpr=0.05).decision_function(NEW[:1]) != model.choose(max_fpr=0.05).decision_function(
        NEW[:1]
    )


def test_the_menu_says_provable_just_where_a_choice_is_proved(model):
    for point in model.frontier().points:
        if point.provable:
            assert model.choose(max_fpr=point.max_fpr).certificate.guaranteed
        else:
            with pytest.raises(rf.InputError, match="held-out negatives"):
                model.choose(max_fpr=point.max_fpr)


def test_the_evidence_reveals_no_value_and_no_bin_of_under_five_rows():
    table = payments(1500).assign(distance=lambda t: t.distance + np.random.default_rng(0).random(1500) / 1000)
    rf.fit(table, score="distance", amount="amount", frontier=True).save("model.json")
    evidence = json.loads(Path("model.json").read_text())["model"]["evidence"]
    assert not np.isin(evidence["edges"], table.distance).any()
    assert np.histogram(table.distance, evidence["edges"])[0].min() >= 5


def test_one_large_amount_is_spread_over_its_neighbours():
    table = payments(1500).assign(amount=10.0)
    table.loc[table[table.label == "fraud"].distance.idxmin(), "amount"] = 50_000
    evidence = rf.fit(table, score="distance", amount="amount", frontier=True).__getstate__()["model"]["evidence"]
    lowest = next(filter(None, map(float, evidence["judges"]["money"][0].split())))
    assert lowest < 25_000


def test_the_evidence_of_a_large_table_is_small():
    rf.fit(markers(150_000, 0), score="marker", frontier=True).save("model.json")
    assert len(json.dumps(json.loads(Path("model.json").read_text())["model"]["evidence"], indent=1)) < 60_000


@pytest.mark.parametrize("own_thresholds", [False, True])
def test_a_chosen_cap_holds_in_each_segment(own_thresholds):
    fit = rf.fit(loans(6000), frontier=True, per="owner", basis="linear")
    chosen = fit.choose(cost_fn=2).choose(max_fpr=0.05, confidence=0.99, own_thresholds=own_thresholds)
    assert max(rates(chosen, rows)["max_fpr"] for _, rows in NEW.groupby("owner")) <= 0.05
    assert set(chosen.to_dict()["by"]["owner"]) == {"no", "yes"}
    assert_exports_agree(chosen, NEW[:300])


@pytest.mark.parametrize("role", ["group", "weight"])
def test_a_limit_on_dependent_or_weighted_rows_is_estimated_with_a_design_effect(role):
    table = loans(1000)
    if role == "group":
        table, options = pd.concat([table] * 4, ignore_index=True), {"group": "id"}
    else:
        table, options = table.assign(w=np.exp(np.random.default_rng(0).normal(size=1000))), {"weight": "w"}
    fit = rf.fit(table, target="status", frontier=True, basis="linear", **options)
    chosen = fit.choose(max_fpr=0.1)
    assert (fit.frontier().guarantee, chosen.certificate.guarantee) == ("estimated", "estimated")
    assert chosen.certificate.tau > 2
    assert rates(chosen)["max_fpr"] < 0.1


def test_the_money_that_a_choice_states_is_what_it_catches():
    fit, new = rf.fit(payments(8000), frontier=True, amount="amount", basis="linear"), payments(60_000, seed=1)
    chosen = fit.choose(max_fpr=0.05)
    frauds = new[new.label == "fraud"]
    caught = frauds.amount[chosen.predict(frauds) == "fraud"].sum() / frauds.amount.sum()
    (line,) = [point for point in fit.frontier().points if point.max_fpr == 0.05]
    assert chosen.assessment.amount_caught.low < caught < chosen.assessment.amount_caught.high
    assert line.amount_caught.low < caught < line.amount_caught.high


def test_a_model_of_normal_rows_and_a_certified_model_can_choose_another_cap(model):
    normal = loans(3000, prevalence=0).drop(columns="status")
    unusual = rf.fit(normal, normal_only=True).choose(max_fpr=0.02, confidence=0.99)
    assert np.mean(unusual.predict(NEW[~IS_BAD]) == "unusual") <= 0.02
    assert model.certify(loans(1500, seed=2), max_fpr=0.1).choose(max_fpr=0.05).certificate.rows < 1100


def test_a_limit_that_the_holdout_cannot_prove_is_refused_with_the_ways_forward(capped):
    message = refusal("choose --min-tpr 90%", capped)
    assert "--frontier" in message
    assert "--guarantee cross-validated" in message
    assert run("choose --min-tpr 90% --guarantee cross-validated --json", capped).json["certificate"]["rate"] == "tpr"


def test_a_budget_is_refused_if_the_fit_left_out_rows_without_a_label():
    table = loans(2000).assign(status=lambda t: t.status.where(t.age > 30))
    with pytest.raises(rf.InputError, match="without a label"):
        rf.fit(table, max_fpr=0.05, basis="linear").choose(max_flagged=0.2, guarantee="cross-validated")


def test_a_precision_is_refused_if_the_prevalence_wanders_and_the_fit_did_not_adjust_for_that():
    months = [
        loans(300, seed, prevalence=0.1 + 0.5 * (seed // 4 % 2)).assign(day=f"20{10 + seed}-01-15")
        for seed in range(16)
    ]
    fit = rf.fit(pd.concat(months), target="status", score="debt", max_fpr=0.1)
    with pytest.raises(rf.InputError, match="from period to period"):
        fit.choose(min_precision=0.6)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_older_model_is_sent_to_certify(version):
    oldest = min((Path(__file__).parents[1] / "model" / "saved" / f"v{version}").glob("*.json"))
    assert "rocfront certify" in refusal("choose", oldest)


def test_an_alarm_and_an_edited_model_are_refused(model):
    with pytest.raises(rf.InputError, match="counted in time"):
        rf.fit(sensors(20), max_alarms="4/day", time="taken", basis="linear").frontier()
    model.save("model.json")
    Path("model.json").write_text(Path("model.json").read_text().replace('"prevalence": 0.', '"prevalence": 0.1', 1))
    assert "edited" in refusal("choose model.json --max-fpr 5%")


def test_the_commands_give_what_python_gives():
    fitted = run("fit --frontier --basis linear --out model.json --report fit.html --json", write(loans(2000))).json
    menu, model = run("choose model.json --json").json, pickle.loads(pickle.dumps(rf.load("model.json")))
    assert menu["points"] == fitted["points"] == model.frontier().to_dict()["points"]
    assert {"max_fpr", "provable", "tpr", "fpr", "precision", "flagged"} <= menu["points"][0].keys()

    run("choose model.json --max-fpr 2% --out chosen.json --report chosen.html")
    assert rf.load("chosen.json").certificate == model.choose(max_fpr=0.02).certificate
    assert run("evaluate chosen.json --json", write(NEW[:3000], "new.csv")).json["passed"]


def test_the_menu_covers_the_true_tpr_at_a_cap_that_is_stricter_than_its_own_rows_can_show():
    covered = []
    for seed in range(25):
        fitted = rf.fit(markers(6000, seed), score="marker", frontier=True)
        line = fitted.frontier().points[0]
        at_0, at_1 = fitted.choose(max_fpr=line.max_fpr).decision_function({"marker": [0.0, 1.0]})
        covered.append(line.tpr.low <= stats.norm.sf(at_0 / (at_0 - at_1) - 1.5) <= line.tpr.high)
    assert sum(covered) >= 22


def test_a_frontier_on_too_few_positives_is_refused():
    table = markers(2000, 0).assign(label=lambda rows: rows.index < 2)
    with pytest.raises(rf.InputError, match="too few rows to measure a whole curve"):
        rf.fit(table.assign(marker=table.marker + 3 * table.label), columns=["marker"], frontier=True)


def test_a_refusal_offers_only_ways_that_can_work(model):
    model.save("m.json")
    message = refusal("choose m.json --max-fpr 0.01%")
    assert "--frontier" not in message
    assert "cross-validated" not in message
    assert "--guarantee none" in message


def test_a_prevalence_alone_is_no_objective(model):
    with pytest.raises(rf.InputError, match="no objective"):
        model.choose(prevalence=0.01)


def test_leaving_the_segments_is_said_and_a_grey_zone_shares_its_thresholds():
    table = markers(4000, 0).assign(site=lambda rows: np.where(rows.index % 2, "north", "south"))
    fitted = rf.fit(table, score="marker", frontier=True, per="site", own_thresholds=True)
    assert any("promises nothing for each level" in each for each in fitted.choose(f_beta=2).to_dict()["warnings"])
    assert "undecided" in fitted.choose(max_fpr=0.05, min_tpr=0.95).predict(table)


def test_one_of_several_scores_may_fall_with_the_risk():
    table = markers(4000, 0).assign(low=lambda rows: np.random.default_rng(1).normal(-1.5 * rows.label))
    fitted = rf.fit(table, target="label", score=["marker", "low"], monotone={"low": "down"}, max_fpr=0.05)
    flagged = fitted.predict(table)
    assert flagged[table.label].mean() > 0.6  # One marker alone catches 44%, and the best sum 68%.
