"""Rates, formulas and refusals as they are written."""

import re

import numpy as np

import rocfront as rf
from benchmarks.populations import draw
from rocfront.core.ground.wording import rate
from tests.helpers import fitted, loans, refusal, run, warnings_of, write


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


def test_a_crowded_summary_keeps_its_hints_and_only_pareto_has_a_models_rates():
    table = loans(3000).assign(spend=lambda rows: rows.income**3 / 1e9, **{f"note {i}": "x" for i in range(9)})
    summary = fitted(table, target="status", max_fpr=0.1, per="job", own_thresholds=True, method="lda").summary()
    assert len(summary.splitlines()) <= 30 and "--log spend" in " ".join(summary.split()) and "model (" not in summary
    assert "model (Gaussian)" in fitted(loans(), method="pareto").summary()


def test_an_average_guarantee_is_not_told_to_settle_for_itself():
    message = refusal("fit --max-fpr 1% --per job --guarantee average", write(loans(300)))
    assert "merge small segments" in message and "--guarantee average" not in message and "--confidence" not in message


def test_progress_never_falls_back_under_one_name(monkeypatch, capsys):
    monkeypatch.setattr("rocfront.report.progress._SECONDS_BETWEEN_LINES", -1)
    fitted(loans(400), progress=True)
    done = {}
    for task, share in re.findall(r"(.*): (\d+)%", capsys.readouterr().err):
        assert int(share) >= done.get(task, 0)
        done[task] = int(share)
    assert len(done) > 3
