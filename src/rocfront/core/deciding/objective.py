"""The objective: a loss, some limits, and the segments that they hold in. It turns scores into a decision."""

from dataclasses import dataclass, replace
from typing import Protocol, cast

import numpy as np
from msgspec import structs

from rocfront.core.deciding import class_bounds, fixed_sequence, order_statistic
from rocfront.core.deciding.alarm_timing import AlarmTiming
from rocfront.core.deciding.certificate import Certificate, grey_zone_certificate, together
from rocfront.core.deciding.cheapest import cheapest_threshold
from rocfront.core.deciding.decision import Cut, Decision
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import Exact, Guarantee
from rocfront.core.deciding.limit import Limit, LimitTest
from rocfront.core.deciding.loss import NEIGHBOURS, AnyPoint, Cost, Loss, ShareUndecided, WorseError
from rocfront.core.deciding.quota import Quota, TooFewToCertifyError
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import UnattainableError
from rocfront.core.ground.wording import percent
from rocfront.core.measuring.cases import CLEARED, FLAGGED, NEGATIVE, UNLABELLED, ScoredCases
from rocfront.core.measuring.rate import FPR, RATES, SHARE_FLAGGED, TPR

# Chance breaks a limit this clearly, on the rows that the rule was made from, in about one fit in a thousand.
_CLEARLY = 0.001
_ALL_ALIKE = "The rows are independent, and future ones are like them."
# Before a limit is chosen, rows are held out as for a cap of 5%; and also a fifth of all rows, or enough positives
# for a floor of 90%. Most limits are caps, and every positive that is held out is one fewer to learn from.
_RESERVES = {Limit(FPR, 0.05): None, Limit(TPR, 0.9): 0.2, Limit(SHARE_FLAGGED, 0.5): 0.2}


class Proof(Protocol):
    """A way to set the threshold of one limit in one segment. Each is a module of these three functions."""

    def quotas(self, limit: Limit, guarantee: Guarantee) -> list[Quota]:
        """The held-out rows that its tests take."""

    def certify(self, quotas: list[Quota], evidence: Evidence) -> Certificate:
        """The loosest threshold that passes those tests."""

    def threshold_within(self, quotas: list[Quota], rows: ScoredCases) -> float:
        """The loosest threshold that keeps the limit on ``rows`` themselves."""


@dataclass(frozen=True)
class Segments:
    """The ``levels`` of a column, in each of which the limits hold: by one cut, or by ``own_thresholds``.

    One cut is the strictest segment's. It breaks a limit only if the truly strictest segment's own test has failed,
    so each test may have the full confidence. Their own thresholds can each fail, and so share it.
    """

    column: str
    levels: tuple[str, ...]
    own_thresholds: bool = False
    lacking: frozenset[tuple[int, int]] = frozenset()
    """Pairs of a segment and a class of which it has no row. A limit on that class says nothing of that segment."""

    def tested(self, limit: Limit) -> list[int]:
        """The segments in which a limit has rows to count."""
        every = range(len(self.levels))
        return [segment for segment in every if (segment, limit.rate.only_class) not in self.lacking] or list(every)


