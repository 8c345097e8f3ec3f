import json
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import rocfront as rf
from tests.helpers import gaussian_rows, loans, random_moments, run, write


def test_fit_on_a_frame_is_the_command_on_its_file_and_prints_nothing(capsys):
    table = loans()
    model = rf.fit(table, target="status", positive="bad", objective=rf.MaxFPR(0.05))
    assert capsys.readouterr() == ("", "")
    printed = run("fit --max-fpr 5% --json", write(table)).json
    assert json.loads(json.dumps(model.to_dict()))["rule"] == printed["rule"]
    assert model.certificate.guaranteed and model.objective == rf.MaxFPR(0.05) and printed["promise"][:30] in str(model)


@pytest.mark.parametrize("labels", [[-1, 1], [False, True], [0.0, 1.0], ["a", "b"]])
def test_labels_in_memory_keep_their_type_through_a_file(labels):
    X, y = gaussian_rows()
    rf.fit(X, [labels[code] for code in y], method="lda", positive=labels[1]).save("m.json")
    predicted = rf.load("m.json").predict(X).tolist()
    assert predicted == [labels[code] for code in rf.LinearDiscriminant().fit(X, y).predict(X)]
    assert type(predicted[0]) is type(labels[0])
    with pytest.warns(rf.RocfrontWarning, match="fitted on"):
        assert rf.load("m.json").evaluate(X, predicted).fp == 0


def test_messages_name_keywords_and_not_flags():
    with pytest.raises(rf.InputError, match="`max_fpr` and `minimax` are two objectives"):
        rf.fit(loans(50), max_fpr=0.05, minimax=True)
    with pytest.raises(TypeError, match="'max_frp'"):
        rf.fit(loans(50), max_frp=0.05)


@pytest.mark.slow
def test_results_pickle_and_show_themselves_in_a_notebook(capped):
    model, table = rf.load(capped), loans(300, seed=1)
    for result in (model, model.evaluate(table), rf.compare(table, methods=["lda"], splits=2)):
        assert pickle.loads(pickle.dumps(result)).summary() == result.summary()
        assert result._repr_html_().startswith("<iframe") and "&lt;svg" in result._repr_html_()


def test_plots_take_and_return_axes(capped):
    model, table = rf.load(capped), loans(300, seed=1)
    plots = [model.plot, model.evaluate(table).plot, rf.compare(table, methods=["lda"], splits=2).plot]
    plots += [lambda ax, kind=kind: model.plot(ax, kind=kind) for kind in ("zoom", "scores", "prevalence")]
    for plot in [*plots, lambda ax: rf.plot_frontier(rf.Frontier(*random_moments(0)), ax)]:
        ax = Figure().subplots()
        assert plot(ax) is ax and ax.lines


def test_every_public_name_loads_and_is_documented():
    assert {"fit", "MaxFPR", "__version__"} < set(rf.__all__) <= set(dir(rf))
    assert all(getattr(rf, name).__doc__ for name in rf.__all__)


def test_the_training_rows_are_known_again_in_memory():
    table = loans()
    model = rf.fit(table, method="lda")
    with pytest.raises(rf.InputError, match="never seen"):
        model.certify(table[table.columns[::-1]].copy(), max_fpr=0.05)
    with pytest.warns(rf.RocfrontWarning, match="training rates"):
        assert model.evaluate(table.drop(columns="status"), table.status).source == "training"
    assert model.certify(loans(seed=1), max_fpr=0.02).certificate.bound == 0.02


def test_columns_without_names_are_never_matched_wrongly():
    X, y = gaussian_rows()
    model = rf.fit(pd.DataFrame(np.c_[X, y]), target=4, method="lda")
    assert model.decision_function(pd.DataFrame(X)[[3, 2, 1, 0]]) == pytest.approx(model.decision_function(X))
    with pytest.raises(rf.InputError, match="5 columns without names, and the model was fitted on 4"):
        rf.fit(X, y[:, None], method="lda").predict(np.c_[y, X])


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: rf.fit(X, np.eye(2)[y]),
        lambda X, y: rf.fit(X, y, minimax="no"),
        lambda X, y: rf.fit(X, y, group=y),
        lambda X, y: rf.fit(X, y, weight=y, method="lda"),
        lambda X, y: rf.compare(X, y, methods=[]),
        lambda X, y: rf.roc(X[:, 0], [None, *y[1:]]),
        lambda X, y: rf.plot_frontier(rf.ParetoClassifier().fit(X, y)),
        lambda X, y: rf.KernelParetoClassifier(standardize="no").fit(X, y),
        lambda X, y: rf.PlugInClassifier(rf.LogisticClassifier()).fit(X, y),
    ],
)
def test_an_argument_of_the_wrong_kind_is_refused(call):
    with pytest.raises(rf.InputError):
        call(*gaussian_rows())
