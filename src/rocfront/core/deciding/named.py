"""The objectives that users name. Each builds an ``Objective``, and remembers its own parameters."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from rocfront.core.deciding.alarm_timing import AlarmTiming
from rocfront.core.deciding.limit import Limit
from rocfront.core.deciding.loss import (
    AnyPoint,
    BalancedError,
    BestRate,
    Cost,
    FScoreShortfall,
    Loss,
    MarginRatio,
    MostIncidents,
    ShareUndecided,
    WorseError,
)
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.errors import InputError, above, at_least_zero, proportion, real
from rocfront.core.ground.pickling import public
from rocfront.core.ground.wording import SECONDS_A_DAY, percent
from rocfront.core.measuring.cases import FLAGGED
from rocfront.core.measuring.rate import FALSE_ALARMS, FNR, FPR, NPV, PRECISION, SHARE_FLAGGED, TNR, TPR

_MOST_ALARMS_A_DAY = 1440
_MOST_BETA = 1000
_TIMING_KEYWORDS = {"hold_off": "hold_off_seconds", "on_delay": "on_delay_seconds"}
_LIMITED = {"max_fpr": FPR, "max_flagged": SHARE_FLAGGED, "min_precision": PRECISION, "min_tpr": TPR, "min_npv": NPV}


class NamedObjective(Objective):
    """An objective that can be saved: as its class's name, and the ``parameters`` that build it again."""

    keywords: ClassVar[Mapping[str, str]] = {}
    """The keywords of ``rf.fit`` that state it, each with the parameter that it sets."""
    parameters: dict[str, Any]

    def __init__(self, loss: Loss, *limits: Limit, **parameters: float | None) -> None:
        super().__init__(loss, limits)
        vars(self).update(parameters, parameters=parameters)

    @classmethod
    def built(cls, parameters: Mapping[str, Any]) -> Self:
        """The objective of this kind that has these parameters."""
        return cls(**parameters)

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{type(self).__name__}({arguments})"

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), tuple(self.parameters.values())


@public
class MaxFPR(NamedObjective):
    """The greatest true positive rate with a false positive rate of at most ``rate``."""

    keywords: ClassVar = {"max_fpr": "rate"}

    def __init__(self, rate: float) -> None:
        rate = proportion("The rate of MaxFPR", rate)
        super().__init__(BestRate(TPR), Limit(FPR, rate), rate=rate)


@public
class MinTPR(NamedObjective):
    """The least false positive rate with a true positive rate of at least ``rate``."""

    keywords: ClassVar = {"min_tpr": "rate"}

    def __init__(self, rate: float) -> None:
        rate = proportion("The rate of MinTPR", rate)
        super().__init__(BestRate(FPR), Limit(TPR, rate), rate=rate)


@public
class MaxFlagged(NamedObjective):
    """The greatest true positive rate with at most ``rate`` of all rows flagged: a review budget.

    ``prevalence`` is the share of positives where the rule will be used. None means the sample's.
    """

    keywords: ClassVar = {"max_flagged": "rate", "prevalence": "prevalence"}
    prevalence: float | None = None

    def __init__(self, rate: float, prevalence: float | None = None) -> None:
        rate, prevalence = proportion("The rate of MaxFlagged", rate), _checked_prevalence(prevalence)
        super().__init__(BestRate(TPR), Limit(SHARE_FLAGGED, rate, prevalence), rate=rate, prevalence=prevalence)


