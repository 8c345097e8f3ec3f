"""Rates and limits as values, against scikit-learn's metrics and plain arithmetic."""

import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score

from rocfront.core.deciding.limit import Limit
from rocfront.core.measuring.cases import Cases
from rocfront.core.measuring.rate import RATES, Rate, Subset

SHARES_OF_ROWS = {name: rate for name, rate in RATES.items() if rate.measure == "rows"}
PEERS = {
    "tpr": lambda y, flag, w: recall_score(y, flag, sample_weight=w),
    "fnr": lambda y, flag, w: 1 - recall_score(y, flag, sample_weight=w),
    "tnr": lambda y, flag, w: recall_score(1 - y, 1 - flag, sample_weight=w),
    "fpr": lambda y, flag, w: 1 - recall_score(1 - y, 1 - flag, sample_weight=w),
    "precision": lambda y, flag, w: precision_score(y, flag, sample_weight=w),
    "npv": lambda y, flag, w: precision_score(1 - y, 1 - flag, sample_weight=w),
    "flagged": lambda y, flag, w: np.average(flag, weights=w),
}


@pytest.mark.parametrize("name", SHARES_OF_ROWS)
def test_a_rate_and_its_limit_agree_with_scikit_learn_on_rows_and_on_a_curve(name):
    rng = np.random.default_rng(0)
    y = (rng.random(500) < 0.3).astype(int)
    flag, weights = (rng.random(500) < 0.2 + 0.5 * y).astype(int), rng.integers(1, 4, 500).astype(float)
    rate, value = RATES[name], PEERS[name](y, flag, weights)
    counts = Cases(y, weights=weights).counts(flag)[0]
    assert rate.of(counts) == pytest.approx(value)

    point = PEERS["fpr"](y, flag, weights), PEERS["fnr"](y, flag, weights), np.average(y, weights=weights)
    assert rate.from_error(rate.error_share(*point)) == pytest.approx(value)
    for bound in (value - 1e-6, value + 1e-6):
        expected = (bound > value) == rate.lower_is_better
        assert Limit(rate, bound).is_met(counts) == Limit(rate, bound).holds(*point) == expected


def test_undecided_and_unlabelled_rows_count_just_where_they_should():
    counts = Cases(np.array([0, 0, 1, 1, 1, 1, 2, 2])).counts(np.array([0, 2, 0, 1, 2, 2, 1, 1]))[0]
    found = {name: rate.of(counts) for name, rate in SHARES_OF_ROWS.items()}
    assert found == {"fpr": 0, "tnr": 1 / 2, "tpr": 1 / 4, "fnr": 1 / 4, "flagged": 3 / 8, "precision": 1, "npv": 1 / 2}


def test_a_rate_that_no_threshold_moves_one_way_cannot_be_limited():
    wrong = (Subset.NEGATIVES & Subset.FLAGGED) | (Subset.POSITIVES & Subset.CLEARED)
    error = Rate(
        name="error", event=wrong, among=Subset.LABELLED, lower_is_better=True, noun="rows", title="", claim=""
    )
    with pytest.raises(ValueError, match="false flags or misses"):
        Limit(error, 0.1)
