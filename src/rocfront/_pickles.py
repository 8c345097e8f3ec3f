"""What the pickles of release 0.1 need: its modules, its classes, and its estimators' state.

Nothing else knows of that release's layout.
"""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_THEORY = ("bayes", "covariance", "frontier", "gaussians", "moments", "pencil", "rates", "rules", "uncertainty")
_MOVED = {
    **{f"core.{name}": [f"core.theory.{name}"] for name in _THEORY},
    "core.bases": [],
    "core.bases.kernel": ["core.learning.bases.kernel"],
    "core.certificate": ["core.decisions.certificate", "core.decisions.limit"],
    "core.errors": ["core.ground.errors"],
    "core.intervals": ["core.decisions.intervals"],
    "core.kernels": ["core.scores.kernel"],
    "core.learners": [],
    "core.learners.learner": ["core.learning.learners.learner"],
    "core.objectives": ["core.decisions.sentences"],
    "core.roc": ["core.decisions.roc"],
    "core.scorers": ["core.scores.forms"],
    "core.selection": ["core.learning.selection"],
    "core.training": [],
    "core.validation": [],
    "estimators.plug_in": ["estimators.regression"],
    "estimators.wrapped": [],
    "model.record": ["model.fit_summary", "core.learning.learners.learner"],
    "model.reference": ["model.drift_baseline"],
    "model.saved": ["model.schema"],
}
"""Each old module, and those in which its classes are now."""
_RENAMED = {"Record": "FitSummary", "Reference": "DriftBaseline", "ColumnReference": "ColumnBaseline"}


class _State:
    """An object of a class that is gone, with its attributes."""


class _Shifted:
    """A score that was code, with its threshold in an intercept."""

    def __init__(self, intercept: float, *fields: Any) -> None:
        self.intercept = intercept
        self.fields = fields

    def current(self) -> Any:
        if len(self.fields) == 1:
            return import_module("rocfront.estimators.regression").Predictions(*self.fields)
        return import_module("rocfront.foreign").ForeignScore(*self.fields)


def _saved_model(**fields: Any) -> Any:
    return import_module("rocfront.model.schema").SavedModel(decision=_threshold(0.0), **fields)


def _threshold(value: float) -> Any:
    return import_module("rocfront.core.decisions.decision").Threshold(value)


_GONE = {
    **dict.fromkeys(("Fit", "Trained", "Scale", "Validation"), _State),
    **dict.fromkeys(("Foreign", "_Predictions"), _Shifted),
    "SavedModel": _saved_model,
}


def upgraded_state(state: dict[str, Any]) -> dict[str, Any]:
    """An estimator's attributes as they are today. Release 0.1 had ``_fit``, with the threshold in its score."""
    if "_fit" not in state:
        return state
    current = {name: value for name, value in state.items() if name not in ("_fit", "_trained")}
    scorer = state["_fit"].scorer
    current["_scorer"], current["_decision"] = scorer, _threshold(0.0)
    if isinstance(scorer, _Shifted):
        current["_scorer"], current["_decision"] = scorer.current(), _threshold(-scorer.intercept)
    if isinstance(state.get("_regression"), _Shifted):
        current["_regression"] = state["_regression"].current()
    return current


class _OldModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, *details: Any) -> ModuleSpec | None:
        if name.startswith("rocfront.") and name.removeprefix("rocfront.") in _MOVED:
            return ModuleSpec(name, self, is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        homes = _MOVED[module.__name__.removeprefix("rocfront.")]

        def find(name: str) -> Any:
            if name in _GONE:
                return _GONE[name]
            for home in homes:
                found = vars(import_module(f"rocfront.{home}")).get(_RENAMED.get(name, name))
                if found is not None:
                    return found
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = find


def find_old_modules() -> None:
    sys.meta_path.append(_OldModules())