@dataclass(frozen=True)
class Objective:
    """The least ``loss`` that keeps the ``limits``. One threshold keeps them all, except in a grey zone: there the
    first limit places its upper threshold, and the second its lower one."""

    loss: Loss
    limits: tuple[Limit, ...] = ()
    segments: Segments | None = None

    cut_off = cast(float | None, None)
    """A marker's threshold, in its own units, if that is given and not chosen."""
    risk = cast(float | None, None)
    """The probability above which a row is flagged, if that is given and not chosen."""

    def __post_init__(self) -> None:
        if self.is_grey_zone and [limit.rate.wrong_verdict for limit in self.limits] != [FLAGGED, CLEARED]:
            raise ValueError("A grey zone has one limit on flagged rows, and then one on cleared rows.")
        if self.limits_predictive_value and (self.is_grey_zone or self.segments is not None):
            raise ValueError("A limit on a predictive value takes one threshold, and no segments.")

    # What kind of problem it is.

    @property
    def is_grey_zone(self) -> bool:
        """Whether it has two thresholds, between which rows are undecided."""
        return isinstance(self.loss, ShareUndecided)

    @property
    def is_open(self) -> bool:
        """Whether its limit is still to be chosen, so that rows are held out for any."""
        return isinstance(self.loss, AnyPoint)

    @property
    def takes_one_threshold(self) -> bool:
        """Whether it is met at one point of the pooled rows' curve."""
        return not self.is_grey_zone and (self.segments is None or not self.limits)

    @property
    def has_lone_limit(self) -> bool:
        """Whether it is one limit, on the pooled rows."""
        return len(self.limits) == 1 and self.segments is None

    @property
    def plans_on_validation(self) -> bool:
        """Whether a test or a choice is planned on the validation rows, which must then owe nothing to the holdout."""
        return self.is_open or self.limits_predictive_value

    @property
    def is_cost(self) -> bool:
        """Whether it is an expected cost and nothing more, so that a posterior probability can meet it."""
        return isinstance(self.loss, Cost) and not self.limits

    @property
    def is_symmetric(self) -> bool:
        """Whether the rule would be the same with the classes swapped, as for the least error or minimax."""
        return not self.limits and self.loss.is_symmetric

    @property
    def counts_unlabelled(self) -> bool:
        """Whether a limit is on all rows, with a label or without, as a budget is."""
        budgets = (limit for limit in self.limits if limit.rate.counted[UNLABELLED].any())
        return self.is_open or any(limit.rests_on_prevalence for limit in budgets)

    @property
    def timing(self) -> AlarmTiming | None:
        """When a flag raises an alarm, if the rule raises any."""
        return self.limits[0].timing if self.limits else None

    @property
    def counts_alarms(self) -> bool:
        """Whether errors are counted as alarms a day, and not as a share of rows."""
        return self.timing is not None

    @property
    def only_class(self) -> int | None:
        """The one class whose rows certify, if it is just a cap on fpr or a floor on tpr."""
        return self.limits[0].rate.only_class if self.has_lone_limit else None

    @property
    def constraint(self) -> tuple[float, float, float] | None:
        """``(a, b, c)``, if it is met where ``a fpr + b fnr = c``, and that sum falls as the threshold rises."""
        if self.only_class is None:
            return None if self.limits else self.loss.constraint
        tolerance = self.limits[0].tolerance
        return (1.0, 0.0, tolerance) if self.only_class == NEGATIVE else (0.0, -1.0, -tolerance)

    @property
    def limits_predictive_value(self) -> bool:
        """Whether the limit is on a precision or an NPV, whose test is planned on the validation rows."""
        return any(limit.rate.is_predictive for limit in self.limits)

    @property
    def stated_prevalence(self) -> float | None:
        """The share of positives where the rule will be used, if the user gave one."""
        stated = (getattr(part, "prevalence", None) for part in (self.loss, *self.limits))
        return next(filter(None, stated), None)

    @property
    def rests_on_prevalence(self) -> bool:
        """Whether a limit, or one that may be chosen later, holds only at the table's prevalence."""
        return self.is_open or any(limit.rests_on_prevalence for limit in self.limits)

    # On a curve.

    def weights(self, prevalence: float) -> tuple[float, float]:
        """What a unit of fpr and a unit of fnr each add to the loss."""
        return self.loss.weights(prevalence)

    def loss_at(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        """The loss at each point of a curve; infinite where a limit is broken."""
        loss = self.loss(fpr, fnr, prevalence)
        for limit in self.limits:
            loss = np.where(limit.holds(fpr, fnr, prevalence), loss, np.inf)
        return loss

    def require_attainable(self, fpr: Floats, fnr: Floats, prevalence: float) -> None:
        """Refuse a curve that reaches a predictive value only by giving no row that verdict."""
        least_loss = self.loss_at(fpr, fnr, prevalence).min()
        if least_loss < 1 or (np.isfinite(least_loss) and not self.limits_predictive_value):
            return
        if len(self.limits) > 1:
            raise UnattainableError(f"No threshold gives {self.promise()}. Ask for less.")

        (limit,) = self.limits
        least_wrong = float(limit.rate.error_share(fpr, fnr, limit.prevalence or prevalence).min())
        raise UnattainableError(
            f"No threshold gives a {limit.rate.title} of {percent(limit.bound)}: "
            f"the best is {limit.rate.written(least_wrong)}. Ask for less."
        )

    def for_training(self, prevalence: float) -> "Objective":
        """The one point of the curve to fit a score for, on rows drawn class by class from a table with this
        prevalence. A grey zone needs both ends of the curve, so its score is fitted for the middle. Of several limits
        on one threshold, the first serves."""
        if self.is_grey_zone:
            return Objective(WorseError())
        limits = tuple(limit.for_training(prevalence) for limit in self.limits[:1])
        return Objective(self.loss.at_prevalence(prevalence), limits)

    def by_amount(self) -> "Objective":
        """The same limits, which still count rows, with a loss that counts the money that is missed."""
        if self.cut_off is not None:
            return self
        return Objective(self.loss.by_amount(), self.limits, self.segments)

    def neighbours(self) -> list["Objective"]:
        """This objective and some near it. A sample's least loss, averaged over them, is less noisy."""
        if not self.limits:
            return [Objective(loss) for loss in self.loss.neighbours()]

        (limit,) = self.limits
        odds = limit.tolerance / (1 - limit.tolerance) * NEIGHBOURS
        return [Objective(self.loss, (limit.tolerating(share),)) for share in odds / (1 + odds)]

    # On rows.

    def decide(self, rows: ScoredCases, *, smoothed: bool = True) -> Decision:
        """The decision that best meets this objective on ``rows``. It promises nothing about others.

        Unless ``smoothed``, a cost is the very least on these rows, and not the least that others can expect.
        """
        if isinstance(self.loss, Cost) and self.loss.counts_money:
            in_use = rows if self.loss.prevalence is None else rows.at_prevalence(self.loss.prevalence)
            return Objective(Cost(self.loss.fp, self.loss.fn)).decide(in_use.by_amount(), smoothed=smoothed)
        if self.is_cost and smoothed:
            return Decision.at(cheapest_threshold(rows, self))

        # A curve takes both classes, and has no place for a row without a label.
        has_a_curve = rows.totals.all() and (rows.codes != UNLABELLED).all()
        if not self.limits or (self.takes_one_threshold and has_a_curve):
            return Decision.at(rows[rows.codes != UNLABELLED].roc().threshold(self))
        return self.within_limits(rows)

    def within_limits(self, rows: ScoredCases) -> Decision:
        """The loosest decision that keeps every limit, in every segment, on ``rows`` themselves."""
        thresholds = [
            [self.proof_of(limit).threshold_within(quotas, rows) for quotas in self._quotas_of(limit, Exact())]
            for limit in self.limits
        ]
        if self._crosses(thresholds):
            raise UnattainableError(f"No threshold gives {self.promise()}. Ask for less.")
        return self._decision(thresholds, rows.scores)

    def proof_of(self, limit: Limit) -> Proof:
        """The module that sets the threshold of a limit. A new kind of bound is chosen here."""
        if limit.rate.is_predictive:
            return fixed_sequence
        if limit.rate == SHARE_FLAGGED and limit.prevalence is not None:
            return class_bounds
        return order_statistic

    def is_met(self, decision: Decision, rows: ScoredCases) -> bool:
        """Whether ``decision`` keeps every limit on ``rows`` themselves."""
        levels = len(self.segments.levels) if self.segments else 0
        counts = rows.counts(decision.verdicts(rows.scores, rows.segments), levels)
        return all(limit.is_met(table) for limit in self.limits for table in self._tables(counts).values())

    def clearly_broken(self, decision: Decision, rows: ScoredCases, significance: float = _CLEARLY) -> list[LimitTest]:
        """The tests of any limits that ``decision`` breaks on ``rows`` beyond chance. They share the significance."""
        rows = rows.as_weighted_sample()
        tables = self._tables(rows.counts(decision.verdicts(rows.scores, rows.segments), len(self.places())))
        each, tests = significance / max(len(self.limits) * len(tables), 1), []
        for segment, (place, table) in enumerate(tables.items()):
            own = rows if self.segments is None else rows.of_segment(segment)
            verdicts = decision.verdicts(own.scores, own.segments)
            for limit in self.limits:
                tests += limit.test(table, each, place, limit.rate.design_effect(own, verdicts))
        return [test for test in tests if test.broken]

    def quotas(self, guarantee: Guarantee) -> list[Quota]:
        """The held-out rows that certifying takes: a quota for each test."""
        if not self.is_open:
            return [quota for limit in self.limits for own in self._quotas_of(limit, guarantee) for quota in own]
        reserves = ((own, share) for limit, share in _RESERVES.items() for own in self._quotas_of(limit, guarantee))
        return [replace(quota, share=share, is_a_reserve=True) for (quota,), share in reserves]

    def certify(self, evidence: Evidence, guarantee: Guarantee) -> tuple[Decision, Certificate]:
        """The loosest decision that the evidence shows to keep every limit, and the record of that test."""
        proofs = [
            [
                _under_every_reading(self.proof_of(limit), quotas, evidence)
                for quotas in self._quotas_of(limit, guarantee)
            ]
            for limit in self.limits
        ]
        thresholds = [[proof.threshold for proof in own] for own in proofs]
        if self._crosses(thresholds):
            raise TooFewToCertifyError(
                f"The rows cannot prove {self.promise()} with one threshold {guarantee.describe().rstrip(',')}."
            )
        decision = self._decision(thresholds, evidence.known)
        for limit in filter(self._may_be_pushed, self.limits):
            for reading in (evidence, *evidence.readings.values()):
                (quotas,) = self._quotas_of(limit, guarantee)
                fixed_sequence.require_proved_at(decision.cut.upper, *reading.for_quotas(quotas))

        each = self._share_of_a_limit(guarantee)
        parts = [self._over_segments(limit, own, each) for limit, own in zip(self.limits, proofs, strict=True)]
        if self.is_grey_zone:
            return decision, grey_zone_certificate(parts, decision.cut, guarantee)
        if len(parts) == 1:
            return decision, parts[0]
        parts = [structs.replace(part, threshold=decision.cut.upper) for part in parts]
        return decision, together(parts[0], parts, guarantee, assumption=_ALL_ALIKE)

    def places(self) -> list[str]:
        """Each segment in words."""
        if self.segments is None:
            return []
        return [f" in {self.segments.column} {level!r}" for level in self.segments.levels]

    def _tables(self, counts: Floats) -> dict[str, Floats]:
        """The counts that each limit must hold in, by their place."""
        return dict(zip(self.places(), counts, strict=False)) or {"": counts.sum(axis=0)}

    def _may_be_pushed(self, limit: Limit) -> bool:
        """Whether another limit may set the threshold beyond the start of a predictive value's test."""
        others = [other for other in self.limits if other != limit]
        if limit.rate.wrong_verdict == FLAGGED:
            others = [other for other in others if other.rate.wrong_verdict == FLAGGED]
        return limit.rate.is_predictive and bool(others)

    def _share_of_a_limit(self, guarantee: Guarantee) -> Guarantee:
        """The guarantee that each limit's test must give, for them all to hold together.

        Limits that only improve as the threshold moves one way count as one, for the reason that ``Segments`` gives.
        """
        if self.is_grey_zone:
            return guarantee.shared_by(2)
        directions = {limit.rate.wrong_verdict for limit in self.limits if not limit.rate.is_predictive}
        sequences = sum(1 + self._may_be_pushed(limit) for limit in self.limits if limit.rate.is_predictive)
        return guarantee.divided_among(max(len(directions) + sequences, 1))

    def _quotas_of(self, limit: Limit, guarantee: Guarantee) -> list[list[Quota]]:
        """For each segment that is tested, the quotas of one limit."""
        each = self._share_of_a_limit(guarantee)
        if self.segments is None:
            return [self.proof_of(limit).quotas(limit, each)]
        tested, places = self.segments.tested(limit), self.places()
        if self.segments.own_thresholds:
            each = each.shared_by(len(tested))
        quotas = self.proof_of(limit).quotas(limit, each)
        return [[replace(quota, segment=segment, place=places[segment]) for quota in quotas] for segment in tested]

    def _ranges(self, thresholds: list[list[float]]) -> list[dict[int, float]]:
        """From each limit's threshold in each tested segment: the strictest by wrong verdict, for each cut in turn.

        The last cut is the shared one, which also serves a segment that no limit tests.
        """
        has_own = self.segments is not None and self.segments.own_thresholds
        ranges: list[dict[int, float]] = [{} for _ in range(len(self.places()) * has_own + 1)]
        for limit, own in zip(self.limits, thresholds, strict=True):
            side, stricter = limit.rate.wrong_verdict, max if limit.rate.wrong_verdict == FLAGGED else min
            tested = self.segments.tested(limit) if self.segments is not None and has_own else []
            for cut, threshold in [*zip(tested, own, strict=False), (-1, stricter(own))]:
                ranges[cut][side] = stricter(ranges[cut].get(side, threshold), threshold)
        return [own or ranges[-1] for own in ranges]

    def _crosses(self, thresholds: list[list[float]]) -> bool:
        """Whether a cap takes a higher threshold than a floor allows, where one threshold must keep both."""
        *own, shared = self._ranges(thresholds)
        sides = [each for each in own or [shared] if len(each) == 2]
        return not self.is_grey_zone and any(each[FLAGGED] > each[CLEARED] for each in sides)

    def _decision(self, thresholds: list[list[float]], known: Floats) -> Decision:
        """The decision made from each limit's threshold in each tested segment. It flags all that a cap allows."""
        if self.is_grey_zone:
            cuts = [Cut.between(known, each[FLAGGED], each[CLEARED]) for each in self._ranges(thresholds)]
        else:
            cuts = [Cut(each[FLAGGED] if FLAGGED in each else each[CLEARED]) for each in self._ranges(thresholds)]
        return Decision(cuts[-1], cuts[:-1])

    def _over_segments(self, limit: Limit, proofs: list[Certificate], guarantee: Guarantee) -> Certificate:
        """One limit's certificate: the strictest segment's, with every segment's as a part."""
        if self.segments is None:
            return structs.replace(proofs[0], confidence=guarantee.confidence)

        pairs = zip(proofs, self.segments.tested(limit), strict=True)
        parts = [structs.replace(proof, segment=self.segments.levels[segment]) for proof, segment in pairs]
        deciding = parts[RATES[parts[0].rate].strictest([part.threshold for part in parts])]
        return together(deciding, parts, guarantee)

    # In words.

    def promise(self) -> str:
        """The limits as inequalities."""
        inequalities = " and ".join(limit.promise() for limit in self.limits)
        return inequalities if self.segments is None else f"{inequalities} in every {self.segments.column}"

    def describe(self) -> str:
        """Such as "greatest tpr with fpr <= 5%"."""
        goal = self.loss.describe()
        words = f"{goal} with {self.promise()}" if self.limits else goal
        if self.segments is not None and self.segments.own_thresholds:
            words += ", each with its own threshold"
        return words

    def describe_loss(self) -> str:
        """What a candidate's loss is, when a score is chosen for this objective."""
        return f"The loss is {self.for_training(0.5).loss.title}, averaged over objectives near the stated one."


def _under_every_reading(proof: Proof, quotas: list[Quota], evidence: Evidence) -> Certificate:
    """Prove a limit under each reading of the table, and keep the strictest threshold.

    The limit is then broken under a reading only if that reading's test has failed, so each has the full confidence.
    """
    certificates = [proof.certify(*evidence.for_quotas(quotas))]
    for when, reading in evidence.readings.items():
        try:
            certificates.append(proof.certify(*reading.for_quotas(quotas)))
        except TooFewToCertifyError as error:
            raise TooFewToCertifyError(f"The limit must also hold {when}. {error.fact}") from None

    own, thresholds = certificates[0], [certificate.threshold for certificate in certificates]
    strictest = certificates[own.limit.rate.strictest(thresholds)]
    return structs.replace(strictest, guarantee=own.guarantee, tau=own.tau, dependence=own.dependence)
