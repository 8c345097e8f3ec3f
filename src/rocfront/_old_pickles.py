"""Loading pickles of formats 1 and 2, which name classes by modules that no longer exist.

A class whose fields are unchanged is looked up in today's modules. Any other is read as the plain data of a model
file, which ``Model`` and the estimators then migrate. Nothing here runs until such a pickle is opened.
"""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

_GONE = {
    "core": "bases bases.kernel bayes certificate covariance errors frontier gaussians intervals kernels learners "
    "learners.learner moments objectives pencil rates roc rules scorers selection training uncertainty validation "
    "decisions decisions.caps decisions.certificate decisions.decision decisions.grey_zone decisions.intervals "
    "decisions.limit decisions.objective decisions.predictive decisions.roc learning.repeats "
    "deciding.intervals learning.bases.kernel theory",
    "core.theory": "bayes covariance frontier gaussians moments pencil rates rules uncertainty",
    "estimators": "discriminant kernel logistic pareto plug_in regression smoothed wrapped",
    "model": "fit_summary record reference saved schema",
    "tables": "encoding",
}
_TODAY = {
    "core.deciding": "quota",
    "core.measuring": "covariance intervals moments roc",
    "core.ground": "errors",
    "core.textbook": "bayes frontier gaussians kernel_basis pencil rates rules uncertainty",
    "core.scores": "forms kernel",
    "core.learning": "learners.learner selection",
    "estimators.textbook": "discriminant kernel logistic pareto regression smoothed",
    "columns": "encoding kinds segmentation",
    "model": "assessment drift_baseline fingerprints reading saved_model",
}
_RENAMED = {"Reference": "DriftBaseline", "ColumnReference": "ColumnBaseline"}


def _modules(packages: dict[str, str]) -> list[str]:
    return [f"rocfront.{package}.{module}" for package, modules in packages.items() for module in modules.split()]


def _objective(name: str) -> type:
    """A class that loads an objective which was pickled as its parameters, by building today's class from them."""
    today = getattr(import_module("rocfront"), name)

    class Old:
        def __new__(cls) -> Any:
            return today() if name == "Minimax" else super().__new__(cls)

        def __setstate__(self, parameters: dict[str, Any]) -> None:
            vars(self).update(vars(today(**parameters)))
            self.__class__ = today

    return Old


def _with_intercept(module: str, name: str) -> Any:
    """Format 1 kept an intercept beside a score that was code."""

    def build(intercept: float, *fields: Any) -> Any:
        scorer = getattr(import_module(module), name)(*fields)
        vars(scorer)["intercept"] = intercept
        return scorer

    return build


def _certificate(**fields: Any) -> Any:
    from msgspec import convert, to_builtins

    from rocfront.core.deciding.certificate import Certificate
    from rocfront.model.migrations import certificate_from_version_2

    return convert(certificate_from_version_2(to_builtins(fields)), Certificate)


_OBJECTIVES = "MaxFPR MinTPR MaxFlagged MinPrecision MinNPV GreyZone MinCost Minimax Tradeoff"
_STAND_INS: dict[str, Any] = {
    **dict.fromkeys(("SavedModel", "FitSummary", "Record", "Reading"), dict),
    **dict.fromkeys(("Fit", "Note", "Trained", "Scale", "Validation"), SimpleNamespace),
    "Certificate": _certificate,
    "Threshold": lambda value: {"kind": "threshold", "value": value},
    "Band": lambda lower, upper: {"kind": "band", "lower": lower, "upper": upper},
    "PerSegment": lambda own, otherwise: {"kind": "per-segment", "thresholds": own, "otherwise": otherwise},
    "Alternative": lambda words, flags, fpr, tpr: {"words": words, "flags": flags, "fpr": fpr, "tpr": tpr},
    "Foreign": _with_intercept("rocfront.foreign", "ForeignScore"),
    "_Predictions": _with_intercept("rocfront.estimators.textbook.regression", "Predictions"),
}


def _old_class(name: str) -> Any:
    if name in _STAND_INS:
        return _STAND_INS[name]
    if name in _OBJECTIVES.split():
        return _objective(name)

    for module in () if name.startswith("__") else _modules(_TODAY):
        found = vars(import_module(module)).get(_RENAMED.get(name, name))
        if found is not None:
            return found
    raise AttributeError(f"rocfront has never pickled a {name!r}")


class _OldModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, *details: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _modules(_GONE) else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _old_class


def find_old_modules() -> None:
    """Let ``pickle`` import the modules that are gone. Python asks only after it has looked everywhere else."""
    sys.meta_path.append(_OldModules())
