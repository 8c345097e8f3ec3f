"""The files under pickled/ were written by releases: add to them, and never rewrite one."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import rocfront as rf

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("pickled").glob("*/*.pickle")), ids=lambda path: path.stem
)
def test_a_released_pickle_scores_as_it_did_and_can_be_used_again(path):
    estimator, X, y, scores = pickle.loads(path.read_bytes())
    assert estimator.decision_function(X) == pytest.approx(scores, rel=1e-9, abs=1e-12)
    assert pickle.loads(pickle.dumps(estimator)).decision_function(X) == pytest.approx(scores, rel=1e-9, abs=1e-12)
    if not isinstance(estimator, rf.Model):
        assert np.mean(clone(estimator).fit(X, y).predict(X) == estimator.predict(X)) > 0.7
