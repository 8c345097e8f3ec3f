"""The list of checks that ``evaluate`` runs, and what each kind of labelling lets it report."""

import pytest

import rocfront as rf
from rocfront.core.ground.findings import Finding
from rocfront.monitoring import checks
from rocfront.monitoring.checks import RULE_CHECKS, Check
from rocfront.monitoring.reviews import Needs
from rocfront.report.findings import WORDING
from tests.helpers import loans


def few_positives(measured):
    positives = measured.total.tp + measured.total.fn
    return [Finding("few-positives", {"count": positives}, "failure")] if positives < 1000 else []


@pytest.fixture
def new_check(monkeypatch):
    monkeypatch.setattr(checks, "RULE_CHECKS", [*RULE_CHECKS, Check(few_positives, Needs.RANDOM_LABELS)])
    monkeypatch.setitem(WORDING, "few-positives", "Only {count} rows are positive.")


def labelled(model, how):
    table = loans(1500, seed=1)
    flagged = model.predict(table) == "bad"
    return {
        "random": table,
        "none": table.drop(columns="status"),
        "reviewed": table.assign(status=table.status.where(flagged)),
        "queue": table[flagged],
    }[how]


@pytest.mark.usefixtures("new_check")
def test_a_new_check_is_one_function_and_one_entry_in_the_list(capped):
    table = loans(1500, seed=1)
    evaluation = rf.load(capped).evaluate(table)
    assert not evaluation.passed
    assert evaluation.failures == [f"Only {(table.status == 'bad').sum()} rows are positive."]


@pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")
@pytest.mark.usefixtures("new_check")
@pytest.mark.parametrize("how", ["none", "reviewed", "queue"])
def test_a_check_is_skipped_without_the_labels_that_it_needs(how, capped):
    model = rf.load(capped)
    assert model.evaluate(labelled(model, how)).passed


@pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")
@pytest.mark.parametrize(
    ("how", "known"),
    [
        ("random", {"tp", "fn", "tpr", "precision", "assessment", "cap", "drift"}),
        ("none", {"drift"}),
        ("reviewed", {"tp", "precision", "drift"}),
        ("queue", {"tp", "precision"}),
    ],
)
def test_only_what_the_labels_can_show_is_reported(how, known, capped):
    model = rf.load(capped)
    evaluation = model.evaluate(labelled(model, how))
    fields = ("tp", "fn", "tpr", "precision", "assessment", "cap", "drift")
    assert {name for name in fields if getattr(evaluation, name)} == known
