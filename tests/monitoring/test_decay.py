"""Models that have stopped working, and those that have not."""

import numpy as np

import rocfront as rf
from tests.helpers import loans, run, write


def test_a_dead_model_fails_though_it_keeps_its_cap(capped):
    table = loans(2000, seed=1, prevalence=0.02)
    dead = rf.load(capped).evaluate(table.assign(status=np.where(table.index % 4, "good", "bad")))
    assert not dead.cap.broken and "clearly worse than was stated: its tpr" in dead.failures[0]
    page = dead.report()
    (guarantee,) = [line for line in page.splitlines() if "guaranteed with" in line]
    assert guarantee.startswith("<p>The promise was that") and page.index('<p class="badge bad">') < page.index(
        guarantee
    )
    assert page.index("What to do") < page.index("The trade-off")


def test_a_sound_model_passes(capped):
    assert all(rf.load(capped).evaluate(loans(150, seed)).passed for seed in range(1, 31))


def test_a_score_at_chance_fails_though_it_still_flags_some():
    run("fit --min-tpr 30% --columns owner --columns job --guarantee none --out m.json", write(loans(3000)))
    # Both classes now look as the negatives did, so the stated fpr holds and only the AUC can tell of the decay.
    fresh = loans(3000, seed=1, prevalence=0).assign(status=loans(3000, seed=2).status)
    found = run("evaluate m.json --json", write(fresh), status=1).json
    assert any("its AUC is 0." in failure for failure in found["failures"])
