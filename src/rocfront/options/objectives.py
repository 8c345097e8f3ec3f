"""The objective that a user's keywords or flags state."""

from collections.abc import Sequence
from typing import Any

from rocfront.core.deciding.named import OBJECTIVES, NamedObjective
from rocfront.core.deciding.objective import Objective, Segments
from rocfront.core.ground.errors import InputError, boolean, rate_of
from rocfront.options.spelling import flag

_SYNONYMS = {"min_sensitivity": "min_tpr", "min_specificity": "max_fpr", "min_ppv": "min_precision"}


def objective_keywords() -> set[str]:
    """Every keyword that may state an objective."""
    return {keyword for kind in OBJECTIVES.values() for keyword in kind.keywords} | set(_SYNONYMS)


def objective_of(**keywords: Any) -> NamedObjective | None:
    """The one objective that the keywords state, if they state any."""
    if not boolean("minimax", keywords.get("minimax") or False):
        keywords.pop("minimax", None)
    given = {keyword: value for keyword, value in keywords.items() if value is not None}
    if not given:
        return None

    standard = dict(_standard(keyword, value) for keyword, value in given.items())
    for kind in OBJECTIVES.values():
        if len(standard) == len(given) and standard.keys() <= kind.keywords.keys():
            parameters = {
                kind.keywords[keyword]: value for keyword, value in standard.items() if kind.keywords[keyword]
            }
            return kind.built(parameters)

    flags = [flag(keyword) for keyword in given if keyword != "prevalence"]
    if len(flags) == 1:
        raise InputError(
            f"--prevalence belongs to costs, a precision or an NPV, and {flags[0]} does not take it. Leave one out."
        )
    raise InputError(f"{' and '.join(flags)} are two objectives, and a rule can meet one. Give only one.")


def _standard(keyword: str, value: Any) -> tuple[str, Any]:
    """A keyword in its usual spelling. A cap, a floor or a prevalence may be written as 5%."""
    if keyword.startswith(("max_", "min_")) or keyword == "prevalence":
        value = rate_of(flag(keyword), value)
    if keyword == "min_specificity":
        value = round(1 - value, 15)
    return _SYNONYMS.get(keyword, keyword), value


def in_segments(objective: Objective, column: str | None, levels: Sequence[str], *, own_thresholds: bool) -> Objective:
    """The objective in every level of the column of ``--per``, if there is one."""
    if column is None:
        if boolean("own_thresholds", own_thresholds):
            raise InputError("--own-thresholds gives each segment a threshold. Name the column of segments with --per.")
        return objective

    if not objective.limits or objective.needs_pilot:
        raise InputError(
            f"--per keeps a cap, a floor or a budget in every segment, and the objective is {objective.describe()}. "
            "Give --max-fpr, --min-tpr or --max-flagged, or leave it out."
        )
    if own_thresholds and len(objective.limits) > 1:
        raise InputError(
            "A grey zone has one pair of thresholds for all segments. Leave out --own-thresholds, or fit each apart."
        )
    return Objective(objective.loss, objective.limits, Segments(column, tuple(levels), own_thresholds))


def ways_to_loosen(objective: Objective) -> list[str]:
    """How to ask for less, such as "raise --max-fpr"."""
    verbs = {"max": "raise", "min": "lower"}
    keywords = getattr(objective, "keywords", ())
    return [f"{verbs[keyword[:3]]} {flag(keyword)}" for keyword in keywords if keyword[:3] in verbs]
