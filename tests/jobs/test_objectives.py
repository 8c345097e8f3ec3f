"""Each objective through the commands: fit, predict, evaluate, certify, plan, the report and the exports."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rocfront as rf
from tests.helpers import assert_exports_agree, fitted, gaussian_rows, loans, notes_of, refusal, run, write


def sited(n, seed=0):
    table = loans(n, seed)
    site = np.random.default_rng(seed + 50).choice(["north", "Süd", "it's west"], n)
    return table.assign(debt=table.debt + 0.1 * (site == "north"), site=site)[[*table.columns[:-1], "site", "status"]]


def share(mask, among):
    return mask[among].mean()


SENTENCES = {
    "--min-precision 85%": lambda bad, said, t: share(bad, said == "bad") - 0.85,
    "--min-ppv 0.5 --prevalence 5%": lambda bad, said, t: share(said == "bad", bad) - 19 * share(said == "bad", ~bad),
    "--min-npv 95%": lambda bad, said, t: share(~bad, said == "good") - 0.95,
    "--max-flagged 10%": lambda bad, said, t: 0.1 - np.mean(said == "bad"),
    "--max-fpr 3% --min-tpr 97%": lambda bad, said, t: (
        0.03 - max(share(said == "bad", ~bad), share(said == "good", bad))
    ),
    "--max-fpr 5% --per site": lambda bad, said, t: 0.05 - (said == "bad")[~bad].groupby(t.site).mean().max(),
    "--max-fpr 5% --min-tpr 95% --per site": lambda bad, said, t: (
        0.05 - ((said == "bad") & ~bad | (said == "good") & bad).groupby([t.site, bad]).mean().max()
    ),
    "--min-tpr 80% --per site --own-thresholds --basis linear": lambda bad, said, t: (
        (said == "bad")[bad].groupby(t.site).mean().min() - 0.8
    ),
    "--max-fpr 5% --score debt": lambda bad, said, t: 0.05 - share(said == "bad", ~bad & t.debt.notna()),
    "--min-tpr 80% --score income --low-is-positive": lambda bad, said, t: share(said == "bad", bad) - 0.8,
}


@pytest.mark.parametrize("flags", SENTENCES)
@pytest.mark.slow
def test_an_objective_holds_on_new_rows_without_waste_in_every_output(flags):
    run(f"fit {flags} --out m.json", write(sited(4000, seed=2), "train.csv"))
    model, fresh = rf.load("m.json"), sited(20_000, seed=1)
    said = run("predict m.json", write(fresh)).table.prediction
    assert 0 <= SENTENCES[flags](fresh.status == "bad", said, fresh) < 0.3
    assert_exports_agree(model, fresh[:150])

    assert run("evaluate m.json data.csv --json").json["limits"]
    run(
        "evaluate m.json",
        write(fresh.assign(status=fresh.status.to_numpy()[::-1], debt=fresh.debt + 1), "bad.csv"),
        status=1,
    )
    again = run("certify m.json data.csv --out again.json --json").json
    assert again["certificate"]["guarantee"] == "exact" and again["objective"] == model.to_dict()["objective"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    ["--min-precision 85%", "--max-fpr 3% --min-tpr 97%", "--min-tpr 80% --per site --own-thresholds --score debt"],
)
def test_a_report_and_a_summary_say_the_objective(flags):
    printed = run(f"fit {flags} --out m.json", write(sited(2000))).out
    headline = rf.load("m.json").to_dict()["promise"]
    assert " ".join(printed.split("\n\n")[1].split()) == headline and len(printed.splitlines()) <= 30
    assert headline.replace('"', "&#34;").replace("'", "&#39;") in rf.load("m.json").report()


def test_a_grey_zone_has_a_third_answer_and_no_estimator():
    model = rf.fit(loans(3000), max_fpr=0.02, min_tpr=0.98)
    fresh = loans(3000, seed=1)
    undecided = model.predict(fresh) == "undecided"
    assert undecided.mean() == pytest.approx(model.assessment.undecided.share, abs=0.05)
    assert model.evaluate(fresh).undecided == undecided.sum() > 0
    for estimator in (
        rf.LogisticClassifier(model.objective),
        rf.CertifiedClassifier(rf.AutoClassifier(), model.objective),
    ):
        with pytest.raises(rf.InputError, match="grey zone"):
            estimator.fit(*gaussian_rows())


def test_an_unseen_segment_gets_the_strictest_threshold_and_a_warning():
    model = rf.fit(sited(3000), max_fpr=0.1, per="site", own_thresholds=True, basis="linear")
    row = sited(1, seed=1)
    known = [model.decision_function(row.assign(site=site))[0] for site in model.threshold]
    with pytest.warns(rf.RocfrontWarning, match="outside the promise"):
        assert model.decision_function(row.assign(site="east"))[0] == min(known)
    assert (
        "site" in model.columns and "site" not in rf.fit(sited(3000), max_fpr=0.1, per="site", basis="linear").columns
    )


def test_a_markers_cut_off_is_in_its_own_units_and_a_gap_is_never_filled():
    table = loans(2000)
    model = fitted(table, score="debt", max_fpr=0.05)
    assert f"debt is above {model.threshold:g}" in model.summary() and "had no 'debt'" in notes_of(model)
    assert model.certificate.rows == ((table.status == "good") & table.debt.notna()).sum()
    with pytest.warns(rf.RocfrontWarning, match="no score"):
        scores, labels = model.decision_function(table), model.predict(table)
    assert scores == pytest.approx((table.debt - model.threshold).to_numpy(), nan_ok=True)
    assert ((labels == "undecided") == table.debt.isna()).all()


def test_an_average_guarantee_takes_few_rows_and_claims_no_confidence():
    table = loans(60)
    assert "59 held-out negatives" in refusal("fit --max-fpr 5%", write(table))
    found = run("fit data.csv --max-fpr 5% --guarantee average --json").json
    assert found["certificate"]["rows"] == 19 and "on average" in found["promise"]
    assert "confidence" not in found["promise"] and "guaranteed" not in found["promise"]


def drifting(n=2400, seed=0):
    """Slow columns that tell the time, and so the runs of labels, but nothing of the future."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < np.repeat(rng.beta(0.5, 0.8, n // 100), 100)
    walks = {f"w{i}": np.cumsum(rng.normal(size=n)) for i in range(20)}
    return pd.DataFrame({"day": pd.date_range("2015-01-01", periods=n), "x": rng.normal(size=n) + y, **walks, "y": y})