@public
class MaxAlarms(NamedObjective):
    """The most incidents caught with at most ``per_day`` false alarms a day. It takes a table with times.

    An alarm is raised when every reading for ``on_delay_seconds`` has been flagged, unless that was also so within the
    last ``hold_off_seconds``. By default the hold-off is 30 minutes, or two steps if the readings are further apart.
    ``period_seconds`` is only the unit in which summaries word the limit.
    """

    keywords: ClassVar = {"max_alarms": "per_day", **_TIMING_KEYWORDS, "alarm_period": "period_seconds"}

    def __init__(
        self,
        per_day: float,
        hold_off_seconds: float | None = None,
        on_delay_seconds: float = 0.0,
        period_seconds: float = SECONDS_A_DAY,
    ) -> None:
        per_day, period = above("The rate of MaxAlarms", per_day), above("period_seconds", period_seconds)
        timing = _checked_timing(hold_off_seconds, on_delay_seconds)
        if per_day > _MOST_ALARMS_A_DAY:
            raise InputError("That is over one false alarm a minute. Limit the share of rows instead.")
        super().__init__(
            MostIncidents(TPR),
            Limit(FALSE_ALARMS, per_day, timing=timing, period=period),
            per_day=per_day,
            hold_off_seconds=timing.hold_off,
            on_delay_seconds=timing.on_delay,
            period_seconds=period,
        )


@public
class MinPrecision(NamedObjective):
    """The greatest true positive rate with at least ``rate`` of the flagged rows positive.

    ``prevalence`` is the share of positives where the rule will be used. None means the sample's.
    """

    keywords: ClassVar = {"min_precision": "rate", "prevalence": "prevalence"}
    prevalence: float | None = None

    def __init__(self, rate: float, prevalence: float | None = None) -> None:
        rate, prevalence = proportion("The rate of MinPrecision", rate), _checked_prevalence(prevalence)
        super().__init__(BestRate(TPR), Limit(PRECISION, rate, prevalence), rate=rate, prevalence=prevalence)


@public
class MinNPV(NamedObjective):
    """The greatest true negative rate with at least ``rate`` of the cleared rows negative.

    ``prevalence`` is the share of positives where the rule will be used. None means the sample's.
    """

    keywords: ClassVar = {"min_npv": "rate", "prevalence": "prevalence"}
    prevalence: float | None = None

    def __init__(self, rate: float, prevalence: float | None = None) -> None:
        rate, prevalence = proportion("The rate of MinNPV", rate), _checked_prevalence(prevalence)
        super().__init__(BestRate(TNR), Limit(NPV, rate, prevalence), rate=rate, prevalence=prevalence)


@public
class GreyZone(NamedObjective):
    """At most ``max_fpr`` of negatives flagged, at most ``1 - min_tpr`` of positives cleared, and few undecided."""

    keywords: ClassVar = {"max_fpr": "max_fpr", "min_tpr": "min_tpr"}

    def __init__(self, max_fpr: float, min_tpr: float) -> None:
        max_fpr, min_tpr = proportion("max_fpr", max_fpr), proportion("min_tpr", min_tpr)
        limits = Limit(FPR, max_fpr), Limit(FNR, round(1 - min_tpr, 15))
        super().__init__(ShareUndecided(), *limits, max_fpr=max_fpr, min_tpr=min_tpr)


@public
class JointLimits(NamedObjective):
    """Two or more limits that one threshold must keep together, such as a cap on fpr and a review budget.

    The rule has the greatest true positive rate; or the least false positive rate, if every limit is on misses.
    ``prevalence`` is that at which a budget, a precision or an NPV is to hold. None means the sample's.
    """

    keywords: ClassVar = {name: name for name in (*_LIMITED, "prevalence")}

    def __init__(
        self,
        max_fpr: float | None = None,
        max_flagged: float | None = None,
        min_precision: float | None = None,
        min_tpr: float | None = None,
        min_npv: float | None = None,
        prevalence: float | None = None,
    ) -> None:
        given = zip(_LIMITED, (max_fpr, max_flagged, min_precision, min_tpr, min_npv), strict=True)
        bounds = {name: None if bound is None else proportion(name, bound) for name, bound in given}
        prevalence = _checked_prevalence(prevalence)
        limits = [
            Limit(rate, bound, prevalence if rate.only_class is None else None)
            for name, rate in _LIMITED.items()
            if (bound := bounds[name]) is not None
        ]
        if len(limits) < 2:
            raise InputError("JointLimits takes two limits or more. For one, use its own class, such as MaxFPR.")
        if max_fpr is not None and min_tpr is not None:
            raise InputError(
                "A cap on fpr with a floor on tpr is a grey zone, which takes no other limit or prevalence."
            )
        loss = BestRate(TPR if limits[0].rate.wrong_verdict == FLAGGED else FPR)
        super().__init__(loss, *limits, **bounds, prevalence=prevalence)


