"""What a pass over the rows must not be fooled by."""

import numpy as np
import pytest

import rocfront as rf
from benchmarks.populations import draw
from rocfront.dataset import counting
from tests.helpers import fitted, gaussian_rows, loans, notes_of, refusal, write


@pytest.mark.usefixtures("small_batches")
def test_a_file_that_is_replaced_while_it_is_read_is_refused(monkeypatch):
    pipeline = counting.fit_rule

    def replace_and_fit(*arguments):
        write(loans(3000, seed=1))
        return pipeline(*arguments)

    monkeypatch.setattr(counting, "fit_rule", replace_and_fit)
    assert "changed while it was read" in refusal("fit --max-fpr 5%", write(loans(3000)))


@pytest.mark.usefixtures("small_batches")
def test_a_frame_whose_order_changes_never_lends_its_held_out_rows():
    from dask import dataframe

    table = draw("clean", 3000, 0)
    shuffling = dataframe.from_pandas(table, 2).map_partitions(lambda part: part.sample(frac=1), meta=table[:0])
    model = fitted(shuffling, max_fpr=0.1, method="lda")
    assert "another order" in notes_of(model) and model.to_dict()["fitted_rows"] < 600


def test_counted_lines_give_the_expanded_tables_figures():
    table = draw("grades", 5000, 0)
    counted = rf.fit(
        table.value_counts().reset_index(), target="label", weight="count", weight_kind="counts", method="logistic"
    )
    expanded = rf.fit(table, method="logistic")
    for name in ("fpr", "tpr", "auc"):
        assert getattr(counted.assessment, name).value == pytest.approx(
            getattr(expanded.assessment, name).value, abs=0.01
        )
    assert counted.probability(table).mean() == pytest.approx(table.label.mean(), abs=0.01)


def test_masked_values_are_never_used():
    X, y = gaussian_rows()
    masked = np.ma.masked_greater(X, 1)
    for call in (lambda: rf.roc(masked[:, 0], y), lambda: rf.LogisticClassifier().fit(masked, y)):
        with pytest.raises(rf.InputError, match="masked"):
            call()
