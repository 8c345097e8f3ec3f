"""The objective that a user's keywords or flags state."""

import re
from datetime import timedelta
from typing import Any

from rocfront.core.deciding.named import OBJECTIVES, CutOff, JointLimits, NamedObjective, RiskCutOff
from rocfront.core.deciding.objective import Objective, Segments
from rocfront.core.ground.errors import InputError, boolean, rate_of
from rocfront.core.ground.wording import SECONDS_A_DAY, UNITS_OF_TIME, percent
from rocfront.options.request import ObjectiveOptions, Request
from rocfront.options.spelling import flag

_SYNONYMS = {"min_sensitivity": "min_tpr", "min_specificity": "max_fpr", "min_ppv": "min_precision"}
_OF_TIMING = ("hold_off", "on_delay")
_CAP = re.compile(r"fpr <= ([\d.e-]+)%")
_NUMBER = r"\d+\.?\d*|\.\d+"
_SHORT_UNITS = {unit[0]: unit for unit in UNITS_OF_TIME} | {
    "sec": "second",
    "min": "minute",
    "hr": "hour",
    "wk": "week",
}


def objective_keywords() -> set[str]:
    """Every keyword that may state an objective."""
    return {keyword for kind in OBJECTIVES.values() for keyword in kind.keywords} | set(_SYNONYMS)


def stated_objective(request: Request, like: NamedObjective | None = None) -> Objective | None:
    """The request's objective, which is either given whole or stated by keywords such as ``max_fpr``."""
    stated = objective_of(like, **request.values_of(ObjectiveOptions))
    if stated is not None and request.objective is not None:
        raise InputError(
            f"{request.objective} and {stated} are two objectives, and a rule can meet one. Give only one."
        )
    objective = stated or request.objective
    return _at_a_risk(objective) if isinstance(objective, CutOff) and request.score is None else objective


def _at_a_risk(given: CutOff) -> RiskCutOff:
    """Without a column to cut, a cut-off is one of the fitted model's probabilities."""
    if not 0 < given.parameters["cut_off"] < 1:
        raise InputError(
            f"--cut-off {given.cut_off:g} is no risk, such as 20%. If it is a value of one marker, name that column "
            "with --score."
        )
    return RiskCutOff(given.parameters["cut_off"], given.stated_prevalence)


def objective_of(like: NamedObjective | None = None, /, **keywords: Any) -> NamedObjective | None:
    """The one objective that the keywords state, if they state any.

    If they only change some parameters of the one ``like``, such as its rate, it keeps the others.
    """
    for switch in ("minimax", "youden", "frontier"):
        if not boolean(switch, keywords.get(switch) or False):
            keywords.pop(switch, None)
    given = {keyword: value for keyword, value in keywords.items() if value is not None}
    if not given:
        return None

    standard = dict(_standard(keyword, value) for keyword, value in given.items())
    is_once_each = len(standard) == len(given)
    if "max_alarms" in given:
        standard["alarm_period"] = _alarms_and_period(given["max_alarms"])[1]
    if like is not None and len(like.limits) == 1 and is_once_each and standard.keys() <= like.keywords.keys():
        return like.built(like.parameters | {like.keywords[keyword]: value for keyword, value in standard.items()})
    if like is not None and like.timing is not None and "max_alarms" in given:  # An audited set point keeps its timers.
        standard = {"hold_off": like.timing.hold_off, "on_delay": like.timing.on_delay} | standard
    for keyword in _OF_TIMING:
        if keyword in given and not given.keys() & {"max_alarms", "cut_off"}:
            raise InputError(
                f"{flag(keyword)} says when a flag raises an alarm. Give a limit on those with --max-alarms, "
                "or audit a set point with --cut-off."
            )
    has_several_limits = len(standard.keys() - {"prevalence"}) > 1
    for kind in OBJECTIVES.values():
        if is_once_each and standard.keys() <= kind.keywords.keys() and (has_several_limits or kind is not JointLimits):
            parameters = {
                kind.keywords[keyword]: value for keyword, value in standard.items() if kind.keywords[keyword]
            }
            return kind.built(parameters)

    flags = [flag(keyword) for keyword in given if keyword not in ("prevalence", *_OF_TIMING)]
    if len(flags) == 1:
        raise InputError(
            "--prevalence belongs to costs, a budget, a precision or an NPV, and to --youden, --f-beta and --cut-off. "
            f"{flags[0]} does not take it."
        )
    raise InputError(f"{' and '.join(flags)} are two objectives, and a rule can meet one. Give only one.")


