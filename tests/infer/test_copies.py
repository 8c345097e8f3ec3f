"""Rows that repeat beyond chance are copies, and a few discrete answers repeat by nature."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.populations import draw
from rocfront.core.splitting.examples import Examples, Matrix
from rocfront.infer.copies import with_copies_grouped


def examples_of(table):
    return Examples.of(Matrix(table.drop(columns="label").to_numpy(float)), table.label.to_numpy(np.uint8), 0)


def copied_share(table):
    return with_copies_grouped(examples_of(table)).copied_share


def questionnaire(rows, questions, levels):
    """Answers that share one trait, and so are correlated."""
    rng = np.random.default_rng([rows, questions, levels])
    y = rng.random(rows) < 0.35
    trait = rng.normal(size=(rows, 1)) + y[:, None]
    answers = np.round((trait + rng.normal(size=(rows, questions))) * levels / 6 + levels / 2 - 0.8)
    return pd.DataFrame(answers.clip(0, levels - 1)), y


@pytest.mark.parametrize(("questions", "levels"), [(2, 10), (3, 3), (3, 5), (5, 4), (10, 2)])
@pytest.mark.parametrize("rows", [300, 3000])
@pytest.mark.parametrize("form", ["plain", "dummies", "total", "dummies and total"])
def test_discrete_answers_are_no_copies(questions, levels, rows, form):
    answers, y = questionnaire(rows, questions, levels)
    table = pd.get_dummies(answers.astype(str)) if "dummies" in form else answers
    if "total" in form:
        table = table.assign(total=answers.sum(axis=1))
    assert not copied_share(table.assign(label=y))


def test_resampled_answers_are_copies_though_no_column_is_fine():
    answers, y = questionnaire(250, 15, 2)
    table = answers.assign(age=np.random.default_rng(0).integers(20, 70, 250), label=y)
    resampled = table.sample(520, replace=True, random_state=0)
    assert copied_share(resampled) == pytest.approx(resampled.duplicated().mean())


@pytest.mark.parametrize("decimals", [2, 8])
def test_recurring_patterns_are_copies(decimals):
    table = draw("recurring patterns", 3000, 0).round(decimals)
    assert copied_share(table) == pytest.approx(table.duplicated().mean())


def test_a_rounded_score_has_ties_and_no_copies():
    assert not copied_share(draw("clean", 1000, 0)[["a", "label"]].round(2))


def test_copies_are_found_under_sampling_weights_and_not_under_counts():
    examples = examples_of(draw("copies", 1000, 0))
    counted = replace(examples, weights=np.full(1000, 2.0))
    assert not with_copies_grouped(counted).copied_share
    assert with_copies_grouped(replace(counted, groups=examples.keys)).copied_share == 0.75


@pytest.mark.parametrize("rows", [2000, 10_000])
def test_columns_of_many_levels_that_go_together_are_no_copies(rows):
    rng = np.random.default_rng(0)
    shop = rng.integers(100, size=rows)
    supplier = (shop + 7 * rng.integers(3, size=rows)) % 100
    assert not copied_share(pd.DataFrame({"shop": shop, "supplier": supplier, "label": rng.random(rows) < 0.3}))