def test_forward_folds_state_the_futures_auc_where_random_ones_flatter():
    table = drifting()
    past, future = table[:1600], table[1600:]
    stated, true = {}, {}
    for time in ("day", None):
        model = fitted(past, time=time, max_fpr=0.1, basis="linear", independent=True)
        stated[time], true[time] = model.assessment.auc.value, roc_auc_score(future.y, model.decision_function(future))
    assert stated[None] - true[None] > 0.15 > abs(stated["day"] - true["day"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "style", ["%d/%m/%Y", "%m/%d/%y", "%d%b%Y", "%B %d, %Y", "%d.%m.%Y %H:%M", "%Y%m%d", "%Y-%m-%dT%H:%M:%S+02:00"]
)
def test_dates_as_people_write_them_give_the_same_rule_in_any_row_order(style):
    table = drifting(600)[["day", "x", "w0", "y"]]
    expected = fitted(table, time="day", max_fpr=0.2, method="lda").to_dict()
    written = table.assign(day=table.day.dt.strftime(style)).sample(frac=1, random_state=0)
    found = run("fit --time day --max-fpr 20% --method lda --json", write(written)).json
    assert found["rule"]["coef"] == pytest.approx(expected["rule"]["coef"]) and len(found["by"]["day"]) == 6
    assert "estimated" in found["promise"] and "future is like the rows that set its threshold" in found["promise"]
    overruled = run("fit data.csv --time day --max-fpr 20% --method lda --independent --json").json
    assert "future is like the latest rows" in overruled["promise"]


@pytest.mark.usefixtures("small_batches")
def test_on_a_large_table_the_latest_rows_are_left_out_of_every_pass():
    table = drifting(4000)[["day", "x", "y"]]
    model = fitted(write(table), time="day", max_fpr=0.2, method="logistic")
    rows = model.to_dict()["fitted_rows"]
    earlier = rf.LogisticClassifier().fit(table[["x"]][:rows], table.y[:rows])
    assert rows < 3500 and model.to_dict()["rule"]["coef"]["x"] == pytest.approx(earlier.coef_[0, 0])


@pytest.mark.usefixtures("small_batches")
def test_a_budget_is_certified_on_rows_drawn_without_regard_to_class():
    model = fitted(write(loans(12_000, prevalence=0.04)), max_flagged=0.1, method="lda")
    assert 0.05 < np.mean(model.predict(loans(20_000, seed=1, prevalence=0.04)) == "bad") <= 0.1


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--min-precision 90% --per site", "a cap, a floor or a budget"),
        ("--max-fpr 5% --min-tpr 90% --per site --own-thresholds", "one pair of thresholds"),
        ("--min-npv 90% --guarantee average", "ratio"),
        ("--max-fpr 5% --own-thresholds", "--per"),
        ("--max-fpr 5% --low-is-positive", "--score"),
        ("--max-fpr 5% --score debt --basis spline", "fits nothing"),
        ("--max-fpr 5% --score job", "a number in 'job'"),
        ("--min-tpr 90% --prevalence 3%", "does not take it"),
        ("--max-fpr 1% --per site", "299 held-out negatives in site"),
        ("--min-precision 99.9%", "Even with none wrong it takes 2,995"),
        ("--min-precision 90% --columns age --columns job", "could be proved"),
        ("--max-fpr 5% --time job", "no date or number"),
    ],
)
def test_an_objective_that_cannot_work_is_refused_with_its_reason(flags, said):
    assert said in refusal(f"fit {flags}", write(sited(900)))


