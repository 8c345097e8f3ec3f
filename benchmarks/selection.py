"""The time that selection takes on 3,000 rows of spambase."""

import warnings

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.preprocessing import scale

import rocfront as rf
from benchmarks.accuracy import svm_search
from benchmarks.data import load, split
from benchmarks.timing import best_time, peer_time, table


def main(data):
    warnings.simplefilter("ignore")
    X, y, _, _ = split(*load(data, "spambase"), 0)
    Z, rows = scale(X), []
    for basis, name, peer, repeats in (
        ("linear", "TunedThresholdClassifierCV", TunedThresholdClassifierCV(LogisticRegression()), 5),
        ("auto", "3 x 3 grid search of an RBF SVM", svm_search(X.shape[1]), 1),
    ):
        ours = best_time(lambda b=basis: rf.AutoClassifier(rf.MaxFPR(0.05), basis=b).fit(X, y), repeats)
        theirs = peer_time(lambda p=peer: p.fit(Z, y), repeats)
        rows.append([basis, f"{ours:.2f} s", name, f"{theirs:.2f} s", f"{ours / theirs:.2f}x"])
    table(["Basis", "AutoClassifier", "Peer", "Its time", "Ratio"], rows)
