"""Changes in a column that are drift, and those that are not."""

import numpy as np

import rocfront as rf
from benchmarks.populations import draw
from tests.helpers import fitted


def test_drift_counts_groups():
    def ward(seed):
        table = draw("clean", 40, seed).assign(ward=np.arange(40) + 100 * seed)
        return table.loc[table.index.repeat(50)].assign(c=np.random.default_rng(seed).normal(size=2000))

    model = fitted(ward(0), target="label", group="ward", method="lda")
    assert all(model.evaluate(ward(seed)).passed for seed in range(1, 6))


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
