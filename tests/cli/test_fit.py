import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rocfront as rf
from rocfront.core.ground.pickling import FORMAT_VERSION
from rocfront.options.catalogue import METHODS
from tests.helpers import gaussian_rows, loans, refusal, run, write


def numbers(labels=("no", "yes"), **settings):
    X, y = gaussian_rows(**settings)
    return pd.DataFrame(X, columns=list("abcd")).assign(label=np.array(labels)[y])


def test_fit_prints_what_was_read_the_defaults_the_rule_and_labelled_rates():
    outcome = run("fit --max-fpr 5% --basis linear --out model.json --verbose", write(loans()))
    for words in (
        *("data.csv", "Rows       800", "id (an identifier", "target 'status' (the last column)", "(by convention)"),
        *("method auto", "in the linear basis", "guarantee exact", "seed 0", "* income", "if job = none yet"),
        *("guaranteed, 95% confidence", "cross-validated, with 95% intervals", "AUC"),
        *("tpr at an fpr of", "had the least cross-validated loss"),
    ):
        assert " ".join(words.split()) in " ".join(outcome.out.split())
    assert outcome.err == "Wrote model.json\n"
    plain = " ".join(run("fit", write(numbers(("p", "q"), n=100, prevalence=0.2))).out.split())
    assert "(the rarer class)" in plain and "basis auto" in plain


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "estimator"),
    [
        ("--method pareto", rf.ParetoClassifier()),
        (
            "--method pareto --min-sensitivity 90% --guarantee none",
            rf.ParetoClassifier(rf.MinTPR(0.9), threshold="model"),
        ),
        (
            "--method pareto --min-specificity .9 --guarantee none",
            rf.ParetoClassifier(rf.MaxFPR(0.1), threshold="model"),
        ),
        ("--method pareto --minimax --rates chebyshev", rf.ParetoClassifier(rf.Minimax(), rates="chebyshev")),
        ("--method pareto --rates t:4 --shrinkage 0", rf.ParetoClassifier(rates=rf.StudentT(4), shrinkage=0)),
        ("--method pareto --basis kernel", rf.KernelParetoClassifier()),
        ("--method smoothed --minimax", rf.SmoothedParetoClassifier(rf.Minimax())),
        ("--method lda --cost-fn 3", rf.LinearDiscriminant(rf.MinCost(fn=3))),
        ("--method qda", rf.QuadraticDiscriminant()),
        ("--method logistic --cost-fp 2 --prevalence 10%", rf.LogisticClassifier(rf.MinCost(2, 1, 0.1))),
        ("--method least-squares", rf.LeastSquaresClassifier()),
        ("--method adaline", rf.SigmoidAdaline()),
        ("--method pareto --max-fpr 10% --guarantee cross-validated", rf.ParetoClassifier(rf.MaxFPR(0.1))),
        ("--max-fpr 10% --guarantee cross-validated", rf.AutoClassifier(rf.MaxFPR(0.1))),
        ("--max-fpr 10% --guarantee none", rf.AutoClassifier(rf.MaxFPR(0.1), threshold="model")),
    ],
)
@pytest.mark.filterwarnings("ignore:The estimated probability")
def test_the_command_and_the_estimator_give_one_rule(flags, estimator):
    table = numbers(apart=1.0)
    run(f"fit {flags} --out model.json", write(table))
    X, predicted = table.drop(columns="label"), run("predict model.json data.csv").table
    assert predicted.score.to_numpy() == pytest.approx(estimator.fit(X, table.label).decision_function(X), abs=1e-5)
    assert predicted.prediction.tolist() == estimator.predict(X).tolist()


@pytest.mark.parametrize("basis", ["spline", "kernel"])
@pytest.mark.parametrize("method", ["auto", *(name for name in METHODS if name != "qda")])
def test_every_method_finds_a_curved_boundary_in_a_curved_basis(method, basis):
    X = np.random.default_rng(0).normal(size=(1300, 2))
    table = pd.DataFrame(X, columns=["a", "b"]).assign(label=np.hypot(*X.T) > 1.2)
    run("fit --out model.json --method", method, "--basis", basis, write(table[:300]))
    assert (
        run("predict model.json", write(table[300:])).table.prediction == table.label[300:].to_numpy()
    ).mean() > 0.88


@pytest.mark.parametrize(
    ("labels", "prevalence", "positive"),
    [
        (("0", "1"), 0.8, "1"),
        (("-1", "1"), 0.8, "1"),
        (("FALSE", "TRUE"), 0.8, "TRUE"),
        (("No", "Yes"), 0.8, "Yes"),
        (("1", "2"), 0.8, "1"),
        (("well", "ill"), 0.2, "ill"),
    ],
)
def test_the_default_positive_label_and_its_spelling(labels, prevalence, positive):
    write(numbers(labels, prevalence=prevalence))
    assert run("fit data.csv --method lda --json --out m.json").json["positive"] == positive
    rows = [line.split(",") for line in run("predict m.json data.csv").out.split()[1:]]
    assert {label for _, label in rows} == set(labels)
    assert all((float(score) > 0) == (label == positive) for score, label in rows)


