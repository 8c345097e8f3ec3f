"""How time grows with the columns: of a fit, beside a cross-validated logistic regression; of a card; and of trees."""

import warnings

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score

import rocfront as rf
from benchmarks.timing import best_time, peer_time, table
from rocfront.core.learning.stacking.boosting import as_tree
from rocfront.core.scores.trees import Trees


def drawn(rows, columns):
    rng = np.random.default_rng(0)
    y = rng.random(rows) < 0.4
    X = rng.normal(size=(rows, columns)) + 0.7 * rng.normal(size=(rows, 1))
    X[:, :40] += 0.35 * y[:, None]
    return X, y


def scores_of(model, X):
    return model.predict(X, raw_score=True) if isinstance(model, LGBMClassifier) else model.decision_function(X)


def one_shape(rows, columns):
    X, y = drawn(rows + 2000, columns)
    train = X[:rows], y[:rows]
    fits = {
        "LogisticRegressionCV": lambda: LogisticRegressionCV().fit(*train),
        "LightGBM": lambda: LGBMClassifier(verbosity=-1).fit(*train),
        "AutoClassifier": lambda: rf.AutoClassifier(rf.MaxFPR(0.05)).fit(*train),
        "rf.fit": lambda: rf.fit(*train, max_fpr=0.05, guarantee="none"),
        "rf.fit, linear": lambda: rf.fit(*train, max_fpr=0.05, guarantee="none", basis="linear"),
    }
    peer = peer_time(fits["LogisticRegressionCV"], 1)
    for name, fit in fits.items():
        seconds = peer if name == "LogisticRegressionCV" else best_time(fit, 1)
        area = roc_auc_score(y[rows:], scores_of(fit(), X[rows:]))
        yield [f"{rows:,} x {columns:,}", name, f"{seconds:.1f} s", f"{seconds / peer:.1f}x", f"{area:.3f}"]


def card_time(rows, columns):
    X, y = drawn(rows, columns)
    return f"{best_time(lambda: rf.fit(X, y, max_fpr=0.05, basis='scorecard'), 1):.1f} s"


def scoring(rows, columns):
    """The same 300 trees, on one thread each."""
    X, y = drawn(rows, columns)
    booster = LGBMClassifier(n_estimators=300, max_bin=127, verbosity=-1).fit(X[:5000], y[:5000]).booster_
    trees = Trees(0.0, columns, [as_tree(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]])
    ours, theirs = best_time(lambda: trees(X), 2), best_time(lambda: booster.predict(X, num_threads=1), 2)
    return [f"{rows:,} x {columns:,}", f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}x"]


def main():
    warnings.simplefilter("ignore")
    shapes = [(1000, 100), (10_000, 100), (1000, 1000), (300, 4000)]
    table(["Shape", "Fit", "Time", "Ratio", "Test AUC"], [row for shape in shapes for row in one_shape(*shape)])
    widths = (20, 50, 200, 2000)
    cards = [["2,000", *(card_time(2000, width) for width in widths)], ["20,000", card_time(20_000, 20), "", "", ""]]
    table(["Scorecard: rows", *(f"{width:,} columns" for width in widths)], cards)
    shapes = [(20_000, 20), (20_000, 200), (200_000, 200), (20_000, 2000)]
    table(["Scoring with trees", "rocfront", "LightGBM", "Faster"], [scoring(*shape) for shape in shapes])
