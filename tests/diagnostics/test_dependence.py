"""Copies and neighbours, which put a promise in doubt."""

import numpy as np
import pandas as pd
import pytest

import rocfront as rf
from benchmarks.populations import draw
from tests.helpers import fitted, warnings_of


@pytest.mark.parametrize("kind", ["clean", "counts"])
@pytest.mark.parametrize("copies", [2, 3])
def test_copied_rows_put_the_promise_in_doubt(kind, copies):
    table = pd.concat([draw(kind, 300, 0)] * copies).sample(frac=1, random_state=0)
    assert "copies of others" in fitted(table, max_fpr=0.1).to_dict()["promise"]


@pytest.mark.parametrize("kind", ["yes no", "grades", "counts", "mostly zeros"])
def test_tables_that_repeat_rows_by_nature_stay_quiet(kind):
    model = fitted(draw(kind, 3000, 0), max_fpr=0.1)
    assert "copies" not in warnings_of(model)
    assert not model.certify(draw(kind, 3000, 1)).certificate.doubts


def test_rows_like_their_neighbours_put_the_promise_in_doubt():
    table = draw("clean", 1000, 0)
    table["a"] = 2 * table.label + np.sin(np.arange(1000) / 40)
    promise = fitted(table, max_fpr=0.05).to_dict()["promise"]
    assert "may not be independent" in promise and "--time" in promise


def test_copies_put_a_given_score_in_doubt_wherever_it_is_certified():
    thrice = pd.concat([draw("clean", 300, 1)] * 3).sample(frac=1, random_state=0)
    assert "copies of others" in fitted(thrice, score="a", max_fpr=0.1).to_dict()["promise"]
    with pytest.warns(rf.RocfrontWarning, match="copies"):
        assert rf.fit(draw("clean", 500, 0), max_fpr=0.1).certify(thrice).certificate.doubts
    with pytest.warns(rf.RocfrontWarning, match="copies"):
        assert rf.certify(thrice.a, thrice.label).doubts