@public
class MaxFScore(NamedObjective):
    """The greatest F-score, in which recall counts ``beta`` times as much as precision.

    ``prevalence`` is the share of positives where the rule will be used. None means the sample's.
    """

    keywords: ClassVar = {"f_beta": "beta", "prevalence": "prevalence"}

    def __init__(self, beta: float = 1.0, prevalence: float | None = None) -> None:
        beta, prevalence = above("The beta of an F-score", beta), _checked_prevalence(prevalence)
        if not 1 / _MOST_BETA <= beta <= _MOST_BETA:
            raise InputError(
                f"The beta of an F-score lies between {1 / _MOST_BETA:g} and {_MOST_BETA:g}; got {beta:g}."
            )
        super().__init__(FScoreShortfall(beta, prevalence), beta=beta, prevalence=prevalence)


@public
class WholeCurve(NamedObjective):
    """No limit yet: rows of both classes are held out, so that any limit can be chosen and proved later."""

    keywords: ClassVar = {"frontier": ""}

    def __init__(self) -> None:
        super().__init__(AnyPoint())


@public
class MinCost(NamedObjective):
    """The least expected cost, where a false positive costs ``fp`` and a false negative ``fn``.

    ``prevalence`` is the share of positives where the rule will be used. None means the sample's, or one
    half for moments without counts. The defaults give the least error.
    """

    keywords: ClassVar = {"cost_fp": "fp", "cost_fn": "fn", "prevalence": "prevalence"}
    fp: float = 1.0
    fn: float = 1.0
    prevalence: float | None = None

    def __init__(self, fp: float = 1.0, fn: float = 1.0, prevalence: float | None = None) -> None:
        fp, fn = above("The cost of a false positive", fp), above("The cost of a false negative", fn)
        prevalence = _checked_prevalence(prevalence)
        super().__init__(Cost(fp, fn, prevalence), fp=fp, fn=fn, prevalence=prevalence)


@public
class Minimax(NamedObjective):
    """The greatest rate that both classes can have: tpr = tnr."""

    keywords: ClassVar = {"minimax": ""}

    def __init__(self) -> None:
        super().__init__(WorseError())


@public
class Youden(NamedObjective):
    """The greatest tpr + tnr. ``prevalence`` changes only the predictive values and the probabilities."""

    keywords: ClassVar = {"youden": "", "prevalence": "prevalence"}

    def __init__(self, prevalence: float | None = None) -> None:
        prevalence = _checked_prevalence(prevalence)
        super().__init__(BalancedError(prevalence=prevalence), prevalence=prevalence)


@public
class CutOff(NamedObjective):
    """A marker's published cut-off, which is judged and not chosen. The value itself is flagged."""

    keywords: ClassVar = {"cut_off": "cut_off", "prevalence": "prevalence"}

    def __init__(self, cut_off: float, prevalence: float | None = None) -> None:
        prevalence = _checked_prevalence(prevalence)
        super().__init__(Cost(prevalence=prevalence), cut_off=real("The cut-off", cut_off), prevalence=prevalence)

    def describe(self) -> str:
        """The cut-off in words."""
        return f"the given cut-off, {self.cut_off:.15g}"


class RiskCutOff(NamedObjective):
    """Flag the rows whose probability is above ``risk``. If the probabilities are right, that is the least cost."""

    def __init__(self, risk: float, prevalence: float | None = None) -> None:
        risk, prevalence = proportion("The risk", risk), _checked_prevalence(prevalence)
        super().__init__(Cost(1.0, (1 - risk) / risk, prevalence), risk=risk, prevalence=prevalence)

    def describe(self) -> str:
        """The cut-off in words."""
        return f"a risk above {percent(self.parameters['risk'])}"


