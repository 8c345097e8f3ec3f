"""The files under pickled/ were written by releases: add to them, and never rewrite one."""

import io
import json
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning

import rocfront as rf
from tests.helpers import as_worded_now, gaussian_rows

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")

PICKLED = Path(__file__).with_name("pickled")
every_pickle = pytest.mark.parametrize(
    "path", sorted(PICKLED.glob("*/*.pickle")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def holds_a_part_of_another_scikit_learn(path):
    """scikit-learn cannot clone its own estimators from another release, whose parameters differ."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InconsistentVersionWarning)
        pickle.loads(path.read_bytes())
    names = [each.message.estimator_name for each in caught if each.category is InconsistentVersionWarning]
    return not all(hasattr(rf, name) for name in names)


class PublicNamesOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith("rocfront") or (module == "rocfront" and name in rf.__all__), (module, name)
        return super().find_class(module, name)


@every_pickle
def test_a_released_pickle_scores_as_it_did_and_can_be_used_again(path):
    estimator, X, y, scores = pickle.loads(path.read_bytes())
    assert estimator.decision_function(X) == pytest.approx(scores, rel=1e-9, abs=1e-12, nan_ok=True)
    if isinstance(estimator, rf.Model):
        return

    assert path.parent.name not in ("0.1", "0.2") or getattr(estimator, "threshold", "model") == "model"
    if holds_a_part_of_another_scikit_learn(path):
        pytest.skip("it scores as it did, and only the scikit-learn that wrote it can fit it again")
    refitted = clone(estimator).fit(X, y)
    assert np.mean(refitted.predict(X) == estimator.predict(X)) > 0.7
    if hasattr(estimator, "with_objective") and len(estimator.classes_) == 2:
        assert estimator.with_objective(rf.MinCost(1, 1e6)).predict(X).tolist() != estimator.predict(X).tolist()


@every_pickle
def test_a_new_pickle_names_only_public_classes(path):
    old, X, y, _ = pickle.loads(path.read_bytes())
    can_refit = not (isinstance(old, rf.Model) or holds_a_part_of_another_scikit_learn(path))
    for estimator in (old, clone(old).fit(X, y) if can_refit else old):
        again = PublicNamesOnly(io.BytesIO(pickle.dumps(estimator))).load()
        np.testing.assert_array_equal(again.decision_function(X), estimator.decision_function(X))


@pytest.mark.parametrize("name", json.loads((PICKLED / "0.2/models.json").read_bytes()))
def test_a_pickled_model_decides_and_promises_as_it_did(name):
    said = json.loads((PICKLED / "0.2/models.json").read_bytes())[name]
    model, table, _, _ = pickle.loads((PICKLED / f"0.2/{name}.pickle").read_bytes())
    assert model.predict(table).astype(str).tolist() == said["labels"]
    assert model.to_dict()["promise"] == as_worded_now(said["promise"])


def test_batches_go_on_from_a_released_pickle():
    estimator, X, y, _ = pickle.loads((PICKLED / "0.2/batches.pickle").read_bytes())
    assert estimator.partial_fit(X[100:], y[100:]).coef_ == pytest.approx(clone(estimator).fit(X, y).coef_)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["certified", "kernel", "encoder", "plug-in", "pareto-uncertain", "model"])
def test_a_process_that_has_imported_nothing_opens_a_pickle_old_or_new(name):
    old = PICKLED / f"0.2/{name}.pickle"
    Path("new.pickle").write_bytes(pickle.dumps(pickle.loads(old.read_bytes())))
    code = f"import pickle; [pickle.load(open(path, 'rb')) for path in ('new.pickle', {str(old)!r})]"
    subprocess.run([sys.executable, "-W", "ignore", "-c", code], check=True)


def test_a_pickle_from_a_later_release_is_refused():
    estimator = rf.LogisticClassifier().fit(*gaussian_rows())
    with pytest.raises(rf.InputError, match="upgrade rocfront"):
        rf.LogisticClassifier().__setstate__(estimator.__getstate__() | {"format": 99})


def test_a_pickled_grey_zone_certificate_promises_what_it_did():
    certificate = pickle.loads((PICKLED / "0.2/grey-zone.certificate").read_bytes())
    assert certificate.promise() == "fpr <= 10% and fnr <= 10%, guaranteed with 95% confidence"
