"""Rates, formulas and refusals as they are written."""

import numpy as np

import rocfront as rf
from benchmarks.populations import draw
from rocfront.core.ground.wording import rate
from tests.helpers import fitted, run, warnings_of, write


def test_small_rates_keep_two_digits():
    assert [rate(share) for share in (1e-5, 0.0042, 0.5, 0.99999, 0)] == [
        "0.0010%",
        "0.42%",
        "50.0%",
        "99.9990%",
        "0.0%",
    ]


def test_the_printed_formula_gives_the_rules_decisions_when_its_terms_cancel():
    table = draw("clean", 500, 0)[["a", "label"]].assign(a=lambda t: 51.5 + t.a / 100)
    lines = run("fit --max-fpr 10% --out m.json", write(table)).out.partition("score =")[2].split()
    by_hand = float(lines[0]) + float(lines[2]) * table.a
    assert ((by_hand > 0) == (rf.load("m.json").predict(table) == "1")).all()


def test_too_few_groups_are_called_groups():
    table = draw("clean", 200, 0)
    model = fitted(table.assign(g=np.where(table.label, table.index % 3, table.index + 3)), target="label", group="g")
    assert "under 5 groups" in warnings_of(model)
