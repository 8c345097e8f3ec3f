"""The order of independent rows changes neither the guarantee nor, by much, the rule."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rocfront as rf
from benchmarks.populations import draw

OPTIONS = {"target": "label", "max_fpr": 0.1, "basis": "linear"}


def auc(model, table):
    return roc_auc_score(table.label, model.decision_function(table))


def reordered(table, rng):
    """Sorted by one or two random columns, each rising or falling; as a whole, or in several stretches."""
    keys = list(rng.choice(table.columns, rng.integers(1, 3), replace=False))
    rising = list(rng.random(len(keys)) < 0.5)
    count = rng.choice([1, 3, 6])
    return pd.concat([table.iloc[i::count].sort_values(keys, ascending=rising) for i in range(count)])


@pytest.mark.parametrize("kind", ["sorted stores", "sorted rows", "counts", "many levels", "mostly zeros"])
@pytest.mark.parametrize("seed", range(4))
def test_reordering_leaves_the_guarantee_and_about_the_same_rule(kind, seed):
    table, fresh = draw(kind, 3000, seed).sample(frac=1, random_state=seed), draw(kind, 4000, 99)
    options = OPTIONS | ({"categorical": ["store"]} if "store" in table else {})
    rng = np.random.default_rng([seed, len(kind)])
    shuffled, ordered = (rf.fit(rows, **options) for rows in (table, reordered(table, rng)))
    assert ordered.certificate.guaranteed
    # The two hold out different rows, so they differ as two seeds do: by up to 13% of decisions, on the counts.
    assert np.mean(ordered.predict(fresh) == shuffled.predict(fresh)) > 0.85
    assert auc(ordered, fresh) == pytest.approx(auc(shuffled, fresh), abs=0.02)


@pytest.mark.parametrize("as_numbers", [False, True])
@pytest.mark.parametrize("use", [{"categorical": ["store"]}, {"ignore": ["store"]}, {"score": "a", "basis": None}])
@pytest.mark.parametrize("by", [["store"], ["label", "store"], ["store", "b"]])
def test_a_table_sorted_by_many_stores_keeps_its_guarantee(as_numbers, use, by):
    table = draw("sorted stores", 3000, 0).sort_values(by)
    if as_numbers:
        table["store"] = np.random.default_rng(0).permutation(150)[pd.factorize(table.store)[0]]
    model = rf.fit(table, **OPTIONS | use, group="none")
    assert model.certificate.guaranteed
    assert model.predict(table[table.label == 0]).mean() < 0.11
