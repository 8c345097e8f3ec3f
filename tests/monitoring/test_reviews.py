"""Labels that arrive late or selectively."""

import numpy as np
import pytest

import rocfront as rf
from tests.helpers import loans

NEW = loans(4000, seed=1, prevalence=0.05)
IS_BAD = (NEW.status == "bad").to_numpy()
ONLY_POSITIVES = NEW.assign(status=NEW.status.where(IS_BAD))


@pytest.fixture(scope="module")
def model():
    return rf.fit(loans(3000), max_fpr=0.1, basis="linear")


def test_with_only_the_positives_labelled_the_precision_has_bounds_and_the_worse_one_counts(model):
    evaluation = model.evaluate(ONLY_POSITIVES, require="precision>=90%")
    true_precision = IS_BAD[model.predict(NEW) == "bad"].mean()
    assert evaluation.precision is None
    assert (evaluation.bounds["precision"].low, evaluation.bounds["precision"].high) == pytest.approx(
        (true_precision, 1)
    )
    assert not evaluation.passed


def test_declaring_blanks_to_be_negatives_gives_the_fully_labelled_tables_result(model):
    declared, full = model.evaluate(ONLY_POSITIVES, unlabelled="negative"), model.evaluate(NEW)
    assert (declared.tp, declared.fp, declared.tn, declared.fn) == (full.tp, full.fp, full.tn, full.fn)
    assert declared.verdict == full.verdict


@pytest.mark.parametrize("how", ["flags first", "high scores first", "positives first"])
def test_the_bounds_hold_the_true_rates(how, model):
    scores, chance = model.decision_function(NEW), np.random.default_rng(0).random(len(NEW))
    labelled = {
        "flags first": (scores > 0) | (chance < 0.1),
        "high scores first": scores > np.quantile(scores, 0.4),
        "positives first": IS_BAD,
    }[how]
    evaluation, truth = model.evaluate(NEW.assign(status=NEW.status.where(labelled))), model.evaluate(NEW)
    assert evaluation.tpr is None
    for name in ("tpr", "fpr"):
        assert evaluation.bounds[name].low <= getattr(truth, name).value + 1e-9
        assert evaluation.bounds[name].high >= getattr(truth, name).value - 1e-9


def test_labels_that_are_missing_at_random_give_estimates(model):
    evaluation = model.evaluate(NEW.assign(status=NEW.status.where(np.random.default_rng(0).random(len(NEW)) < 0.5)))
    assert (evaluation.labels, evaluation.bounds) == ("random", {})
    assert evaluation.fpr.low < model.evaluate(NEW).fpr.value < evaluation.fpr.high