class SetPoint(NamedObjective):
    """An existing alarm on one sensor, which is audited and not chosen. Its timing is that of ``MaxAlarms``."""

    keywords: ClassVar = {"cut_off": "cut_off", **_TIMING_KEYWORDS}

    def __init__(self, cut_off: float, hold_off_seconds: float | None = None, on_delay_seconds: float = 0.0) -> None:
        timing = _checked_timing(hold_off_seconds, on_delay_seconds)
        cut_off = real("The cut-off", cut_off)
        super().__init__(Cost(), cut_off=cut_off, hold_off_seconds=timing.hold_off, on_delay_seconds=timing.on_delay)

    @property
    def timing(self) -> AlarmTiming:
        """When a reading at or beyond the set point raises an alarm."""
        return AlarmTiming(self.parameters["hold_off_seconds"], self.parameters["on_delay_seconds"])

    def describe(self) -> str:
        """The set point in words."""
        return f"the given set point, {self.cut_off:.15g}"


@public
class Tradeoff(NamedObjective):
    """The Pareto rule whose negative margin is ``ratio`` times its positive one.

    It solves ``minimise s+ + ratio * s-  subject to  a' delta = 1``. Margins belong to the frontier, so
    only the Pareto classifiers take this objective.
    """

    def __init__(self, ratio: float) -> None:
        ratio = above("The ratio of Tradeoff", ratio)
        super().__init__(MarginRatio(ratio), ratio=ratio)


OBJECTIVES: dict[str, type[NamedObjective]] = {
    kind.__name__: kind
    for kind in (
        MaxFPR,
        MinTPR,
        MinCost,
        Minimax,
        MinPrecision,
        MinNPV,
        MaxFlagged,
        MaxAlarms,
        GreyZone,
        Youden,
        CutOff,
        SetPoint,
        RiskCutOff,
        MaxFScore,
        WholeCurve,
        JointLimits,
        Tradeoff,
    )
}
"""By the names under which they are saved. Keywords state the first one that takes them all."""


def _checked_prevalence(prevalence: float | None) -> float | None:
    return None if prevalence is None else proportion("prevalence", prevalence)


def _checked_timing(hold_off: float | None, on_delay: float) -> AlarmTiming:
    hold_off = None if hold_off is None else at_least_zero("The hold-off", hold_off)
    return AlarmTiming(hold_off, at_least_zero("The on-delay", on_delay))


def checked_objective(objective: object, *, margins: bool = False) -> Objective:
    """Return ``objective`` if one threshold can meet it, or least error for None.

    ``margins`` says that ``Tradeoff`` applies.
    """
    if objective is None:
        return MinCost()
    if not isinstance(objective, Objective):
        raise InputError(
            "objective must be MaxFPR(rate), MinTPR(rate), MinPrecision(rate), MinNPV(rate), MaxFlagged(rate), "
            f"MinCost(), Minimax(), Youden() or Tradeoff(ratio); got {objective!r}."
        )
    _refuse_alarms(objective)
    if objective.cut_off is not None:
        raise InputError("A cut-off belongs to one column of a table. Use rf.fit, with score.")
    if isinstance(objective, WholeCurve):
        raise InputError("Only a Model keeps the evidence from which a limit is chosen later. Use rf.fit.")
    if not (margins and isinstance(objective.loss, MarginRatio)):
        objective.weights(0.5)
    return objective


def certifiable(objective: Objective | None) -> Objective:
    """Return ``objective`` if it has a limit to certify; by default a 5% cap on fpr."""
    if objective is None:
        return MaxFPR(0.05)
    if not (isinstance(objective, Objective) and objective.limits):
        raise InputError(
            "Only a cap or a floor can be certified: MaxFPR or MinTPR, MinPrecision or MinNPV, or MaxFlagged. "
            f"Got {objective!r}."
        )
    _refuse_alarms(objective)
    return objective


def _refuse_alarms(objective: Objective) -> None:
    if objective.counts_alarms:
        raise InputError("Alarms are counted in time, and these rows have none. Use rf.fit, with a column of times.")
