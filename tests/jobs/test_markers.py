"""The clinic's tables: markers, cut-offs, odds ratios, the size of a study, and the best single column."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_breast_cancer

import rocfront as rf
from rocfront.core.learning.stacking.best_column import _rank_sum_z
from rocfront.core.splitting.rows import Sample
from tests.helpers import assert_exports_agree, fitted, notes_of, onnx_answers, refusal, run, write
from tests.r_values import GLM_INTERVALS, PROC

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


@pytest.fixture(scope="module")
def biopsies():
    """With gaps in one marker, ties in another, and one that runs the other way."""
    data = load_breast_cancer(as_frame=True)
    names = {"worst area": "area", "mean texture": "texture", "smoothness error": "smooth"}
    table = data.data[list(names)].rename(columns=names).assign(grade=(40 * data.data["mean symmetry"]).round())
    table.loc[::7, "texture"] = None
    return table.assign(y=1 - data.target)


def test_markers_give_procs_figures(biopsies):
    found = run("markers --json", write(biopsies)).json
    assert found["best"] == "area" and list(found["markers"]) == ["area", "texture", "grade", "smooth"]
    for name, (is_low, auc, partial, cut_off, z) in PROC.items():
        marker = found["markers"][name]
        assert marker["low_is_positive"] == is_low and marker["rows"] == biopsies[name].count()
        assert [marker["auc"][end] for end in ("low", "value", "high")] == pytest.approx(auc, abs=1e-9)
        assert (marker["partial_auc"], marker["youden"]["value"]) == pytest.approx((partial, cut_off), rel=1e-8)
        assert marker["youden"]["low"] <= marker["youden"]["value"] <= marker["youden"]["high"]
        assert z is None or stats.norm.ppf(marker["p_value"] / 2) == pytest.approx(z, rel=1e-8)


def test_youden_sets_the_same_cut_off_and_states_the_same_rates(biopsies):
    marker = rf.markers(biopsies).markers["texture"]
    model = fitted(biopsies, score="texture", youden=True)
    known = model.assessment
    assert model.threshold == pytest.approx(PROC["texture"][3]) and known.source == "optimism-corrected"
    assert known.tpr.value == pytest.approx(marker.tpr.value, abs=0.005)
    assert known.tpr.value < known.tp / (known.tp + known.fn)


@pytest.mark.slow
def test_the_rates_at_youdens_cut_off_are_nearly_unbiased_in_a_small_study():
    rng, y, errors = np.random.default_rng(0), np.repeat([0, 1], 30), []
    for _ in range(200):
        found = rf.markers({"x": rng.normal(1.2 * y)}, y).markers["x"]
        cut_off = found.youden.value
        errors.append([found.tpr.value - stats.norm.sf(cut_off, 1.2), found.tnr.value - stats.norm.cdf(cut_off)])
    assert np.abs(np.mean(errors, axis=0)).max() < 0.02


def test_copies_of_a_patient_do_not_narrow_a_markers_intervals(biopsies):
    thrice = pd.concat([biopsies.assign(patient=[f"P{i}" for i in biopsies.index])] * 3)
    once, repeated = (rf.markers(table, target="y").markers["grade"] for table in (biopsies, thrice))
    for name in ("auc", "tpr", "auc_difference"):
        widths = [getattr(each, name).high - getattr(each, name).low for each in (once, repeated)]
        assert widths[1] == pytest.approx(widths[0], rel=0.1)


def test_ordered_levels_codes_constants_and_the_plot(biopsies):
    stage = pd.cut(biopsies.area, [0, 600, 800, 5000], labels=["early", "middle", "late"])
    table = biopsies.assign(stage=stage, flat=1.0, smooth=biopsies.smooth.where(biopsies.index % 9 > 0, -9999))
    study = rf.markers(table, target="y")
    assert study.markers["stage"].flagged_levels == ["late"] and "flat" not in study.markers
    assert study.markers["smooth"].rows == np.count_nonzero(table.smooth > 0) and "-9999" in study.summary()
    run("markers --plot curves.svg", write(biopsies))
    assert "AUC 0.970" in Path("curves.svg").read_text(encoding="utf-8")
    assert "no numeric or ordered" in refusal("markers", write(table[["stage", "y"]]))


@pytest.mark.parametrize(("cut_off", "is_low"), [(7, False), (0, False), (-7, True), (0.1, False)])
def test_a_given_cut_off_flags_its_own_value_everywhere(biopsies, cut_off, is_low):
    values = (biopsies.grade - 7) * (-1 if is_low else 1) + cut_off
    table = pd.DataFrame({"x": values, "y": biopsies.y})
    model = fitted(table, score="x", cut_off=cut_off, low_is_positive=is_low)
    flagged = values <= cut_off if is_low else values >= cut_off

    assert (values == cut_off).any() and model.predict(table).tolist() == flagged.astype(int).tolist()
    assert model.assessment.tpr.value == pytest.approx(flagged[table.y == 1].mean())
    assert model.threshold == cut_off and f"at {'most' if is_low else 'least'} {cut_off}:" in model.summary()
    assert_exports_agree(model, table)
    assert onnx_answers(model.export("onnx"), table)["prediction"].astype(int).tolist() == flagged.tolist()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--cut-off 7", "--score"),
        ("--score area --cut-off 7 --max-fpr 5%", "two objectives"),
        ("--youden --minimax", "two"),
    ],
)
def test_objectives_that_cannot_go_together_are_refused(biopsies, flags, words):
    assert words in refusal(f"fit {flags}", write(biopsies))


def test_youden_with_a_fitted_score_ignores_the_prevalence():
    rng = np.random.default_rng(0)
    y = (rng.random(20_000) < 0.05).astype(int)
    model = fitted({"x": rng.normal(2 * y)}, y, youden=True, method="logistic")
    assert model.predict({"x": [0.9, 1.1]}).tolist() == [0, 1]


def test_odds_ratios_are_rs(biopsies):
    flags = "fit --method logistic --ignore texture"
    found = run(f"{flags} --json", write(biopsies)).json["odds_ratios"]
    for name, expected in GLM_INTERVALS.items():
        assert np.log([found[name][end] for end in ("value", "low", "high")]) == pytest.approx(expected, rel=1e-5)
    assert "2.93 (1.95 to 4.41)" in run(flags, "data.csv").out
    assert not run(f"{flags} --json --max-columns 2", "data.csv").json["odds_ratios"]


def test_odds_ratios_allow_for_repeated_patients(biopsies):
    table = biopsies[["grade", "y"]].assign(patient=[f"P{i}" for i in biopsies.index])
    once, repeated = (
        fitted(pd.concat([table] * times), target="y", method="logistic", group="patient").to_dict()["odds_ratios"]
        for times in (1, 4)
    )
    assert repeated["grade"] == pytest.approx(once["grade"], rel=0.005)


def test_a_study_is_the_smallest_whose_interval_is_narrow_enough():
    found = run("plan --min-sensitivity 90% --min-specificity 80% --width 10% --prevalence 20% --json").json
    for part in found["parts"]:
        right, wrong = np.outer([part["expected"], 1 - part["expected"]], [part["rows"] - 1, part["rows"]])
        high_odds = (right + 1) / wrong * stats.f.ppf(0.975, 2 * (right + 1), 2 * wrong)
        low_odds = right / (wrong + 1) * stats.f.ppf(0.025, 2 * right, 2 * (wrong + 1))
        widths = high_odds / (1 + high_odds) - low_odds / (1 + low_odds)
        assert widths[1] <= 0.1 < widths[0]
    assert found["rows_in_all"] == 5 * found["parts"][1]["rows"]
    assert "--min-sensitivity" in refusal("plan --max-flagged 5% --width 10%")
    assert "at least 0.01%" in refusal("plan --min-sensitivity 90% --width 0.001%")


@pytest.mark.parametrize("expected", [0.5, 0.9, 0.999])
def test_the_largest_study_has_the_size_that_the_normal_law_gives(expected):
    (part,) = run(f"plan --min-sensitivity {expected} --width 0.01% --json").json["parts"]
    assert part["rows"] == pytest.approx(expected * (1 - expected) * (2 * 1.959964 / 1e-4) ** 2, rel=0.02)


def small_study(shifts, seed=0, n=100):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < 0.4).astype(int)
    return pd.DataFrame(rng.normal(np.outer(y, shifts))).add_prefix("m"), y


def test_in_a_small_study_one_strong_marker_stands_alone_and_many_fair_ones_do_not():
    weights = fitted(*small_study([0.1] * 5 + [-1.8] + [0.1] * 5)).to_dict()["rule"]["weights"]
    assert weights["m5"] == pytest.approx(1)
    assert max(fitted(*small_study([0.8] * 11)).to_dict()["rule"]["weights"].values()) < 0.3


@pytest.mark.slow
def test_among_equal_markers_one_that_leads_by_luck_seldom_stands_alone():
    y = (np.arange(160) < 11).astype(int)
    leaders = []
    for seed in range(20):
        X = pd.DataFrame(np.random.default_rng(seed).normal(np.outer(y, [0.6] * 6))).add_prefix("m")
        leaders.append(max(fitted(X, y).to_dict()["rule"]["weights"].values()))
    assert np.count_nonzero(np.array(leaders) > 0.99) <= 1


def test_the_lead_is_measured_by_wilcoxons_statistic(biopsies):
    X, y = biopsies[["grade", "area"]].assign(flat=1.0).to_numpy(float), biopsies.y.to_numpy()
    expected = stats.mannwhitneyu(X[y == 1, :2], X[y == 0, :2], use_continuity=False, method="asymptotic").pvalue
    *z, flat = _rank_sum_z(Sample(X, y))
    assert 2 * stats.norm.sf(np.abs(z)) == pytest.approx(expected, rel=1e-9, abs=0) and flat == 0


def test_a_marker_with_no_cut_under_the_cap_does_not_stand_alone():
    X, y = small_study([2.5, 1.3, 0.1])
    X["m0"] = (X.m0 > 0.9).astype(int)
    assert fitted(X, y, max_fpr=0.05, guarantee="none").predict(X)[y == 1].mean() > 0.2


def test_a_roc_curve_draws_itself(biopsies):
    curve = rf.roc(biopsies.grade, biopsies.y)
    fpr, tpr = curve.plot().lines[0].get_data()
    assert isinstance(curve, rf.Roc) and np.trapezoid(tpr, fpr) == pytest.approx(PROC["grade"][1][1])


def test_a_reading_under_the_limit_of_detection_is_below_a_cut_off_there():
    table = pd.DataFrame({"troponin": ["<5"] * 20 + [str(value) for value in range(5, 45)], "y": [0] * 26 + [1] * 34})
    model, module = fitted(write(table), score="troponin", cut_off=5), {}
    exec(model.export("python"), module)
    assert model.assessment.fpr.value == pytest.approx(6 / 26)
    assert [module["predict"]({"troponin": cell}) for cell in ("<5", "5")] == ["0", "1"]
    assert model.evaluate("data.csv").source == "held-out"


def test_a_marker_with_gaps_is_stable_against_its_own_rows(biopsies):
    model = fitted(biopsies, score="texture", youden=True)
    assert model.evaluate(biopsies).psi.columns["texture"] == pytest.approx(0, abs=1e-9)
    negatives, positives = np.bincount(biopsies.dropna().y)
    assert f"rates are of {positives} positive and {negatives} negative" in model.report()


def test_odds_ratios_are_shown_in_readable_units_or_their_absence_is_explained(biopsies):
    table = biopsies.assign(area=1000 * biopsies.area, shape=np.where(biopsies.grade > 7, "odd", "round"))
    summary = fitted(table, target="y", method="logistic", columns=["area", "shape"]).summary()
    assert re.search(r"area, per 10+,000 ", summary)
    assert "shape = odd, against round" in summary
    assert "no odds ratios: --monotone" in " ".join(
        notes_of(fitted(biopsies, method="logistic", monotone={"area": "up"})).split()
    )
