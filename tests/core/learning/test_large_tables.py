"""What a fit does differently when rows are plentiful: fewer folds, fewer members, and a larger holdout."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import rocfront as rf
from tests.helpers import write


def shifted(n, seed=0, prevalence=0.3):
    """Normal columns, of which the first is 1.5 higher for positives."""
    rng = np.random.default_rng(seed)
    label = rng.random(n) < prevalence
    return pd.DataFrame(rng.normal(size=(n, 3)) + np.outer(label, [1.5, 0, 0]), columns=list("abc")).assign(label=label)


def true_rates(model):
    """The exact fpr and tpr of a linear rule for ``shifted`` rows."""
    corners = pd.DataFrame(np.vstack([np.zeros(3), np.eye(3)]), columns=list("abc"))
    at_zero, *others = model.decision_function(corners)
    slopes = np.subtract(others, at_zero)
    return stats.norm.cdf((at_zero + np.array([0, 1.5 * slopes[0]])) / np.linalg.norm(slopes))


@pytest.mark.parametrize(
    ("rows", "prevalence", "options", "folds"),
    [
        (2000, 0.3, {"max_fpr": 0.1}, 5),
        (16_000, 0.3, {"max_fpr": 0.1}, 1),
        (16_000, 0.01, {"max_fpr": 0.1}, 5),
        (16_000, 0.3, {"max_fpr": 0.002, "guarantee": "none"}, 5),
        (16_000, 0.3, {"max_fpr": 0.1, "guarantee": "cross-validated"}, 5),
    ],
)
def test_folds_are_spared_only_if_the_first_validates_enough_rows(rows, prevalence, options, folds):
    assert rf.fit(shifted(rows, prevalence=prevalence), **options).selection.folds == folds


@pytest.mark.parametrize("interaction", [0.0, 1.0])
def test_trees_are_skipped_where_a_line_is_enough_and_not_where_it_only_seems_so(interaction):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 8))
    y = rng.random(8000) < special.expit(X.sum(axis=1) / 2 + interaction * np.sign(X[:, 0] * X[:, 1]))
    tried = {candidate.basis for candidate in rf.fit(X, y, max_fpr=0.05).selection.candidates}
    assert ("trees" in tried) == bool(interaction)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["frame", "file"])
def test_a_large_table_uses_nearly_all_its_allowance_and_fits_no_row_that_it_counts(source):
    table = shifted(500_000)
    model = rf.fit(table if source == "frame" else write(table, "rows.parquet"), max_fpr=0.05, basis="linear")
    counted, stated = model.certificate.rows, model.to_dict()["assessment"]["tpr"]
    fpr, tpr = true_rates(model)

    assert counted > 100_000 and counted + model.to_dict()["fitted_rows"] <= len(table)
    assert 0.96 * 0.05 < fpr < 0.05
    assert stated["low"] < tpr < stated["high"]


@pytest.mark.slow
def test_a_budget_is_counted_on_a_fair_sample_of_a_large_table():
    model = rf.fit(shifted(500_000, prevalence=0.1), max_flagged=0.08, basis="linear")
    assert 0.96 * 0.08 < true_rates(model) @ [0.9, 0.1] < 0.08


@pytest.mark.slow
def test_a_cap_holds_in_each_segment_of_a_large_table():
    def sited(n, seed):
        table = shifted(n, seed)
        is_south = np.random.default_rng(seed + 100).random(n) < 0.2
        return table.assign(a=table.a * np.where(is_south, 1.5, 1), site=np.where(is_south, "south", "north"))

    model, new = rf.fit(sited(400_000, 0), max_fpr=0.05, per="site", basis="linear"), sited(1_500_000, 1)
    negatives = new[~new.label]
    worst = pd.Series(model.decision_function(negatives) > 0).groupby(negatives.site.to_numpy()).mean().max()
    assert 0.045 < worst < 0.05


@pytest.mark.slow
def test_the_default_rule_is_the_same_on_one_thread_and_on_two(monkeypatch):
    table = shifted(9000)
    table["b"] += table.label * np.sign(table.c)
    scores = []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        model = rf.fit(table, max_fpr=0.05)
        scores.append(model.decision_function(table).tolist())
    assert scores[0] == scores[1] and model.selection.basis == "trees"
