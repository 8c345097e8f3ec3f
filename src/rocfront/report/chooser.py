"""The points of a curve that a report offers, each with its counts and the command that takes it."""

import shlex
from dataclasses import dataclass

from rocfront.core.ground.wording import percent, rate, roundest
from rocfront.core.measuring.rate import FPR
from rocfront.jobs.menu import Menu, MenuPoint
from rocfront.model.outcome import Outcome
from rocfront.model.saved_model import SavedModel
from rocfront.report.outcome import counts_words, normal_words
from rocfront.report.phrases import interval

# An expected cut-off is shown to within this share of its distance from the nearest other.
_ROUNDING = 0.1
_USUAL_FPR = 0.04


@dataclass(frozen=True)
class Stop:
    """One point that can be had: the present rule, or the rule that ``command`` would give."""

    name: str
    fpr: float
    tpr: float | None
    outcome: Outcome | None
    words: str
    caught: str
    precision: str
    cut_off: str
    command: str | None = None


def stops_of(model: SavedModel, menu: Menu, file: str | None = None) -> list[Stop]:
    """The lines of the model's menu, with the present rule among them, by rising false alarms."""
    objective = model.objective.restored()
    own_cap = objective.limits[0].bound if [limit.rate for limit in objective.limits] == [FPR] else None
    has_own_stop = not objective.is_open and (model.assessment is not None or model.certificate is not None)
    points = [point for point in menu.points if not (has_own_stop and point.max_fpr == own_cap)]
    # A rule with no promise is looser than its name suggests, and is not offered among those that have one.
    strictest_proved = min((point.fpr.value for point in menu.points if point.provable), default=1.0)
    points = [point for point in points if point.provable or point.fpr.value < strictest_proved]
    stops = [_of_a_cap(model, menu, point, file or "MODEL") for point in points]
    return sorted([*stops, _present(model)] if has_own_stop else stops, key=lambda stop: stop.fpr)


def first_stop(stops: list[Stop]) -> Stop:
    """Where the chooser starts: at the present rule, or at a usual limit if none has been chosen."""
    return min(stops, key=lambda stop: (stop.command is not None, abs(stop.fpr - _USUAL_FPR)))


def example_words(stops: list[Stop]) -> str:
    """The counts with which the summary of a model opens while it has no limit."""
    stop = first_stop(stops)
    return f"{stop.words} That is one choice of limit: {stop.name[0].lower()}{stop.name[1:]}."


def _present(model: SavedModel) -> Stop:
    known = model.assessment
    cut_off = (
        "that of its segment" if model.decision.by_segment else f"{model.scale.shown(model.decision.cut.upper):.12g}"
    )
    if (given := model.objective.restored().cut_off) is not None:
        cut_off = f"{given:.15g}"
    if known is None:
        assert model.certificate is not None
        fpr = model.certificate.expected
        return Stop("The present rule", fpr, None, None, normal_words(fpr), interval(None), rate(None), cut_off)

    outcome = Outcome.of(known)
    words = counts_words(model, outcome, "are")
    return Stop(
        "The present rule",
        known.fpr.value,
        known.tpr.value,
        outcome,
        words,
        interval(known.tpr),
        rate(known.here.positive[0]),
        cut_off,
    )


def _of_a_cap(model: SavedModel, menu: Menu, point: MenuPoint, file: str) -> Stop:
    outcome, words = None, normal_words(point.fpr.value)
    if point.tpr is not None and menu.prevalence is not None:
        mean_amount = model.assessment.mean_amount if model.assessment else None
        money = (mean_amount, point.amount_caught.value) if mean_amount and point.amount_caught else None
        outcome = Outcome.expected(menu.prevalence, point.tpr.value, point.fpr.value, money=money)
        words = counts_words(model, outcome, "are")

    cut_off = "that of its segment"
    if point.cut_off is not None:
        distances = [abs(other.cut_off - point.cut_off) for other in menu.points if other.cut_off is not None]
        cut_off = f"about {roundest(point.cut_off, _ROUNDING * min(filter(None, distances), default=0.0)):.12g}"
    cap, guarantee = percent(point.max_fpr), "" if point.provable else " --guarantee none"
    return Stop(
        name=f"At most {cap} false alarms" if point.provable else f"About {cap} false alarms, with no promise",
        fpr=point.fpr.value,
        tpr=point.tpr.value if point.tpr else None,
        outcome=outcome,
        words=words,
        caught=interval(point.tpr),
        precision=rate(point.precision.value if point.precision else None),
        cut_off=cut_off,
        command=f"rocfront choose {shlex.quote(file)} --max-fpr {cap}{guarantee} --out chosen.json",
    )
