"""Every recipe learns the population from rows with sampling weights, and takes no certainty from them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

from rocfront.core.deciding.named import MinCost, Minimax
from rocfront.core.fitting.fit_rule import fit_rule
from rocfront.core.learning.column_search import ColumnSearch, FewColumns
from rocfront.core.learning.stacking.best_column import _rank_sum_z
from rocfront.core.learning.stacking.stack import is_clear_gain
from rocfront.core.learning.weights import effective_rows, effective_weights
from rocfront.core.splitting.examples import Examples, Matrix
from rocfront.core.splitting.rows import Sample, Sampled
from rocfront.core.splitting.splitters import RandomSplitter
from rocfront.model.calibration import Calibration
from rocfront.options.recipes import recipe_for

SLOW = pytest.mark.slow
BASES = ["linear", "spline", "scorecard", *(pytest.param(name, marks=SLOW) for name in ("kernel", "trees", "auto"))]


def population(n, seed, intercept=-1.0):
    """Rows, labels, and which rows are in a tenth of the population where the label has other causes."""
    rng = np.random.default_rng(seed)
    X, is_special = rng.normal(size=(n, 4)), rng.random(n) < 0.1
    log_odds = intercept + np.where(is_special, 2 * X[:, 2] - X[:, 0], 1.5 * X[:, 0] + X[:, 1])
    return X, (rng.random(n) < special.expit(log_odds)).astype(np.uint8), is_special


def sampled(X, codes, weights=None):
    examples = Examples.of(Matrix(X), codes, 0)
    if weights is None:
        return examples
    weights = weights / weights.mean()
    return replace(examples, weights=weights, groups=examples.keys, table_totals=tuple(np.bincount(codes, weights)))


def drawn(weights, most):
    """The first rows of a sample in which each row had the chance ``1 / weight``."""
    return np.flatnonzero(np.random.default_rng(9).random(len(weights)) < 1 / weights)[:most]


def rule_of(examples, basis, objective=None, method="auto"):
    return fit_rule(examples, recipe_for(method, basis, 0), objective or Minimax(), None, RandomSplitter())


def probabilities(rule, X):
    calibration = Calibration.learn(rule.scores.for_calibration)
    return calibration.probability(rule.score.scorer(X), rule.scores.examples.prevalence)


def test_a_class_is_worth_its_effective_sample_size():
    examples = sampled(np.zeros((5, 1)), np.array([0, 0, 0, 1, 1]), np.array([1.0, 1, 4, 7, 7]))
    assert np.bincount(examples.codes, effective_weights(examples)) == pytest.approx([6**2 / 18, 2])


def test_rows_that_are_read_by_passes_are_scaled_as_those_in_memory():
    X, codes, _ = population(500, 0)
    sample = Sample(X, codes, np.random.default_rng(0).lognormal(8, 1, 500))
    assert effective_rows(Sampled(sample, sample[:100])).counts == pytest.approx(effective_rows(sample).counts)


@pytest.mark.parametrize("basis", BASES)
def test_equal_weights_give_the_unweighted_rule(basis):
    X, codes, _ = population(300, 1)
    plain, weighted = (rule_of(sampled(X, codes, weights), basis) for weights in (None, np.full(300, 7.0)))
    assert weighted.score.scorer(X) == pytest.approx(plain.score.scorer(X), abs=1e-4)
    assert weighted.scores.fitted_rows == 300


@pytest.mark.parametrize("basis", BASES)
def test_down_sampled_negatives_cost_no_ranking_and_give_the_populations_probabilities(basis):
    X, codes, _ = population(10_000, 2, intercept=-4.5)
    weights = np.where(codes, 1.0, 20.0)
    kept = drawn(weights, 700)
    plain, weighted = (rule_of(sampled(X[kept], codes[kept], own), basis) for own in (None, weights[kept]))

    areas = [roc_auc_score(codes, rule.score.scorer(X)) for rule in (plain, weighted)]
    assert areas[1] == pytest.approx(areas[0], abs=0.002)
    assert probabilities(weighted, X).mean() == pytest.approx(codes.mean(), rel=0.2)


@SLOW
def test_a_stack_of_down_sampled_rows_scores_in_the_populations_log_odds():
    X, codes, _ = population(10_000, 2, intercept=-4.5)
    weights = np.where(codes, 1.0, 20.0)
    kept = drawn(weights, 700)
    rule = rule_of(sampled(X[kept], codes[kept], weights[kept]), "trees", MinCost())
    assert special.expit(rule.score.scorer(X)).mean() == pytest.approx(codes.mean(), rel=0.25)


@pytest.mark.parametrize("basis", BASES)
def test_an_over_sampled_stratum_does_not_take_over_the_rule(basis):
    X, codes, is_special = population(10_000, 3)
    weights = np.where(is_special, 1.0, 15.0)
    kept = drawn(weights, 1000)
    samples = sampled(X[kept], codes[kept], weights[kept]), sampled(X[:1000], codes[:1000])
    weighted, plain = (roc_auc_score(codes, rule_of(each, basis).score.scorer(X)) for each in samples)
    assert weighted > plain - 0.025


@pytest.mark.parametrize("basis", BASES)
def test_heavy_tailed_weights_do_no_worse_than_as_few_rows_as_they_are_worth(basis):
    X, codes, _ = population(10_000, 4)
    weights = np.random.default_rng(4).lognormal(0, 1.5, 1000)
    worth = int(weights.sum() ** 2 / (weights @ weights))
    samples = sampled(X[:1000], codes[:1000], weights), sampled(X[:worth], codes[:worth])
    weighted, plain = (roc_auc_score(codes, rule_of(each, basis).score.scorer(X)) for each in samples)
    assert weighted > plain - 0.025


def test_the_search_for_columns_chooses_the_populations():
    X, codes, is_special = population(10_000, 5)
    weights = np.where(is_special, 1.0, 15.0)
    kept = drawn(weights, 1000)
    search = FewColumns(Matrix(X[kept]), ColumnSearch(2, Minimax()))
    assert search.chosen(sampled(X[kept], codes[kept], weights[kept])) == [0, 1]


def test_counts_rank_the_columns_as_repeated_rows_do():
    X, codes, _ = population(60, 6)
    X, counts = X.round(), np.random.default_rng(6).integers(1, 5, 60)
    repeated = Sample(np.repeat(X, counts, axis=0), np.repeat(codes, counts))
    assert _rank_sum_z(Sample(X, codes, counts.astype(float))) == pytest.approx(_rank_sum_z(repeated))


def test_counts_make_a_gain_clear_and_sampling_weights_do_not():
    gains = np.tile([1.1, -1.0], 20)
    counted = replace(sampled(np.zeros((40, 1)), np.arange(40) % 2), weights=np.full(40, 1000.0))
    assert is_clear_gain(gains, counted, 2.0)
    assert not is_clear_gain(gains, replace(counted, groups=counted.keys), 2.0)
