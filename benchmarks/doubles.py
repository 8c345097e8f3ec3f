"""Why two things of a kind are kept: the blend beside the stack, and the two logistic solvers."""

import warnings

import numpy as np
from joblib import Parallel, delayed

import rocfront as rf
from benchmarks.data import TEN_SETS, load, split, tpr_at
from benchmarks.timing import best_time, table
from rocfront.core.fitting.fit_rule import fit_rule
from rocfront.core.learning.learners.logistic import Logistic
from rocfront.core.learning.learners.penalised import Ridged
from rocfront.core.learning.stacking.member import LogisticMember
from rocfront.core.learning.stacking.stack import Stack
from rocfront.core.splitting.examples import Examples, Matrix
from rocfront.core.splitting.rows import Sample
from rocfront.core.splitting.splitters import RandomSplitter
from rocfront.options.catalogue import blend_for


def combined(data, name, seed):
    """Test tpr at 5% fpr of the same linear candidates, weighed by the objective and by log-loss."""
    warnings.simplefilter("ignore")
    X, y, X_test, y_test = split(*load(data, name), seed)
    blend = blend_for("linear", 0)
    recipes = blend, Stack([LogisticMember(member) for member in blend.members], blend)
    rules = [fit_rule(Examples.of(Matrix(X), y, 0), each, rf.MaxFPR(0.05), None, RandomSplitter()) for each in recipes]
    return [tpr_at(y_test, rule.score.scorer(X_test), 0.05) for rule in rules]


def solver_times(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    y = (X[:, :5].sum(axis=1) + rng.logistic(size=rows) > 0).astype(int)
    learners = Logistic(1.0, tolerance=1e-3), Ridged((1.0,))
    seconds = [best_time(lambda each=each: each.fit(Sample(X, y), rf.MinCost())) for each in learners]
    return [f"{rows:,} x {columns:,}", *(f"{1000 * each:.1f} ms" for each in seconds)]


def main(data):
    runs = Parallel(2)(delayed(combined)(data, name, seed) for name in TEN_SETS for seed in range(10))
    table(
        ["Linear candidates, on the ten sets", "Blend", "Stack"],
        [["tpr at 5% fpr", *(f"{100 * mean:.1f}" for mean in np.mean(runs, axis=0))]],
    )
    shapes = [(2000, 20), (2000, 400), (1_000_000, 20)]
    table(["Ridge logistic fit", "By passes", "In memory"], [solver_times(*shape) for shape in shapes])
