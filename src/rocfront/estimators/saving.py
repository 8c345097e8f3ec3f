"""A fitted estimator as a saved model."""

from typing import Any, get_args

from msgspec import structs

from rocfront.core.errors import InputError
from rocfront.core.kernels import CallableKernel
from rocfront.core.scorers import Additive, AnyScorer, KernelExpansion, Sum
from rocfront.model.saved import Labels, SavedModel, SavedObjective
from rocfront.tables.encoding import Encoding, NumericColumn
from rocfront.tables.names import distinct_names

_BASES: dict[type, str] = {KernelExpansion: "kernel", Sum: "kernel", Additive: "spline"}


def as_saved(estimator: Any) -> SavedModel:
    name, score = type(estimator).__name__, estimator._fit.scorer
    if (classes := len(estimator.classes_)) != 2:
        raise InputError(f"A model file holds a rule for two classes, and this {name} has {classes}. Pickle it.")
    if not isinstance(score, get_args(AnyScorer)) or isinstance(getattr(score, "kernel", None), CallableKernel):
        raise InputError(
            f"This {name} holds a function or another library's estimator, and a model file holds only data. Pickle it."
        )
    columns = distinct_names(getattr(estimator, "feature_names_in_", [""] * score.n_features))
    certificate = getattr(estimator, "certificate_", None)
    return SavedModel(
        target=None,
        labels=Labels(*estimator._by_role(estimator.classes_.tolist())),
        objective=SavedObjective.of(estimator._stated_objective()),
        method=name,
        basis=_BASES.get(type(score), "linear"),
        certificate=certificate and structs.replace(certificate, threshold=0.0),
        encoding=Encoding([NumericColumn(column) for column in columns]),
        score=score,
    )
