"""What the plots draw."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn.metrics import roc_auc_score

import rocfront as rf
from rocfront.model.shapes import shapes_of
from tests.helpers import fitted, gaussian_rows, loans


def test_a_boundary_is_drawn_where_the_rule_changes_its_mind():
    X, y = gaussian_rows(d=2, apart=3.0)
    X = pd.DataFrame(X, columns=["a", "$b"])
    rule, ax = rf.LinearDiscriminant().fit(X, y), Figure().subplots()
    rf.plot_boundary(rule, X, y, ax)
    line = pd.DataFrame(ax.collections[-1].get_paths()[0].vertices, columns=X.columns)
    assert rule.decision_function(line) == pytest.approx(0, abs=1e-6)
    inside = ax.patches[0].contains_points(ax.transData.transform(X[y == 0]))
    assert inside.mean() == pytest.approx(0.95, abs=0.03)
    assert len(rf.plot_boundary(rf.QuadraticDiscriminant().fit(X, y), X, y, ax).patches) == 2


def test_a_report_ignores_the_users_plot_settings(capped):
    from matplotlib import style

    with style.context(["dark_background", {"text.usetex": True}]):
        dark = rf.load(capped).report()
    assert dark == rf.load(capped).report()


def drawn(model, kind):
    return {line.get_label(): line.get_xydata() for line in model.plot(Figure().subplots(), kind=kind).lines}


def test_the_curve_of_a_marker_with_five_grades_has_its_auc_for_its_area():
    table = loans(300).assign(grade=lambda rows: pd.qcut(rows.debt.fillna(0.3), 5, labels=False))
    curve = next(iter(drawn(fitted(table, target="status", score="grade", youden=True), "curve").values()))
    assert np.trapezoid(curve[:, 1], curve[:, 0]) == pytest.approx(
        roc_auc_score(table.status == "bad", table.grade), abs=1e-4
    )


def test_each_cut_off_of_a_grey_zone_is_drawn_on_the_right_side_of_its_own_limit():
    lines = drawn(fitted(loans(3000), max_fpr=0.05, min_tpr=0.9, basis="linear"), "curve")
    assert (
        lines["Upper cut-off: flagged"][0, 0]
        < lines["Limit of the upper cut-off: fpr <= 5%"][0, 0]
        == pytest.approx(0.05)
    )
    assert (
        lines["Lower cut-off: not cleared"][0, 1]
        > lines["Limit of the lower cut-off: fnr <= 10%"][0, 1]
        == pytest.approx(0.9)
    )


def test_a_precision_target_is_drawn_and_leads_the_report():
    model = fitted(loans(3000), min_precision=0.8, basis="linear")
    assert drawn(model, "precision")["Target: precision at least 80%"][0, 1] == 0.8
    page = model.report()
    assert page.index("Target: precision") < page.index("False positive rate")


@pytest.mark.parametrize("points", [None, 600])
def test_a_cards_shapes_are_its_own_points(points):
    model = fitted(loans(3000), basis="scorecard", points=points)
    card = pd.read_csv(io.StringIO(model.export("scorecard")))
    (debt,) = (shape for shape in shapes_of(model._saved, 9) if shape.name == "debt")
    own = card[card.column == "debt"]
    sign = -1 if points else 1  # A lender gives the safer rows more points.
    assert (sign * debt.terms).tolist() == own.points.to_numpy()[
        np.searchsorted(own.up_to.dropna(), debt.values)
    ].tolist()
    assert sign * debt.if_missing == own.points.iloc[-1]


def test_a_stack_says_which_way_each_column_moves_it():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1500, 3)), columns=["up", "down", "bump"]).assign(
        kind=rng.choice(list("abc"), 1500)
    )
    risk = table.up - table.down - 2 * table.bump.abs() + table.kind.map({"a": 0, "b": 1.5, "c": -1.5})
    text = " ".join(fitted(table, rng.logistic(size=1500) < risk, basis="trees").summary(verbose=True).split())
    for name, trend in {
        "up": "rises with it",
        "down": "falls with it",
        "bump": "highest in the middle",
        "kind": "highest for b, lowest for c",
    }.items():
        assert re.search(rf"{name} \d+% {trend}", text)


def slides_frontier():
    return rf.Frontier(rf.Moments([0, 0], [[2, 0.5], [0.5, 1]]), rf.Moments([2, 1], np.diag([0.5, 3.0])))


def test_the_slides_figure_has_its_two_ends_and_the_crossing_of_a_ratio():
    front, delta = slides_frontier(), np.array([2.0, 1.0])
    _, a, b, of_ratio, crossing = rf.plot_frontier(front, Figure().subplots(), x="tnr", ratio=2).lines
    # At each end one rate is a half, and the other is Phi of the Mahalanobis distance in its own class's covariance.
    tnr, tpr = (
        stats.norm.cdf(np.sqrt(delta @ np.linalg.solve(m.covariance, delta))) for m in (front.negative, front.positive)
    )
    assert np.ravel([a.get_xydata(), b.get_xydata()]) == pytest.approx([0.5, tpr, tnr, 0.5], abs=1e-6)
    for alpha, beta in (of_ratio.get_xydata()[:200].T, crossing.get_xydata().T):
        assert alpha == pytest.approx(stats.norm.cdf(2 * stats.norm.ppf(beta)))
    assert front.is_achievable(alpha[0], beta[0])
    assert not front.is_achievable(alpha[0], beta[0] + 1e-4)


def test_fishers_figure_projects_the_means_on_his_direction():
    means, covariance = np.array([[0.0, 0.0], [2.0, 1.0]]), np.array([[2, 1.1], [1.1, 1]])
    fisher = rf.LinearDiscriminant.from_moments([rf.Moments(mean, covariance) for mean in means])
    *_, direction, first, second, _ = rf.plot_boundary(fisher, ax=Figure().subplots()).lines
    w, drawn = np.linalg.solve(covariance, means[1]), np.diff(direction.get_xydata(), axis=0)[0]
    assert drawn / np.linalg.norm(drawn) == pytest.approx(w / np.linalg.norm(w))
    assert [line.get_xydata()[1] @ w for line in (first, second)] == pytest.approx(means @ w)


def test_a_classifier_without_moments_needs_its_rows():
    with pytest.raises(rf.InputError, match="Give the rows"):
        rf.plot_boundary(rf.LogisticClassifier().fit([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]))
