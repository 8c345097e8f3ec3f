"""Several limits, segments, positive labels or scores at once; and the F-score."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import fbeta_score, precision_recall_curve, roc_auc_score

import rocfront as rf
from tests.helpers import assert_exports_agree, loans, onnx_answers, refusal, run, write

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")
NEW = loans(30_000, seed=1)
IS_BAD = (NEW.status == "bad").to_numpy()


def true_rates(threshold):
    """Of a score that is N(0, 1) in the negatives and N(2, 1) in the positives, at a prevalence of 30%."""
    fpr, tpr = stats.norm.sf([threshold, threshold - 2])
    flagged = 0.7 * fpr + 0.3 * tpr
    npv = 0.7 * (1 - fpr) / (1 - flagged)
    return {
        "max_fpr": fpr,
        "min_tpr": tpr,
        "max_flagged": flagged,
        "min_precision": 0.3 * tpr / flagged,
        "min_npv": npv,
    }


@pytest.mark.parametrize(
    "limits",
    [
        {"max_fpr": 0.05, "max_flagged": 0.227},  # Both bind at one threshold.
        {"min_precision": 0.7, "min_tpr": 0.6},
        {"max_fpr": 0.02, "min_precision": 0.7},
        {"max_flagged": 0.4, "min_npv": 0.88},
        {"min_tpr": 0.9, "min_npv": 0.95},
    ],
    ids=str,
)
def test_joint_limits_hold_together_as_often_as_the_confidence_says(limits):
    broken, proved = 0, 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        y = rng.random(2000) < 0.3
        try:
            found = true_rates(rf.certify(rng.normal(2 * y), y, confidence=0.8, independent=True, **limits).threshold)
        except rf.InputError:
            continue
        proved += 1
        broken += any((found[name] <= bound) != name.startswith("max") for name, bound in limits.items())
    assert proved >= 80
    assert broken <= stats.binom.ppf(0.99, 100, 0.2)


@pytest.mark.parametrize("options", [{}, {"guarantee": "cross-validated"}, {"guarantee": "none"}, {"per": "owner"}])
def test_a_fit_keeps_a_cap_and_a_budget_and_evaluate_tests_both(options):
    model = rf.fit(loans(4000), max_fpr=0.1, max_flagged=0.15, basis="linear", **options)
    assert np.mean(model.predict(NEW) == "bad") < 0.165
    assert {test.limit.split()[0] for test in model.evaluate(NEW).limits} == {"fpr", "flagged"}
    assert "flagged" in model.report()


@pytest.mark.parametrize("guarantee", ["exact", "none"])
def test_limits_that_no_threshold_can_keep_together_are_refused(guarantee):
    arguments = f"fit --basis linear --max-flagged 10% --min-tpr 90% --guarantee {guarantee}"
    assert "flagged <= 10% and tpr >= 90%" in refusal(arguments, write(loans(2000)))


@pytest.mark.parametrize("beta", [0.5, 1, 3])
def test_the_f_score_is_near_the_best_that_any_threshold_gives(beta):
    model = rf.fit(loans(4000), f_beta=beta, basis="linear")
    precision, recall, _ = precision_recall_curve(IS_BAD, model.decision_function(NEW))
    best = np.max((1 + beta**2) * precision * recall / np.maximum(beta**2 * precision + recall, 1e-9))
    assert fbeta_score(IS_BAD, model.predict(NEW) == "bad", beta=beta) > best - 0.015


@pytest.mark.parametrize("method", ["auto", "pareto", "smoothed", "lda", "qda", "logistic"])
def test_every_method_takes_the_f_score_and_the_frontier(method):
    assert fbeta_score(IS_BAD, rf.fit(loans(1000), f_beta=1, method=method).predict(NEW) == "bad", beta=1) > 0.65
    assert rf.fit(loans(1000), frontier=True, method=method).choose(max_fpr=0.1).assessment.tpr.value > 0.5


def with_regions(table):
    return table.assign(region=np.where(table.age > 45, "North", "south"))


def test_crossed_segments_each_keep_the_cap_and_every_export_agrees():
    options = {"per": ["region", "owner"], "own_thresholds": True, "confidence": 0.99}
    model, new = (
        rf.fit(with_regions(loans(8000)), target="status", max_fpr=0.1, basis="linear", **options),
        with_regions(NEW),
    )
    assert list(model.threshold) == ["North / no", "North / yes", "south / no", "south / yes"]
    negatives = new[~IS_BAD].assign(flagged=model.predict(new[~IS_BAD]) == "bad")
    assert negatives.groupby(["region", "owner"]).flagged.mean().between(0.04, 0.1).all()

    some = new[:200].assign(region=lambda t: t.region.where(t.age % 7 > 0, "elsewhere"))
    assert_exports_agree(model, some)
    assert onnx_answers(model.export("onnx"), some)["prediction"].ravel().tolist() == model.predict(some).tolist()
    records = some.dropna()[:20].to_dict("records")
    assert [model.decision_function(each)[0] for each in records] == pytest.approx(model.decision_function(records))


def attacks(rows, seed):
    rng = np.random.default_rng(seed)
    kind = rng.choice(["benign", "flood", "probe", "idle"], rows, p=[0.5, 0.25, 0.1, 0.15])
    shift = np.select([kind == "flood", kind == "probe"], [4.0, 1.5], 0.0)
    return pd.DataFrame({"rate": rng.normal(shift), "size": rng.normal(shift / 2), "kind": kind})


def test_a_floor_holds_for_each_kind_of_positive_and_predict_needs_no_kind():
    arguments = "fit --target kind --positive flood --positive probe --per kind --min-tpr 90% --confidence 99%"
    promise = run(f"{arguments} --basis linear --out model.json --json", write(attacks(5000, 0))).json["promise"]
    assert "each of the 2 levels of kind that have positives" in promise

    model, new = rf.load("model.json"), attacks(30_000, 1)
    flagged = model.predict(new.drop(columns="kind")) == "flood or probe"
    assert 0.9 < flagged[new.kind == "probe"].mean() < 0.98
    evaluation = model.evaluate(new)
    assert (evaluation.verdict, evaluation.tp + evaluation.fn) == ("kept", new.kind.isin(["flood", "probe"]).sum())
    assert "before the label" in refusal(f"{arguments} --own-thresholds data.csv")


def test_several_positives_beside_a_named_negative_leave_the_other_labels_out():
    table = attacks(2000, 0)
    model = rf.fit(table, target="kind", positive=["flood", "probe"], negative="benign", basis="linear")
    assert model.evaluate(attacks(1000, 1)).rows == (attacks(1000, 1).kind != "idle").sum()


def guardrail(rows, seed):
    rng = np.random.default_rng(seed)
    unsafe, is_toxic = rng.random(rows) < 0.2, rng.random(rows) < 0.5
    scores = {"toxicity": rng.normal(3 * (unsafe & is_toxic)), "injection": rng.normal(3 * (unsafe & ~is_toxic))}
    return pd.DataFrame(scores | {"length": rng.normal(unsafe), "unsafe": unsafe})


def test_several_scores_are_combined_into_one_that_rises_with_each():
    run("fit --score toxicity --score injection --max-fpr 5% --out model.json", write(guardrail(3000, 0)))
    model, new = rf.load("model.json"), guardrail(5000, 1)
    assert sorted(model.columns) == ["injection", "toxicity"]
    assert roc_auc_score(new.unsafe, model.decision_function(new)) > roc_auc_score(new.unsafe, new.toxicity) + 0.15
    for name in model.columns:
        raised = new.assign(**{name: new[name] + 0.3})
        assert (model.decision_function(raised) >= model.decision_function(new) - 1e-12).all()
