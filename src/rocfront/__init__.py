"""rocfront: two-class decisions whose two errors matter unequally.

Names load on first use, so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rocfront._version import __version__

if TYPE_CHECKING:
    from rocfront.api.jobs import compare, fit, inspect, plot_frontier, read_table
    from rocfront.api.model import Model, load, save
    from rocfront.api.results import Comparison, Evaluation, Inspection
    from rocfront.api.scores import certify, roc
    from rocfront.core.bayes import BayesRule
    from rocfront.core.certificate import Certificate
    from rocfront.core.errors import InputError, RocfrontWarning
    from rocfront.core.frontier import Frontier
    from rocfront.core.moments import Moments
    from rocfront.core.objectives import MaxFPR, MinCost, Minimax, MinTPR, Tradeoff
    from rocfront.core.rates import ScaleMixture, StudentT
    from rocfront.core.roc import Roc
    from rocfront.core.rules import Curve, Rule
    from rocfront.core.selection import Selection
    from rocfront.core.uncertainty import Uncertainty
    from rocfront.estimators.auto import AutoClassifier
    from rocfront.estimators.certified import CertifiedClassifier
    from rocfront.estimators.discriminant import LinearDiscriminant, QuadraticDiscriminant
    from rocfront.estimators.encoder import TableEncoder
    from rocfront.estimators.kernel import KernelParetoClassifier
    from rocfront.estimators.logistic import LogisticClassifier, SigmoidAdaline
    from rocfront.estimators.pareto import ParetoClassifier
    from rocfront.estimators.plug_in import LeastSquaresClassifier, PlugInClassifier
    from rocfront.estimators.smoothed import SmoothedParetoClassifier
    from rocfront.tables.label_forms import convert_labels

_HOMES = {
    "compare": "api.jobs",
    "fit": "api.jobs",
    "inspect": "api.jobs",
    "plot_frontier": "api.jobs",
    "read_table": "api.jobs",
    "Model": "api.model",
    "load": "api.model",
    "save": "api.model",
    "Comparison": "api.results",
    "Evaluation": "api.results",
    "Inspection": "api.results",
    "certify": "api.scores",
    "roc": "api.scores",
    "BayesRule": "core.bayes",
    "Certificate": "core.certificate",
    "InputError": "core.errors",
    "RocfrontWarning": "core.errors",
    "Frontier": "core.frontier",
    "Moments": "core.moments",
    "MaxFPR": "core.objectives",
    "MinCost": "core.objectives",
    "MinTPR": "core.objectives",
    "Minimax": "core.objectives",
    "Tradeoff": "core.objectives",
    "ScaleMixture": "core.rates",
    "StudentT": "core.rates",
    "Roc": "core.roc",
    "Curve": "core.rules",
    "Rule": "core.rules",
    "Selection": "core.selection",
    "Uncertainty": "core.uncertainty",
    "AutoClassifier": "estimators.auto",
    "CertifiedClassifier": "estimators.certified",
    "LinearDiscriminant": "estimators.discriminant",
    "QuadraticDiscriminant": "estimators.discriminant",
    "TableEncoder": "estimators.encoder",
    "KernelParetoClassifier": "estimators.kernel",
    "LogisticClassifier": "estimators.logistic",
    "SigmoidAdaline": "estimators.logistic",
    "ParetoClassifier": "estimators.pareto",
    "LeastSquaresClassifier": "estimators.plug_in",
    "PlugInClassifier": "estimators.plug_in",
    "SmoothedParetoClassifier": "estimators.smoothed",
    "convert_labels": "tables.label_forms",
}

__all__ = [
    "AutoClassifier",
    "BayesRule",
    "Certificate",
    "CertifiedClassifier",
    "Comparison",
    "Curve",
    "Evaluation",
    "Frontier",
    "InputError",
    "Inspection",
    "KernelParetoClassifier",
    "LeastSquaresClassifier",
    "LinearDiscriminant",
    "LogisticClassifier",
    "MaxFPR",
    "MinCost",
    "MinTPR",
    "Minimax",
    "Model",
    "Moments",
    "ParetoClassifier",
    "PlugInClassifier",
    "QuadraticDiscriminant",
    "Roc",
    "RocfrontWarning",
    "Rule",
    "ScaleMixture",
    "Selection",
    "SigmoidAdaline",
    "SmoothedParetoClassifier",
    "StudentT",
    "TableEncoder",
    "Tradeoff",
    "Uncertainty",
    "__version__",
    "certify",
    "compare",
    "convert_labels",
    "fit",
    "inspect",
    "load",
    "plot_frontier",
    "read_table",
    "roc",
    "save",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rocfront' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"rocfront.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
