"""Lists of numbers, and sparse matrices."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import rocfront as rf
from tests.columns.tables import counts, embeddings
from tests.helpers import assert_exports_agree, gaussian_rows, refusal, run

QUICK = {"target": "label", "method": "logistic"}


@pytest.mark.parametrize("form", ["parquet", "jsonl", "csv", "arrays"])
def test_a_list_is_as_many_numbers_in_any_format(form):
    table = embeddings()
    spread = pd.DataFrame(table.embedding.tolist()).add_prefix("e").assign(x=table.x, label=table.label)
    table.to_parquet("parquet")
    table.to_csv("csv", index=False)
    Path("jsonl").write_text("\n".join(map(json.dumps, table.to_dict("records"))))
    data = table.assign(embedding=table.embedding.map(np.array)) if form == "arrays" else form
    expected = rf.fit(spread, **QUICK).decision_function(spread)
    assert rf.fit(data, **QUICK).decision_function(data) == pytest.approx(expected)


def test_lists_of_other_lengths_are_left_out_or_refused():
    table = embeddings()
    ragged = table.assign(embedding=[own[: 3 + row % 2] for row, own in enumerate(table.embedding)])
    assert rf.inspect(ragged).columns[0].why == "lists of different lengths, from 3 to 4"
    with pytest.raises(rf.InputError, match="has a list of 3 numbers, and the rule takes 12"):
        rf.fit(table, **QUICK).predict(ragged)


def test_a_list_past_the_limit_is_refused_unless_it_is_ignored():
    embeddings(30).assign(embedding=[[0.5] * 4097] * 30).to_parquet("t.parquet")
    assert "4,096" in refusal("fit t.parquet --method lda")
    run("fit t.parquet --method lda --ignore embedding")


def test_exports_read_odd_lists_as_predict_does():
    rest = ", 1" * 11
    cells = [f"[null{rest}]", f"[1e-100{rest}]", "", "[]"]
    assert_exports_agree(rf.fit(embeddings(), **QUICK), pd.DataFrame({"embedding": cells, "x": 0.0}))


ESTIMATORS = {
    "auto": lambda: rf.AutoClassifier(rf.MaxFPR(0.1)),
    "logistic": lambda: rf.LogisticClassifier(rf.MaxFPR(0.1)),
    "certified auto": lambda: rf.CertifiedClassifier(rf.AutoClassifier(), rf.MaxFPR(0.1)),
    "certified logistic": lambda: rf.CertifiedClassifier(rf.LogisticClassifier(), rf.MaxFPR(0.1)),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", [*ESTIMATORS, "fit"])
def test_a_sparse_matrix_is_never_made_dense_and_does_as_well_as_scikit_learn(name, monkeypatch):
    (X, y), (new, truth) = counts(), counts(4000, seed=1)
    peer = roc_auc_score(truth, LogisticRegression().fit(X, y).decision_function(new))
    for kind in (sparse.csr_array, sparse.csr_matrix, sparse.csc_array, sparse.coo_array):
        monkeypatch.setattr(kind, "toarray", None)

    model = rf.fit(X, y, max_fpr=0.1) if name == "fit" else ESTIMATORS[name]().fit(sparse.coo_matrix(X), y)
    scores = pickle.loads(pickle.dumps(model)).decision_function(new)
    monkeypatch.undo()
    assert roc_auc_score(truth, scores) > peer - 0.02 and (scores[truth == 0] > 0).mean() < 0.11
    with pytest.raises(ValueError, match=r"2,?000"):
        model.predict(new[:, :50])


def test_a_rule_on_a_sparse_matrix_is_saved_explained_and_exported():
    (X, y), (new, truth) = counts(), counts(600, seed=1)
    estimator = rf.AutoClassifier(basis="linear").fit(X, y)
    rf.save(estimator, "m.json")
    assert rf.load("m.json").decision_function(new) == pytest.approx(estimator.decision_function(new))

    model, module = rf.fit(X, y, basis="linear"), {}
    exec(model.export("python"), module)
    rows = [{"matrix": {column: value for (_, column), value in new[[row]].todok().items()}} for row in range(9)]
    assert list(map(module["score"], rows)) == pytest.approx(model.decision_function(new[:9]))
    assert model.evaluate(new, truth).assessment.auc.value > 0.75


@pytest.mark.parametrize("ridge", [0, 30])
def test_logistic_regression_is_the_same_on_sparse_and_dense_rows(ridge):
    X, y = gaussian_rows(apart=1.0)
    X = np.where(np.abs(X) > 0.8, X * [1, 1000, 1, 0.01], 0)
    weights = np.arange(len(y)) % 3
    dense, thin = (rf.LogisticClassifier(ridge=ridge).fit(rows, y, weights) for rows in (X, sparse.csr_array(X)))
    assert thin.coef_ == pytest.approx(dense.coef_, rel=1e-5) and not thin.separated_
    assert thin.log_likelihood_ == pytest.approx(dense.log_likelihood_)
