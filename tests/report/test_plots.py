"""What the plots draw."""

import pandas as pd
import pytest
from matplotlib.figure import Figure

import rocfront as rf
from tests.helpers import gaussian_rows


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
