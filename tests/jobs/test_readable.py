"""Few columns, directions, logarithms, scorecards and reasons."""

import io

import numpy as np
import pandas as pd
import pytest

import rocfront as rf
from benchmarks.populations import draw
from tests.helpers import assert_exports_agree, fitted, loans, refusal, warnings_of, write


def test_only_the_chosen_columns_are_needed():
    model = rf.fit(loans(1500), max_fpr=0.05, max_columns=2)
    assert model.columns == ["income", "debt"] and model.to_dict()["times_chosen"]["debt"] == 5
    assert len(model.predict(loans(10)[model.columns])) == 10
    assert rf.fit(loans(500), columns=["job", "debt"]).columns == ["debt", "job"]


@pytest.mark.parametrize("basis", ["linear", "auto"])
@pytest.mark.slow
def test_on_noise_the_search_for_columns_states_chance(basis):
    areas = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        model = fitted(rng.normal(size=(150, 150)), np.arange(150) % 2, max_columns=3, basis=basis)
        areas.append(model.assessment.auc.value)
    assert np.mean(areas) == pytest.approx(0.5, abs=0.08)


def test_an_estimator_takes_few_columns_and_directions():
    table = draw("clean", 800, 0)
    X = table.drop(columns="label")
    assert np.flatnonzero(rf.AutoClassifier(max_columns=2).fit(X, table.label).coef_).tolist() == [0, 1]
    assert rf.AutoClassifier(monotone={"d": "up", 0: "up"}).fit(X, table.label).coef_[0, 3] == 0


def contrary(n=700):
    """On its own a raises the risk; beside b it lowers it."""
    rng = np.random.default_rng(0)
    a = rng.normal(size=n)
    b = a + rng.normal(size=n)
    return pd.DataFrame({"a": a, "b": b, "y": rng.random(n) < 1 / (1 + np.exp(1.5 * a - 2 * b))})


@pytest.mark.parametrize("basis", ["linear", "spline", "scorecard", "trees", "auto"])
def test_a_direction_holds_for_every_row_and_its_cost_is_said(basis):
    model = fitted(contrary(), basis=basis, monotone={"a": "up"})
    a, b = np.meshgrid(np.linspace(-5, 5, 101), np.linspace(-4, 4, 17))
    scores = model.decision_function({"a": a.ravel(), "b": b.ravel()}).reshape(a.shape)
    assert np.diff(scores, axis=1).min() >= -1e-12 and np.ptp(scores) > 0
    assert "disagree with the direction of 'a'" in warnings_of(model)
    assert not rf.fit(contrary(), basis="spline", monotone={"b": "up"}).to_dict()["warnings"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--monotone job=up", "'job' holds categorical cells"),
        ("--monotone dept=up", "Did you mean 'debt'"),
        ("--monotone debt=sideways", "COLUMN=up"),
        ("--monotone debt=up --basis kernel", "kernel cannot"),
        ("--monotone debt=up --method lda", "lda cannot"),
        ("--columns dept", "Did you mean 'debt'"),
        ("--log job", "'job'"),
        ("--max-columns 0", "1 or more"),
    ],
)
def test_what_cannot_be_kept_is_refused_by_name(flags, said):
    assert said in refusal(f"fit {flags}", write(loans(200)))


def test_too_few_columns_are_said_to_be_costly():
    with pytest.warns(rf.RocfrontWarning, match="So few columns cost much"):
        rf.fit(draw("wide", 1000, 0), max_columns=2)
    assert not rf.fit(draw("clean", 1000, 0), max_columns=3).to_dict()["warnings"]


def test_a_skewed_column_is_named_and_its_logarithm_does_better():
    table, fresh = (draw("skewed sums", 1500, seed) for seed in (0, 1))
    table.loc[0, "paid"] = 0
    plain, logged = fitted(table, basis="linear"), rf.fit(table, log=["paid", "owed"], basis="linear")
    assert "--log paid" in plain.to_dict()["hints"][0] and not logged.to_dict()["hints"]
    assert logged.assessment.auc.value > plain.assessment.auc.value + 0.005
    assert "even if it is 0" in " ".join(logged.summary().split())
    assert_exports_agree(logged, fresh[:30].assign(paid=[0, -1, None, *fresh.paid[3:30]]).astype(float))


def points_by_hand(card, row):
    total = 0
    for column, lines in card.groupby("column"):
        cell = row[column]
        if pd.isna(cell):
            chosen = lines[lines.band.str.contains("missing")]
        elif isinstance(cell, str):
            chosen = lines[[cell in band.split("; ") for band in lines.band]]
        else:
            numeric = lines[lines.band != "missing"]
            chosen = numeric[~(cell <= numeric.above) & ~(cell > numeric.up_to)]
        total += chosen.points.item()
    return total


@pytest.mark.slow
def test_a_scorecard_can_be_worked_by_hand_and_is_what_was_certified():
    table, fresh = loans(3000), loans(300, seed=1)
    model = rf.fit(table, max_fpr=0.05, basis="scorecard")
    card = pd.read_csv(io.StringIO(model.export("scorecard")))
    totals = np.array([points_by_hand(card, row) for row in fresh.to_dict("records")])
    assert card.points.dtype.kind == "i" and card.points.min() == 0 and len(card) < 45
    assert totals - card.flag_above[0] == pytest.approx(model.decision_function(fresh))
    assert model.assessment.auc.value > rf.fit(table, max_fpr=0.05, basis="linear").assessment.auc.value - 0.01
    assert_exports_agree(model, fresh)
    assert "Each column&#39;s shape" in model.report()


def test_a_cards_words_stay_text_in_a_spreadsheet():
    model = rf.fit(loans(600).rename(columns={"debt": "=cmd"}), basis="scorecard")
    assert "\n'=cmd," in model.export("scorecard") and "\n=cmd" not in model.export("scorecard")


def test_reasons_are_adverse_and_in_the_tables_own_words():
    model, fresh = rf.fit(loans(1500), max_fpr=0.05), loans(200, seed=1)
    reasons, explained = pd.DataFrame(model.reasons(fresh, 5)), pd.DataFrame(model.explain(fresh, 5))
    for i, row in enumerate(fresh.to_dict("records")):
        effects = {explained[f"reason_{n}"][i]: explained[f"effect_{n}"][i] for n in range(1, 6)}
        adverse = sorted((name for name in effects if effects[name] > 0), key=effects.get, reverse=True)
        expected = [
            f"{name} is {'missing' if pd.isna(row[name]) else str(row[name]).removesuffix('.0')}" for name in adverse
        ]
        assert reasons.iloc[i, 2:].dropna().tolist() == expected


@pytest.mark.slow
@pytest.mark.parametrize("basis", ["linear", "spline", "auto"])
def test_a_direction_is_kept_in_a_column_that_only_some_folds_choose(basis):
    table = loans(300)[["income", "age", "status"]].assign(**{f"n{i}": loans(300, i + 1).age for i in range(3)})
    for column in ("age", "n0", "n1", "n2"):
        assert len(fitted(table, target="status", basis=basis, max_columns=2, monotone={column: "up"}).columns) == 2
