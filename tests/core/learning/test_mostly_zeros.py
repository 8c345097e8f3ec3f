"""A floor on tpr, where many rows of both classes are tied at zero."""

import numpy as np
import pandas as pd
import pytest

from rocfront.core.deciding.named import MinTPR
from rocfront.core.measuring.cases import ScoredCases
from rocfront.core.textbook.blend import Blend
from tests.helpers import fitted


def claims(n, seed, with_signal=True):
    """A quarter of the positives have no claim. The other columns can tell some of those from the negatives."""
    rng = np.random.default_rng(seed)
    label = rng.random(n) < 0.35
    table = pd.DataFrame({"claimed": (rng.random(n) < np.where(label, 0.75, 0.03)) * rng.lognormal(size=n).round(2)})
    if with_signal:
        table = table.assign(a=rng.normal(0.7 * label), b=rng.normal(0.7 * label))
    else:
        table = table.assign(refunded=(rng.random(n) < 0.1) * rng.lognormal(size=n).round(2))
    return table.assign(label=label * 1)


@pytest.mark.slow
@pytest.mark.parametrize("limits", [{"min_tpr": 0.7}, {"min_tpr": 0.8}, {"min_tpr": 0.8, "max_fpr": 0.1}])
def test_a_column_of_mostly_zeros_is_not_the_whole_rule_under_a_floor(limits):
    winners = [fitted(claims(200, seed), target="label", **limits).selection.winner for seed in range(8)]
    assert "one-column" not in [winner.basis for winner in winners]


@pytest.mark.parametrize("seed", range(4))
def test_the_headline_says_when_a_floor_takes_in_the_rows_of_zeros(seed):
    model = fitted(claims(400, seed, with_signal=False), target="label", min_tpr=0.9, basis="linear")
    headline = " ".join(model.summary().split("\n\n")[1].split())
    assert "is of no use" in headline or "is of little use" in headline


def test_a_blend_passes_over_a_useless_candidate_where_the_loss_is_flat():
    codes = np.repeat([0, 1], 100)
    informative = np.concatenate([np.zeros(100), np.arange(100) < 55])  # Every floor near 90% flags all its rows.
    useless = np.tile(np.arange(100.0), 2) // 2
    weighing = Blend([])._weigh([ScoredCases(codes, scores=each) for each in (informative, useless)], MinTPR(0.99))
    assert weighing.weights.tolist() == [1, 0]
