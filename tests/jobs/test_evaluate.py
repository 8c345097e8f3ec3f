import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import confusion_matrix, roc_auc_score

import rocfront as rf
from tests.helpers import loans, refusal, run, write


def test_counts_intervals_and_the_test_of_the_cap(capped):
    table, model = loans(2000, seed=1), rf.load(capped)
    found = run("evaluate --json", capped, write(table)).json
    tn, fp, fn, tp = confusion_matrix(table.status, model.predict(table), labels=["good", "bad"]).ravel()
    assert [found[name] for name in ("tn", "fp", "fn", "tp")] == [tn, fp, fn, tp] and found["source"] == "held-out"
    assert [found["tpr"]["low"], found["tpr"]["high"]] == pytest.approx(stats.binomtest(tp, tp + fn).proportion_ci())
    assert found["cap"]["p_value"] == pytest.approx(stats.binomtest(fp, fp + tn, 0.05, "greater").pvalue)
    auc = roc_auc_score(table.status == "bad", model.decision_function(table))
    assert found["assessment"]["auc"]["value"] == pytest.approx(auc)


@pytest.mark.slow
@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("prevalence", [0.0, 0.02, 0.3, 0.8])
@pytest.mark.parametrize("n", [15, 300, 20_000])
def test_rows_like_the_training_rows_pass_at_any_prevalence(n, prevalence, labelled, capped):
    table = loans(n, seed=n, prevalence=prevalence)
    assert run("evaluate --json", capped, write(table if labelled else table.drop(columns="status"))).json["passed"]


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize(
    ("name", "fault", "said"),
    [
        ("income", lambda table: None, "missing in 100%"),
        ("income", lambda table: table.income * 1000, "outside the training range"),
        ("income", lambda table: table.income / 1000, "shifted"),  # The saved range is rounded out, here to 0.
        ("income", lambda table: table.income * 1.6, "shifted"),
        ("debt", lambda table: 0.3, "shifted"),
        ("job", lambda table: table.job + " (new code)", "never seen"),
    ],
)
def test_a_column_that_matters_fails(name, fault, said, labelled, capped):
    table = loans(1000, seed=1).assign(**{name: fault})
    found = run("evaluate --json", capped, write(table if labelled else table.drop(columns="status")), status=1).json
    # With labels the rates fail, and the column is noted beside them; unless it leaves rows undecided.
    is_noted = labelled and "undecided" not in found
    assert any(f"'{name}'" in line and said in line for line in found["notes" if is_noted else "failures"])
    assert any(f"'{name}'" in failure for failure in found["failures"]) != is_noted


def test_a_column_without_weight_is_reported_and_does_not_fail(capped):
    run("fit --max-fpr 5% --basis linear --out m.json", write(loans(3000)))
    write(loans(1000, seed=1).assign(age=None))
    assert "changed, but has little weight" in run("evaluate m.json data.csv").out

    # The default's trees lean a little on the same noise. If that leaves rows undecided, the column matters.
    with pytest.warns(rf.RocfrontWarning, match="'age'"):
        found = rf.load(capped).evaluate("data.csv")
    assert found.passed != next(column.matters for column in found.drift if column.name == "age")


def test_a_broken_cap_fails(capped):
    table = loans(2000, seed=1)
    table.loc[:400, "status"] = "good"
    assert "fpr <= 5% is broken" in run("evaluate --report r.html", capped, write(table), status=1).out


def test_the_training_file_gives_training_rates_and_cannot_certify(capped):
    train = capped.with_name("train.csv")
    assert run("evaluate --json", capped, train).json["source"] == "training"
    assert "never seen" in refusal("certify --out new.json", capped, train)


def test_a_label_that_the_model_does_not_know_is_refused(capped):
    assert "'Paid' is neither" in refusal("evaluate", capped, write(loans(50).replace("good", "Paid")))


@pytest.mark.parametrize(("flag", "label", "cap"), [("--max-fpr 2%", "good", 0.02), ("--min-tpr 90%", "bad", 0.1)])
def test_certify_moves_only_the_threshold_to_the_order_statistic(flag, label, cap, capped):
    table = loans(1500, seed=1)
    run(f"certify {flag} --confidence 0.99 --out new.json", capped, write(table))
    old, new, members = rf.load(capped), rf.load("new.json"), table[table.status == label]
    assert np.ptp(old.decision_function(table) - new.decision_function(table)) < 1e-12
    assert new.probability(table) == pytest.approx(old.probability(table))
    errors = (new.predict(members) != label).sum()
    assert stats.binom.cdf(errors, len(members), cap) <= 0.01 < stats.binom.cdf(errors + 1, len(members), cap)


def test_certify_needs_enough_rows_and_only_the_only_class(capped):
    assert "takes 59" in refusal("certify --out new.json", capped, write(loans(47, prevalence=0)))
    found = run("certify --out new.json --json", capped, write(loans(59, seed=1, prevalence=0))).json
    assert (found["certificate"]["rows"], found["certificate"]["other"]) == (59, None)
    assert "guaranteed" in rf.load("new.json").report()


def test_groups_are_remembered_by_certify_and_evaluate():
    def visits(seed):
        people = loans(600, seed)
        return people.loc[people.index.repeat(4)].sample(frac=1, random_state=0), (people.status == "good").sum()

    run("fit --group id --max-fpr 10% --method lda --out m.json", write(visits(0)[0], "train.csv"))
    table, negatives = visits(1)
    assert run("certify m.json --out new.json --json", write(table)).json["certificate"]["tau"] == pytest.approx(
        4, rel=0.05
    )
    fpr = run("evaluate m.json data.csv --json").json["fpr"]
    assert fpr["high"] - fpr["low"] > 3.9 * np.sqrt(fpr["value"] * (1 - fpr["value"]) / negatives)
    assert "--group none" in refusal("certify m.json --out new.json", write(table.drop(columns="id")))
    assert "each row counts once" in run("evaluate m.json data.csv").err


def test_weights_are_and_their_kind_are_remembered_by_evaluate():
    table = loans(300).assign(n=np.arange(300) % 4)
    run("fit --target status --weight n --weight-kind counts --method lda --out m.json", write(table, "train.csv"))
    weighted = run("evaluate m.json --json", write(table[::-1])).json
    repeated = run(
        "evaluate m.json --group none --json", write(table.loc[table.index.repeat(table.n)].assign(n=1))
    ).json
    assert [weighted[name] for name in ("tp", "fpr", "drift")] == [repeated[name] for name in ("tp", "fpr", "drift")]


def test_the_same_file_twice_gets_no_guarantee(capped):
    write(loans(seed=1))
    assert "the same rows" in refusal("fit data.csv data.csv --max-fpr 5%")
    assert "the same rows" in refusal("certify --out new.json", capped, "data.csv", "data.csv")


@pytest.mark.parametrize(("factor", "said"), [(1, None), (0, "stopped varying"), (100, "outside the training range")])
def test_a_column_that_is_mostly_zero_can_fail(factor, said):
    def with_arrears(seed, factor=1):
        table, rng = loans(4000, seed), np.random.default_rng(seed + 10)
        owing = rng.random(4000) < np.where(table.status == "bad", 0.2, 0.02)
        return table.assign(arrears=factor * owing * rng.uniform(100, 900, 4000))

    model = rf.fit(with_arrears(0), target="status", basis="linear")
    failures = model.evaluate(with_arrears(1, factor).drop(columns="status")).failures
    assert [said in failure for failure in failures] == [True] * bool(said)