def _standard(keyword: str, value: Any) -> tuple[str, Any]:
    """A keyword in its usual spelling. A cap, a floor or a prevalence may be written as 5%."""
    if keyword == "max_alarms":
        alarms, period = _alarms_and_period(value)
        value = alarms * SECONDS_A_DAY / period
    elif keyword in _OF_TIMING:
        value = _seconds(keyword, value)
    elif keyword.startswith(("max_", "min_")) or keyword == "prevalence":
        value = rate_of(flag(keyword), value)
    if keyword == "min_specificity":
        value = round(1 - value, 15)
    return _SYNONYMS.get(keyword, keyword), value


def _alarms_and_period(value: Any) -> tuple[float, float]:
    """The count and the seconds of a rate such as 2/day, or 1 per 8h."""
    found = re.fullmatch(rf"(?P<count>{_NUMBER}) *(?:/|per |an? ) *(?P<time>.+)", str(value).strip().lower())
    seconds = found and _length(found["time"], unwritten_count="1")
    if not (found and seconds):
        raise InputError(f"--max-alarms takes a rate with its unit, such as 2/day, 1/hour or 5/week; got {value!r}.")
    return float(found["count"]), float(seconds)


def _seconds(keyword: str, value: Any) -> float:
    """A length of time such as 30min, or a ``timedelta``."""
    seconds = value.total_seconds() if isinstance(value, timedelta) else _length(str(value).strip().lower())
    if seconds is None:
        raise InputError(f"{flag(keyword)} takes a time with its unit, such as 30min, 2h or 90s; got {value!r}.")
    return seconds


def _length(text: str, unwritten_count: str = "") -> float | None:
    if text == "0":
        return 0.0
    found = re.fullmatch(rf"(?P<count>{_NUMBER})? *(?P<unit>[a-z]+?)s?", text)
    count = found and (found["count"] or unwritten_count)
    if not (found and count and found["unit"] in _SHORT_UNITS.keys() | UNITS_OF_TIME.keys()):
        return None
    return float(count) * UNITS_OF_TIME[_SHORT_UNITS.get(found["unit"], found["unit"])]


def in_segments(objective: Objective, segments: Segments | None) -> Objective:
    """The objective in every one of the segments of ``--per``, if there are any."""
    if segments is None:
        return objective
    if not (objective.limits or objective.is_open) or objective.limits_predictive_value:
        raise InputError(
            f"--per keeps a cap, a floor or a budget in every segment, and the objective is {objective.describe()}. "
            "Give --max-fpr, --min-tpr or --max-flagged, or leave it out."
        )
    if segments.own_thresholds and objective.is_grey_zone:
        raise InputError(
            "A grey zone has one pair of thresholds for all segments. Leave out --own-thresholds, or fit each apart."
        )
    return Objective(objective.loss, objective.limits, segments)


def refuse_unfit_segments(objective: Objective, *, has_segments: bool, own_thresholds: bool) -> None:
    """Refuse ``--per`` or ``--own-thresholds`` where it cannot apply, before any row is read."""
    if own_thresholds and not has_segments:
        raise InputError("--own-thresholds gives each segment a threshold. Name the column of segments with --per.")
    in_segments(objective, Segments("", (), own_thresholds) if has_segments else None)


def ways_to_loosen(objective: Objective) -> list[str]:
    """How to ask for less, such as "raise --max-fpr"."""
    verbs = {"max": "raise", "min": "lower"}
    stated = getattr(objective, "parameters", {})
    keywords = [keyword for keyword, name in getattr(objective, "keywords", {}).items() if stated.get(name) is not None]
    return [f"{verbs[keyword[:3]]} {flag(keyword)}" for keyword in keywords if keyword[:3] in verbs]


def in_terms_of(request: Request, message: str) -> str:
    """Reword a message about a limit for a user who stated it by a synonym, such as ``--min-specificity``."""
    if request.min_specificity is not None:
        message = _CAP.sub(lambda found: f"specificity >= {percent(1 - float(found[1]) / 100)}", message)
        message = message.replace("Raise --max-fpr", "Lower --min-specificity")
        message = message.replace("raise --max-fpr", "lower --min-specificity")
    if request.min_sensitivity is not None:
        message = message.replace("--min-tpr", "--min-sensitivity").replace("tpr >=", "sensitivity >=")
    if request.min_ppv is not None:
        message = message.replace("--min-precision", "--min-ppv").replace("precision >=", "PPV >=")
    return message
