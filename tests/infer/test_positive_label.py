"""One rule says which label is positive, wherever labels come in."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import rocfront as rf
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
