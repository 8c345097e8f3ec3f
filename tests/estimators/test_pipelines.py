"""What the steps of a pipeline are told."""

import numpy as np
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import rocfront as rf
from tests.helpers import loans


class Recording(rf.TableEncoder):
    def _learn(self, X, y, groups):
        self.groups_ = groups
        return super()._learn(X, y, groups)


@pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("last", [LogisticRegression(), rf.AutoClassifier(basis="linear")], ids=repr)
def test_groups_reach_every_step_that_takes_them(last, routing):
    table = loans(600)
    X, groups = table[["age", "job", "debt"]], np.arange(600) // 3
    with sklearn.config_context(enable_metadata_routing=routing):
        sure = rf.CertifiedClassifier(make_pipeline(Recording(), last), rf.MaxFPR(0.2))
        sure.fit(X, table.status, groups=groups)
    assert sorted(sure.estimator_[0].groups_) == groups.tolist()


def test_an_arrays_features_take_the_names_that_are_given():
    X = np.array([[row / 7, ["a", "a", "column_1"][row % 3]] for row in range(60)], object)
    encoder = rf.TableEncoder().fit(X)
    assert encoder.get_feature_names_out(["size", "kind"]).tolist() == ["size", "kind = column_1"]
    with pytest.raises(ValueError, match="length equal"):
        encoder.get_feature_names_out(["size"])


def test_a_frames_features_keep_their_own_names():
    encoder = rf.TableEncoder().fit(loans(60, gaps=False)[["age", "debt"]])
    assert encoder.get_feature_names_out(["age", "debt"]).tolist() == ["age", "debt"]
    with pytest.raises(ValueError, match="not equal to feature_names_in_"):
        encoder.get_feature_names_out(["a", "b"])
