"""A fitted estimator as a saved model."""

from typing import Any

from rocfront.columns.encoding import Encoding
from rocfront.columns.numeric import NumericColumn
from rocfront.core.ground.errors import InputError
from rocfront.core.scores.scorer import Form
from rocfront.estimators.sparse import EncodedScore
from rocfront.model.saved_model import Labels, SavedModel, SavedObjective
from rocfront.tables.names import distinct_names


def as_saved(estimator: Any) -> SavedModel:
    """A fitted two-class estimator as a ``SavedModel``. One whose score is code, not data, is refused."""
    name = type(estimator).__name__
    form, encoding = estimator._scorer, None
    if isinstance(form, EncodedScore):
        encoding, form = form.encoding, form.form
    classes = len(estimator.classes_)
    if classes != 2:
        raise InputError(f"A model file holds a rule for two classes, and this {name} has {classes}. Pickle it.")
    if not (isinstance(form, Form) and form.is_data):
        raise InputError(
            f"This {name} holds a function or another library's estimator, and a model file holds only data. Pickle it."
        )

    columns = distinct_names(getattr(estimator, "feature_names_in_", [""] * form.n_features))
    certificate = getattr(estimator, "certificate_", None)
    return SavedModel(
        target=None,
        labels=Labels(*estimator._by_role(estimator.classes_.tolist())),
        objective=SavedObjective.of(estimator._stated_objective()),
        method=name,
        basis=form.basis,
        certificate=certificate.for_margins() if certificate else None,
        encoding=encoding or Encoding([NumericColumn(column) for column in columns]),
        score=form,
        decision=estimator._decision,
    )