def test_a_tie_goes_to_the_last_label_in_sorted_order():
    write(numbers().assign(label=["b", "a"] * 200))
    assert run("fit data.csv --method lda --json").json["positive"] == "b"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--max-fpr 5", "Did you mean 0.05, or 5%?"),
        ("--max-fpr 5% --minimax", "two objectives"),
        ("--max-fpr 5% --prevalence 3%", "belongs to costs"),
        ("--max-fpr 5% --cost-fn 3", "two objectives"),
        ("--max-fpr nan", "finite"),
        ("--cost-fn 0", "above 0"),
        ("--guarantee exact", "for a cap or a floor"),
        ("--confidence 0.9", "belongs to a guarantee"),
        ("--rates chebyshev", "for --method pareto"),
        ("--method pareto --rates t:2", "above 2"),
        ("--method logistic --shrinkage 0.1", "--shrinkage is for"),
        ("--method lda --shrinkage 2", "from 0 to 1"),
        ("--method lda --basis auto", "is a selection"),
        ("--method forest", "--method takes auto, pareto"),
        ("--seed -1", "0 or more"),
        ("--workers 2 --scheduler tcp://127.0.0.1:1", "only one"),
        ("--method pareto --rates chebyshev --max-fpr 0.1% --guarantee none", "The strictest limit"),
        ("--out data.csv", "would be overwritten"),
        ("--out nowhere/model.json", "does not exist"),
        ("--out same --report same", "both named"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(flags, said):
    assert said in refusal(f"fit {flags}", write(numbers()))


def test_one_class_or_one_row_of_each_is_refused():
    assert "one class, 'no'" in refusal("fit --target label", write(numbers().assign(label="no")))
    assert "more than one row" in refusal("fit", write(pd.DataFrame({"x": [1.5, 2.5], "y": ["a", "b"]})))


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_two_rows_of_each_class_without_spread_are_separated(method):
    Path("data.csv").write_text("x,y\n2,0\n2,0\n5,1\n5,1\n")
    assert "training" in run("fit data.csv --out m.json --report r.html --method", method).out
    assert run("predict m.json data.csv").table.prediction.tolist() == [0, 0, 1, 1]


def test_too_few_rows_to_certify_is_a_refusal_with_the_number_needed():
    message = refusal("fit --max-fpr 5% --out m.json", write(numbers().assign(label=["no"] * 47 + ["yes"] * 353)))
    assert all(words in message for words in ("takes 59", "there are 47", "--guarantee none"))


def test_costs_use_the_stated_prevalence():
    write(loans(4000, prevalence=0.24))
    use = loans(40_000, seed=1, prevalence=0.03)

    def cost(flags):
        run(f"fit data.csv --cost-fn 5 --basis linear --out m.json {flags}")
        flagged, bad = rf.load("m.json").predict(use) == "bad", use.status == "bad"
        return np.mean((flagged & ~bad) + 5 * (~flagged & bad))

    assert cost("--prevalence 3%") < 5 * 0.03 < cost("") * 1.3


def test_the_seed_repeats_a_fit_and_another_changes_it():
    write(loans())
    models = [run("fit data.csv --max-fpr 5% --json --seed", seed).json["rule"] for seed in (1, 1, 2)]
    assert models[0] == models[1] != models[2]


def test_a_failed_fit_leaves_an_earlier_model_whole():
    run("fit --method lda --out model.json", write(numbers()))
    before = Path("model.json").read_bytes()
    refusal("fit --method lda --out model.json", write(numbers().assign(a=np.inf)))
    assert Path("model.json").read_bytes() == before and json.loads(before)["version"] == FORMAT_VERSION


def test_groups_count_once_each_and_their_repeats_are_grouped_without_the_flag():
    people = loans(600).rename(columns={"id": "person"})
    write(people.loc[people.index.repeat(5)])
    unasked = run("fit data.csv --method lda --max-fpr 5% --json").json
    assert "same person stay together" in unasked["notes"][0] and "--group none" in unasked["notes"][0]
    grouped = run("fit data.csv --method lda --max-fpr 5% --group person --json")
    assert not grouped.json["notes"] and not grouped.json["warnings"]
    assert (unasked["rule"], unasked["certificate"]) == (grouped.json["rule"], grouped.json["certificate"])
    assert grouped.json["certificate"]["rows"] == 5 * (people.status == "good").sum()
    assert grouped.json["certificate"]["tau"] == pytest.approx(5, rel=0.05)


def test_plan_gives_the_fewest_rows_for_each_count_of_errors():
    steps = run("plan --max-fpr 5% --json").json["parts"][0]["steps"]
    assert [step["rows"] for step in steps[:4]] == [59, 93, 124, 153]
    for step in run("plan --min-tpr 99% --confidence 90% --json").json["parts"][0]["steps"]:
        errors, rows = step["allowed_errors"], step["rows"]
        assert stats.binom.cdf(errors, rows, 0.01) <= 0.1 < stats.binom.cdf(errors, rows - 1, 0.01)
    assert "59 held-out negatives" in run("plan --max-fpr 0.05").out and "--max-fpr" in refusal("plan")


@pytest.mark.slow
def test_the_demo_writes_a_guaranteed_model_its_pictures_and_a_report():
    outcome = run("demo --out first")
    assert "guaranteed" in outcome.out and "Sigillito" in outcome.out
    assert Path("first/curve.png").read_bytes().startswith(b"\x89PNG") and Path("first/report.html").exists()
    assert len(run("predict first/model.json first/ionosphere.csv").table) == 351
