"""One rule says which label is positive, wherever labels come in."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import rocfront as rf
from rocfront.infer.positive_label import default_positive
from tests.helpers import loans, notes_of, refusal, run, write

RNG = np.random.default_rng(0)
CAP = rf.MaxFPR(0.1)


def rows(positive, negative, share):
    is_positive = RNG.permutation(600) < 600 * share
    return RNG.normal(2 * is_positive)[:, None], np.where(is_positive, positive, negative)


@pytest.mark.parametrize(
    ("positive", "negative", "share"),
    [
        *[
            (*pair.split("/"), 0.7)
            for pair in (
                "fraud/legit", "bad/good", "dead/alive", "Y/N", "T/F", "case/control", "Malignant/Benign", "spam/ham",
                "present/absent", "spam/nonspam", "fire/not fire", "not paid/paid", "cirrhosis/healthy",
                "Heart Disease/No Disease",
            )
        ],
        ("apple", "pear", 0.3),
        ("noncompliant", "compliant", 0.2),
        ("No-show", "Show", 0.2),
    ],
)  # fmt: skip
def test_every_way_in_caps_the_label_that_people_mean(positive, negative, share):
    X, y = rows(positive, negative, share)
    assert rf.fit(X, y, objective=CAP, method="lda").positive == positive
    assert rf.roc(X[:, 0], y).auc > 0.85

    flags = [X[:, 0] > rf.certify(X[:, 0], y, CAP).threshold]
    for estimator in (rf.ParetoClassifier(CAP), rf.CertifiedClassifier(LogisticRegression(), CAP)):
        flags.append(estimator.fit(X, y).predict(X) == positive)
    assert all(flagged[y == negative].mean() < 0.1 < 0.5 < flagged[y == positive].mean() for flagged in flags)


def test_even_labels_that_say_nothing_are_refused_only_where_it_matters():
    X, y = rows("apple", "pear", 0.48)
    write(pd.DataFrame({"x": X[:, 0], "y": y}))
    for options in ("--max-fpr 5%", "--cost-fn 3", "--score x", "--monotone x=up"):
        assert "--positive" in refusal(f"fit data.csv {options}")
    for call in (lambda: rf.roc(X[:, 0], y), lambda: rf.LogisticClassifier(CAP).fit(X, y)):
        with pytest.raises(rf.InputError, match="pos_label"):
            call()

    run("fit data.csv --minimax --method lda")
    assert rf.LogisticClassifier().fit(X, y).score(X, y) > 0.8


def test_an_estimator_keeps_the_greater_of_two_numbers():
    X, y = rows(2, 1, 0.7)
    assert (rf.ParetoClassifier(CAP).fit(X, y).predict(X)[y == 1] == 2).mean() < 0.1


def test_y_is_yes_and_unknown_is_no_label():
    table = loans(300).assign(status=lambda t: t.status.map({"bad": "Yes", "good": "No"}))
    mixed = table.copy()
    mixed.loc[(table.status == "Yes") & (table.index % 3 == 0), "status"] = "Y"
    mixed = pd.concat([mixed, table[:40].assign(id=lambda t: "u" + t.id, status="Unknown")])
    model = rf.fit(write(mixed), method="lda")
    assert model.decision_function(table) == pytest.approx(rf.fit(table, method="lda").decision_function(table))
    assert "'Unknown' is taken to mean that a row has none: 40 rows" in notes_of(model)


def test_unknown_is_a_class_beside_one_other():
    table = loans(300).assign(status=lambda t: t.status.map({"bad": "unknown", "good": "known"}))
    assert set(rf.fit(table, method="lda").predict(table)) == {"known", "unknown"}


def chosen(ill, healthy, share):
    """The label that is flagged when ``share`` of the rows are ill, or None if the user is asked."""
    counts = dict(sorted({ill: 1000 * share, healthy: 1000 * (1 - share)}.items()))
    try:
        return default_positive(counts, symmetric=False)[0]
    except rf.InputError as error:
        assert "--positive" in str(error)
        return None


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
@pytest.mark.parametrize(
    "pair",
    [
        "Recurred/Disease Free", "Defaulted/Never defaulted", "Progressed/cancerfree", "infected/UNINFECTED",
        "unpaid/paid", "not survived/survived", "Unhealthy/Healthy", "NotPaid/Paid", "didn't pass/passed",
        "unstable/stable", "atypical/typical", "churn_yes/churn_no", "x/alive, no disease", "x/free of disease",
    ],
)  # fmt: skip
def test_the_negation_of_a_known_word_has_the_opposite_sense(pair, share):
    ill, healthy = pair.split("/")
    assert chosen(ill, healthy, share) == ill


@pytest.mark.parametrize(
    "pair",
    [
        "ckd/notckd", "sepsis/non-sepsis", "Stroke/NoStroke", "affected/unaffected", "SMOKER/NEVER_SMOKER",
        "seizure/seizure-free", "pain/painless", "symptomatic/asymptomatic", "Progressed/event_free", "AKI/NAKI",
        "heart attack/noheartattack", "ulcer/w/o ulcer",
    ],
)  # fmt: skip
def test_a_negation_is_cleared_and_the_user_is_asked_if_it_is_rare(pair):
    ill, healthy = pair.split("/", 1)
    assert [chosen(ill, healthy, share) for share in (0.2, 0.5)] == [ill, ill]
    assert chosen(ill, healthy, 0.7) in (ill, None)


@pytest.mark.parametrize("pair", ["D/A", "d/l", "S/H", "P/C", "P/N"])
def test_rarity_does_not_flag_an_initial_that_may_mean_healthy(pair):
    ill, healthy = pair.split("/")
    assert [chosen(ill, healthy, share) for share in (0.2, 0.7)] == [ill, None]


@pytest.mark.parametrize("pair", ["nodule/cyst", "union/retail", "free/premium", "B/A", "A/B", "h/g", "F/P", "2/1"])
def test_a_rare_label_that_negates_nothing_needs_no_flag(pair):
    rare, common = pair.split("/")
    assert chosen(rare, common, 0.3) == rare


def test_a_rare_negation_is_asked_about_only_where_it_matters():
    X, y = rows("ckd", "notckd", 0.65)
    write(pd.DataFrame({"x": X[:, 0], "y": y}))
    assert "--positive" in refusal("fit data.csv --max-fpr 10%")
    assert rf.fit("data.csv", method="lda").positive == "ckd"
