"""Saving and opening. The files under saved/ were written by releases: add to them, and never rewrite one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression

import rocfront as rf
from rocfront.model.file import VERSION
from tests.helpers import gaussian_rows, run, write

SAVED = Path(__file__).with_name("saved")
pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


def test_every_format_version_has_its_files():
    assert {folder.name for folder in SAVED.iterdir()} == {f"v{n}" for n in range(1, VERSION + 1)}


def holds(whole, part):
    if isinstance(part, dict):
        return all(name in whole and holds(whole[name], value) for name, value in part.items())
    return len(whole) == len(part) and all(map(holds, whole, part)) if isinstance(part, list) else whole == part


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.json")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_file_opens_whole_and_scores_as_it_did(path):
    model, expected = rf.load(path), pd.read_csv(path.with_name("scores.csv"))[path.stem]
    assert model.decision_function(path.with_name("rows.csv")) == pytest.approx(expected.tolist(), rel=1e-9)
    rule = "income is below" if path.stem == "marker" else "score is above 0"
    assert rule in model.report() and rule in model.summary()
    model.save("again.json")
    assert holds(*(json.loads(file.read_bytes())["model"] for file in (Path("again.json"), path)))


@pytest.mark.parametrize(
    "estimator",
    [
        rf.ParetoClassifier(rf.MaxFPR(0.1)),
        rf.KernelParetoClassifier(kernel="polynomial"),
        rf.SmoothedParetoClassifier(rf.Minimax()),
        rf.LinearDiscriminant(),
        rf.QuadraticDiscriminant(rf.MinTPR(0.9)),
        rf.LogisticClassifier(rf.MinCost(1, 4)),
        rf.LeastSquaresClassifier(),
        rf.SigmoidAdaline(),
        rf.AutoClassifier(basis="spline"),
        rf.CertifiedClassifier(rf.AutoClassifier(basis="kernel")),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.parametrize("positive", [3, 7])
def test_a_saved_estimator_keeps_its_labels_and_faces_the_positive_one(estimator, positive):
    X, y = gaussian_rows(n=300)
    X = pd.DataFrame(X, columns=list("abcd"))
    estimator.set_params(pos_label=positive).fit(X, np.array([3, 7])[y])
    rf.save(estimator, "m.json")
    model, expected = rf.load("m.json"), estimator.predict(X).tolist()
    assert model.predict(X).tolist() == model.predict(X.to_numpy()).tolist() == expected
    assert (model.decision_function(X) > 0).tolist() == [label == positive for label in expected]
    assert run("predict m.json", write(X)).table.prediction.tolist() == expected


@pytest.mark.parametrize(
    "estimator",
    [
        HistGradientBoostingClassifier(max_iter=2),
        rf.CertifiedClassifier(HistGradientBoostingClassifier(max_iter=2)),
        rf.PlugInClassifier(LinearRegression()),
        rf.KernelParetoClassifier(kernel=lambda a, b: a @ b.T),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_code_is_never_saved(estimator):
    with pytest.raises(rf.InputError, match="holds only data"):
        rf.save(estimator.fit(*gaussian_rows()), "m.json")
    assert not list(Path().iterdir())
