"""Scores that wander between periods cost the guarantee, and dates that mean nothing do not."""

import numpy as np
import pytest

import rocfront as rf
from benchmarks.populations import draw
from rocfront.infer.periods import wanders

QUICK = {"target": "label", "max_fpr": 0.1, "basis": "linear"}
DAY = 86_400


def dates(days):
    return (np.datetime64("2020-01-01") + days).astype(str)


@pytest.mark.parametrize(
    "options", [{}, {"time": "day"}, {"ignore": ["day"]}, {"score": "a", "basis": None}], ids=lambda each: str([*each])
)
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_wandering_level_is_not_called_guaranteed(options, shuffled):
    table = draw("slow drift", 6000, 0)
    table = table.sample(frac=1, random_state=0) if shuffled else table
    assert rf.fit(table, **QUICK | options).certificate.guarantee == "estimated"


def test_certify_finds_dates_that_the_model_does_not_read():
    model = rf.fit(draw("clean", 1000, 0), **QUICK)
    assert (
        model.certify(draw("slow drift", 6000, 0).sample(frac=1, random_state=0)).certificate.guarantee == "estimated"
    )


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_weekday_effect_keeps_the_guarantee(is_sorted):
    days = np.random.default_rng(0).integers(120, size=3000)
    table = draw("clean", 3000, 0).assign(day=dates(days))
    table["a"] += 1.5 * (days % 7 < 2)
    assert rf.fit(table.sort_values("day") if is_sorted else table, **QUICK).certificate.guaranteed


def test_a_wandering_prevalence_matters_only_to_a_limit_that_rests_on_it():
    table = draw("clean", 4000, 0)
    table["day"] = dates(np.random.default_rng(0).integers(300, size=4000) + 60 * table.label.to_numpy())
    assert rf.fit(table, **QUICK).certificate.guaranteed
    assert not rf.fit(table, **QUICK | {"max_fpr": None, "max_flagged": 0.3}).certificate.guaranteed


@pytest.mark.parametrize(("size", "days"), [(1, 0), (10, 0), (10, 90), (50, 365)])
def test_chance_and_known_clusters_seldom_seem_to_wander(size, days):
    rng, cluster = np.random.default_rng(0), np.arange(2000) // size
    alarms = 0
    for _ in range(100):
        values = rng.normal(size=2000)[cluster] + rng.normal(size=2000)
        times = DAY * (rng.integers(365, size=2000)[cluster] + rng.integers(days + 1, size=2000))
        alarms += wanders(values, times.astype(float), cluster.astype(np.uint64))
    assert alarms <= 3  # Four tests at 0.002 each expect 0.8.
