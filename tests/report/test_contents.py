"""What reports and summaries say of a rule: its counts, its columns and its comparisons."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import special

import rocfront as rf
from rocfront.core.measuring.intervals import Estimate
from rocfront.jobs.compare import _in_keeping
from rocfront.model.lookups import lookups_of
from rocfront.model.shapes import shapes_of
from rocfront.report.plain import spelt_out
from tests.helpers import fitted, loans, sensors

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


def trips(n=6000, seed=0):
    """The risk is highest at 20 o'clock, and for the rare fleet "k". Two columns have many levels."""
    rng = np.random.default_rng(seed)
    fleet = rng.choice(list("abcdefghijk"), n, p=[0.098] * 10 + [0.02])
    leaves = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 60 * 24, n), "h")
    origin, dest, effects = rng.integers(0, 120, n), rng.integers(0, 120, n), rng.normal(size=(2, 120))
    log_odds = 3 * (fleet == "k") + 3 * (leaves.hour == 20) + effects[0, origin] + effects[1, dest] - 1.5
    columns = {
        "fleet": fleet,
        "leaves": leaves,
        "origin": [f"O{each}" for each in origin],
        "dest": [f"D{each}" for each in dest],
    }
    return pd.DataFrame(columns | {"late": rng.random(n) < special.expit(log_odds)})


@pytest.mark.parametrize("basis", ["linear", "trees"])
def test_the_riskiest_level_is_named_however_rare_and_a_date_has_a_direction(basis):
    page = fitted(trips(), basis=basis, columns=["fleet", "leaves"]).report()
    assert "highest for k," in page
    assert "highest for hour 20," in page
    assert "<figcaption>hour of leaves" in page


def test_the_lookup_tables_give_the_features_that_a_formula_names():
    table = trips()
    model = fitted(table, basis="linear", columns=["origin", "dest"], categorical=["origin", "dest"])
    assert "The lookup table of dest" in model.report()

    coefficients, row = model.to_dict()["rule"]["coef"], table.iloc[0]
    total = model.to_dict()["rule"]["intercept"]
    for lookup in lookups_of(model._saved.encoding):
        key = " with ".join(row[name] for name in lookup.key.split(" with "))
        values = lookup.values.get(key) or lookup.values["(any other pair)"]
        total += sum(
            coefficients[name.removeprefix("part of ")] * value
            for name, value in zip(lookup.features, values, strict=True)
        )
    assert total == pytest.approx(model.decision_function(table[:1])[0])


def test_a_shape_stays_within_a_columns_sign_and_a_flag_is_drawn_as_two_bars():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"tenure": np.append(0, rng.integers(1, 72, 1999)), "senior": rng.integers(0, 2, 2000)})
    table["left"] = rng.random(2000) < special.expit(table.senior - table.tenure / 20)
    shapes = {shape.name: shape for shape in shapes_of(fitted(table, basis="spline")._saved, 2)}
    assert shapes["tenure"].edges[0] == 0
    assert shapes["senior"].labels == ["0", "1"]


def test_the_counts_are_at_the_tables_prevalence_though_negatives_were_held_out():
    table = loans(4000)
    outcome = fitted(table, max_fpr=0.1).to_dict()["outcome"]
    assert outcome["tp"] + outcome["fn"] == round(outcome["rows"] * np.mean(table.status == "bad"))
    assert outcome["rows"] == sum(outcome[name] for name in ("tp", "fp", "tn", "fn", "undecided"))


def test_money_is_a_sum():
    model, later = fitted(loans(2000, gaps=False), max_fpr=0.1, amount="income"), loans(1000, seed=1, gaps=False)
    is_bad, is_flagged = later.status == "bad", model.predict(later) == "bad"
    caught, missed = later.income[is_bad & is_flagged].sum(), later.income[is_bad & ~is_flagged].sum()
    assert f"{caught:,.0f} was caught and {missed:,.0f} missed" in model.evaluate(later).report()


def test_an_alarms_page_counts_alarms_for_one_machine_and_charts_them():
    model = fitted(sensors(machines=2), max_alarms="2/day", time="taken", group="machine", basis="linear")
    rates, page = model.alarm_rates, model.report()
    assert f"{rates.false_alarms} false alarms: {rates.false_alarms_per_day.value:.2f} a day for one machine" in page
    assert sum(rates.history.false_alarms) == rates.false_alarms
    assert sum(rates.history.caught) + sum(rates.history.missed) == rates.incidents
    assert f"Incidents missed: {sum(rates.history.missed)}" in page


def test_an_estimate_beyond_the_limit_is_explained():
    models = [fitted(loans(800, seed=seed), max_fpr=0.1, guarantee="average", basis="linear") for seed in range(10)]
    is_over = [model.assessment.fpr.value > 0.1 for model in models]
    assert any(is_over) and not all(is_over)
    assert ["wrong side of the limit" in " ".join(model.summary().split()) for model in models] == is_over


def test_a_method_is_not_clearly_behind_if_a_worse_one_is_not():
    behind = [Estimate(0, 0, 0), Estimate(0.02, 0.01, 0.03), Estimate(0.03, -0.01, 0.07), Estimate(0.2, 0.1, 0.3)]
    assert [each.low <= 0 for each in _in_keeping(behind)] == [True, True, True, False]


def test_a_leak_is_warned_of_before_a_comparisons_charts():
    table = loans(400).assign(recovered=lambda rows: (rows.status == "bad") + np.linspace(0, 0.1, 400))
    page = rf.compare(table, target="status", methods=["lda"], splits=2).report()
    assert re.search("gives the label away|<svg", page)[0] == "gives the label away"


@pytest.mark.parametrize(
    ("terse", "plain"),
    [
        (
            "The limit fpr <= 5% is broken: fpr is 9.0% (9 of 100 rows count against it, p = 0.004).",
            "The limit on the false alarm rate of at most 5% is broken: the false alarm rate is 9.0% "
            "(9 of 100 rows count against it).",
        ),
        (
            "The column 'psi' has failed: its AUC is 0.5.",
            "The column 'psi' has failed: its area under the curve is 0.5.",
        ),
    ],
)
def test_abbreviations_are_spelt_out_but_not_the_users_own_names(terse, plain):
    assert spelt_out(terse) == plain


def test_the_command_of_a_model_that_has_no_file_names_none():
    page = fitted(loans(1500), max_fpr=0.1, basis="linear").report()
    assert "rocfront choose MODEL " in page
    assert "model.json" not in page