def test_dates_whose_order_depends_on_a_guess_are_refused():
    table = loans(144).assign(day=[f"{1 + i % 12}/{1 + i // 12}/2020" for i in range(144)])
    assert "--time-format" in refusal("fit --target status --time day", write(table))
    assert not Path("m.json").exists()


@pytest.mark.parametrize(
    ("flags", "rows"),
    [
        ("--min-precision 90%", 29),
        ("--max-flagged 10%", 29),
        ("--max-fpr 5% --min-tpr 95%", 72),
        ("--max-fpr 5% --segments 4 --own-thresholds", 86),
        ("--max-fpr 5% --guarantee average", 19),
    ],
)
def test_a_plan_counts_the_rows_for_each_objective(flags, rows):
    assert (
        run(f"plan --json {flags}").json["parts"][0]["rows"] == rows and f"at least {rows} " in run(f"plan {flags}").out
    )


@pytest.mark.parametrize("objective", [rf.MinPrecision(0.8), rf.MinNPV(0.9), rf.MaxFlagged(0.2)], ids=repr)
@pytest.mark.parametrize(
    "kind",
    [
        rf.ParetoClassifier,
        rf.SmoothedParetoClassifier,
        rf.LinearDiscriminant,
        rf.QuadraticDiscriminant,
        rf.LogisticClassifier,
        rf.AutoClassifier,
    ],
)
def test_the_estimators_meet_the_new_objectives(kind, objective):
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.4
    X = rng.normal(size=(3000, 2)) + y[:, None]
    flagged = kind(objective, threshold="model").fit(X, y).predict(X)
    found = {rf.MinPrecision: y[flagged].mean(), rf.MinNPV: 1 - y[~flagged].mean(), rf.MaxFlagged: flagged.mean()}
    assert found[type(objective)] == pytest.approx(objective.rate, abs=0.025)


def test_a_marker_in_time_is_certified_on_its_latest_rows():
    rng, day = np.random.default_rng(0), np.arange(3000)
    y = rng.random(3000) < 0.3
    table = pd.DataFrame({"day": day, "marker": rng.normal(size=3000) + 2 * y + 1.5 * (day >= 2000), "y": y})
    model = rf.fit(table, score="marker", time="day", max_fpr=0.05)
    assert model.predict(table)[~y & (day >= 2000)].mean() < 0.05 and len(model.to_dict()["by"]["day"]) == 6


def test_a_markers_gaps_are_in_the_headline_and_are_no_drift():
    first, second = (loans(1000, seed).assign(debt=lambda t: t.debt.where(t.age < 50)) for seed in (0, 1))
    found = run("fit --score debt --min-tpr 80% --out m.json --json", write(first)).json
    assert f"{first.debt.isna().mean():.0%} have no debt" in found["promise"]
    run("evaluate m.json", write(second))
    run("evaluate m.json", write(second.assign(debt=second.debt.where(second.age < 25))), status=1)


def test_a_precision_is_certified_again_at_another_prevalence():
    model = rf.fit(loans(3000), min_precision=0.7, basis="linear").certify(loans(3000, seed=1), prevalence=0.1)
    assert model.objective == rf.MinPrecision(0.7, 0.1)


def test_dates_that_would_pass_for_numbers_in_another_order_are_refused():
    table = loans(200).assign(day=pd.date_range("2020-10-01", periods=200).strftime("%d%m%Y"))
    assert "year last" in refusal("fit --target status --time day", write(table))
