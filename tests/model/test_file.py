"""Saving and opening. The files under saved/ were written by releases: add to them, and never rewrite one."""

import html
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression

import rocfront as rf
from rocfront.columns.kinds import COLUMN_KINDS
from rocfront.core.ground.pickling import FORMAT_VERSION
from rocfront.core.scores.forms import FORMS
from tests.helpers import as_worded_now, gaussian_rows, run, write

SAVED = Path(__file__).with_name("saved")
pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


def test_every_format_has_its_files():
    assert {folder.name for folder in SAVED.iterdir()} >= {f"v{n}" for n in range(1, FORMAT_VERSION + 1)}


def leaves(value):
    """Every number and text in plain data."""
    if isinstance(value, dict | list):
        return Counter(
            leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item).elements()
        )
    return Counter([value])


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.json")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_file_opens_whole_and_decides_as_it_did(path):
    rows = path.with_name("rows.csv")
    scores = pd.read_csv(path.with_name("scores.csv"))[path.stem].tolist()
    labels = pd.read_csv(path.with_name("labels.csv"), dtype=str)[path.stem].tolist()
    promise = as_worded_now(pd.read_csv(path.with_name("promises.csv"), index_col="model").promise[path.stem])
    rf.load(path).save("again.json")

    for model in (rf.load(path), rf.load("again.json")):
        assert model.decision_function(rows) == pytest.approx(scores, rel=1e-9, nan_ok=True)
        assert model.predict(rows).astype(str).tolist() == labels
        assert model.to_dict()["promise"] == promise
    assert html.escape(promise[:60]).replace("&quot;", "&#34;") in model.report()
    assert promise[:60].partition(". ")[0] in model.summary()

    # Nothing is lost but the tags of old types, and a grey zone's floor on tpr, which is now a cap on fnr.
    old, new = (json.loads(file.read_bytes())["model"] for file in (path, Path("again.json")))
    lost = set(leaves(old) - leaves(new)) - {"threshold", "band", "per-segment", "linear"}
    if "grey-zone" in path.stem:
        floor = old["certificate"]["parts"][1]
        lost -= {part[name] for part in (floor, *floor["parts"]) for name in ("rate", "bound", "expected")}
    assert not lost


def test_an_old_files_warnings_and_its_grey_zones_limits_are_still_given():
    old = json.loads((SAVED / "v2/warned.json").read_bytes())["model"]
    model = rf.load(SAVED / "v2/warned.json")
    assert model.to_dict()["warnings"] == old["record"]["warnings"] != []
    assert model.certificate.doubts == old["certificate"]["doubts"] != []
    assert rf.load(SAVED / "v2/grey-zone.json").certificate.promise().startswith("fpr <= 5% and fnr <= 10%,")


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


def test_the_latest_released_files_hold_every_form_and_every_kind_of_column():
    models = [json.loads(path.read_bytes())["model"] for path in SAVED.glob("v3*/*.json")]
    stored = set().union(*map(leaves, models))
    # A sparse matrix is no column of a table, so only an estimator's pickle can hold that kind.
    assert {*FORMS, *COLUMN_KINDS} - stored == {"sparse"}
    assert any(model["encoding"]["joint"] for model in models)
