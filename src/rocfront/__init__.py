"""rocfront: two-class decisions whose two errors matter unequally.

Names load on first use, so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rocfront._pickles import find_old_modules
from rocfront._version import __version__

if TYPE_CHECKING:
    from rocfront.api.jobs import compare, fit, inspect, read_table
    from rocfront.api.model import Model, load, save
    from rocfront.api.plots import plot_boundary, plot_frontier
    from rocfront.api.results import Comparison, Evaluation, Inspection
    from rocfront.api.scores import certify, roc
    from rocfront.core.decisions.caps import MaxFlagged, MaxFPR, MinTPR
    from rocfront.core.decisions.certificate import Certificate
    from rocfront.core.decisions.grey_zone import GreyZone
    from rocfront.core.decisions.objective import MinCost, Minimax, Tradeoff
    from rocfront.core.decisions.predictive import MinNPV, MinPrecision
    from rocfront.core.decisions.roc import Roc
    from rocfront.core.ground.errors import InputError, RocfrontWarning
    from rocfront.core.learning.selection import Selection
    from rocfront.core.theory.bayes import BayesRule
    from rocfront.core.theory.frontier import Frontier
    from rocfront.core.theory.moments import Moments
    from rocfront.core.theory.rates import ScaleMixture, StudentT
    from rocfront.core.theory.rules import Curve, Rule
    from rocfront.core.theory.uncertainty import Uncertainty
    from rocfront.estimators.auto import AutoClassifier
    from rocfront.estimators.certified import CertifiedClassifier
    from rocfront.estimators.discriminant import LinearDiscriminant, QuadraticDiscriminant
    from rocfront.estimators.encoder import TableEncoder
    from rocfront.estimators.kernel import KernelParetoClassifier
    from rocfront.estimators.logistic import LogisticClassifier, SigmoidAdaline
    from rocfront.estimators.pareto import ParetoClassifier
    from rocfront.estimators.regression import LeastSquaresClassifier, PlugInClassifier
    from rocfront.estimators.smoothed import SmoothedParetoClassifier
    from rocfront.tables.label_forms import convert_labels

_HOMES = {
    "compare": "api.jobs",
    "fit": "api.jobs",
    "inspect": "api.jobs",
    "plot_boundary": "api.plots",
    "plot_frontier": "api.plots",
    "read_table": "api.jobs",
    "Model": "api.model",
    "load": "api.model",
    "save": "api.model",
    "Comparison": "api.results",
    "Evaluation": "api.results",
    "Inspection": "api.results",
    "certify": "api.scores",
    "roc": "api.scores",
    "BayesRule": "core.theory.bayes",
    "Certificate": "core.decisions.certificate",
    "InputError": "core.ground.errors",
    "RocfrontWarning": "core.ground.errors",
    "Frontier": "core.theory.frontier",
    "Moments": "core.theory.moments",
    "MaxFPR": "core.decisions.caps",
    "MaxFlagged": "core.decisions.caps",
    "MinPrecision": "core.decisions.predictive",
    "MinNPV": "core.decisions.predictive",
    "GreyZone": "core.decisions.grey_zone",
    "MinCost": "core.decisions.objective",
    "MinTPR": "core.decisions.caps",
    "Minimax": "core.decisions.objective",
    "Tradeoff": "core.decisions.objective",
    "ScaleMixture": "core.theory.rates",
    "StudentT": "core.theory.rates",
    "Roc": "core.decisions.roc",
    "Curve": "core.theory.rules",
    "Rule": "core.theory.rules",
    "Selection": "core.learning.selection",
    "Uncertainty": "core.theory.uncertainty",
    "AutoClassifier": "estimators.auto",
    "CertifiedClassifier": "estimators.certified",
    "LinearDiscriminant": "estimators.discriminant",
    "QuadraticDiscriminant": "estimators.discriminant",
    "TableEncoder": "estimators.encoder",
    "KernelParetoClassifier": "estimators.kernel",
    "LogisticClassifier": "estimators.logistic",
    "SigmoidAdaline": "estimators.logistic",
    "ParetoClassifier": "estimators.pareto",
    "LeastSquaresClassifier": "estimators.regression",
    "PlugInClassifier": "estimators.regression",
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
    "GreyZone",
    "InputError",
    "Inspection",
    "KernelParetoClassifier",
    "LeastSquaresClassifier",
    "LinearDiscriminant",
    "LogisticClassifier",
    "MaxFPR",
    "MaxFlagged",
    "MinCost",
    "MinNPV",
    "MinPrecision",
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
    "plot_boundary",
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


find_old_modules()
