"""The objectives by name, and the one that some keywords state."""

from typing import Any

from rocfront.core.decisions.caps import MaxFlagged, MaxFPR, MinTPR
from rocfront.core.decisions.grey_zone import GreyZone
from rocfront.core.decisions.limit import Limit
from rocfront.core.decisions.objective import MinCost, Minimax, Objective, Tradeoff
from rocfront.core.decisions.predictive import MinNPV, MinPrecision
from rocfront.core.ground.errors import InputError, boolean, rate_of
from rocfront.core.ground.wording import flag

OBJECTIVES: dict[str, type[Objective]] = {
    kind.__name__: kind
    for kind in (MaxFPR, MinTPR, MinCost, Minimax, MinPrecision, MinNPV, MaxFlagged, GreyZone, Tradeoff)
}
"""By the names under which they are saved. Keywords state the first one that takes them all."""

_SYNONYMS = {"min_sensitivity": "min_tpr", "min_specificity": "max_fpr", "min_ppv": "min_precision"}


def objective_keywords() -> set[str]:
    return {keyword for kind in OBJECTIVES.values() for keyword in kind.keywords} | set(_SYNONYMS)


def objective_of(**keywords: Any) -> Objective | None:
    """The one objective that the keywords state, if they state any."""
    if not boolean("minimax", keywords.get("minimax") or False):
        keywords.pop("minimax", None)
    given = {keyword: value for keyword, value in keywords.items() if value is not None}
    if not given:
        return None

    standard = dict(_standard(keyword, value) for keyword, value in given.items())
    if len(standard) == len(given):
        for kind in OBJECTIVES.values():
            if standard.keys() <= kind.keywords.keys():
                return kind.from_keywords(standard)

    flags = [flag(keyword) for keyword in given if keyword != "prevalence"]
    if len(flags) == 1:
        raise InputError(
            f"--prevalence belongs to costs, a precision or an NPV, and {flags[0]} does not take it. Leave one out."
        )
    raise InputError(f"{' and '.join(flags)} are two objectives, and a rule can meet one. Give only one.")


def _standard(keyword: str, value: Any) -> tuple[str, Any]:
    if keyword not in _SYNONYMS:
        return keyword, value
    share = rate_of(flag(keyword), value)
    if keyword == "min_specificity":
        share = round(1 - share, 15)
    return _SYNONYMS[keyword], share


def certifiable(objective: Objective | None) -> Limit:
    """Return ``objective`` if it has a promise in it; by default a 5% cap on fpr."""
    if objective is None:
        return MaxFPR(0.05)
    if not isinstance(objective, Limit):
        raise InputError(
            "Only a cap or a floor can be certified: MaxFPR or MinTPR, MinPrecision or MinNPV, or MaxFlagged. "
            f"Got {objective!r}."
        )
    return objective
