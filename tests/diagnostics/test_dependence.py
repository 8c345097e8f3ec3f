"""Copies and neighbours, which count for fewer rows than they are."""

import numpy as np
import pandas as pd
import pytest

import rocfront as rf
from benchmarks.populations import draw
from tests.helpers import fitted, notes_of, warnings_of


@pytest.mark.parametrize("kind", ["clean", "counts"])
@pytest.mark.parametrize("copies", [2, 3])
def test_copied_rows_stay_together_and_certify_once(kind, copies):
    once = draw(kind, 300, 0)
    model = fitted(pd.concat([once] * copies).sample(frac=1, random_state=0), max_fpr=0.1, basis="linear")
    assert "copies of others" in notes_of(model)
    assert model.certificate.rows / model.certificate.tau == pytest.approx((once.label == 0).sum(), rel=0.1)


@pytest.mark.parametrize("kind", ["yes no", "grades", "counts", "mostly zeros"])
def test_tables_that_repeat_rows_by_nature_stay_quiet(kind):
    model = fitted(draw(kind, 3000, 0), max_fpr=0.1, basis="linear")
    assert "copies" not in warnings_of(model) + notes_of(model)
    fresh = draw(kind, 3000, 1)
    certificate = model.certify(fresh).certificate
    assert certificate.guaranteed and certificate.rows == (fresh.label == 0).sum()


@pytest.mark.slow
def test_rows_like_their_neighbours_get_an_estimate_or_a_refusal():
    table = draw("clean", 1000, 0)
    table["a"] = 2 * table.label + np.sin(np.arange(1000) / 40)
    model = fitted(table, max_fpr=0.1)
    promise = model.to_dict()["promise"]
    assert "no proof, since neighbouring rows are alike" in promise and "guaranteed" not in promise
    assert model.certificate.guarantee == "estimated" and "--independent" in notes_of(model)
    with pytest.raises(rf.InputError, match=r"neighbouring rows are so alike.*`independent`"):
        rf.fit(table, max_fpr=0.05)


def effective_rows(certificate):
    return pytest.approx(certificate.rows / certificate.tau, rel=0.02)


def test_copies_count_once_wherever_a_given_score_is_certified():
    once = draw("clean", 300, 1)
    thrice, negatives = pd.concat([once] * 3).sample(frac=1, random_state=0), (once.label == 0).sum()
    marker = rf.fit(thrice, score="a", max_fpr=0.1)
    assert "copies of others" in notes_of(marker) and effective_rows(marker.certificate) == negatives
    again = rf.fit(draw("clean", 500, 0), max_fpr=0.1).certify(thrice)
    assert (
        "copies of others" in again.to_dict()["recertified"]["notes"][0]
        and effective_rows(again.certificate) == negatives
    )
    assert effective_rows(rf.certify(thrice.a, thrice.label)) == negatives
