"""The objective: a loss, some limits, and the segments that they hold in. It turns scores into a decision."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, cast

import numpy as np
from msgspec import structs

from rocfront.core.deciding import class_bounds, fixed_sequence, order_statistic
from rocfront.core.deciding.certificate import Certificate, grey_zone_certificate, together
from rocfront.core.deciding.cheapest import cheapest_threshold
from rocfront.core.deciding.decision import Cut, Decision
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import Exact, Guarantee
from rocfront.core.deciding.limit import Limit, LimitTest
from rocfront.core.deciding.loss import NEIGHBOURS, Cost, Loss, WorseError
from rocfront.core.deciding.quota import Quota, TooFewToCertifyError
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import UnattainableError
from rocfront.core.ground.wording import percent
from rocfront.core.measuring.cases import CLEARED, FLAGGED, NEGATIVE, UNLABELLED, ScoredCases
from rocfront.core.measuring.rate import RATES, SHARE_FLAGGED

# Chance breaks a limit this clearly, on the rows that the rule was made from, in about one fit in a thousand.
_CLEARLY = 0.001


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


@dataclass(frozen=True)
class Objective:
    """The least ``loss`` that keeps the ``limits``. Two limits make a grey zone: the first places its upper
    threshold, and the second its lower one."""

    loss: Loss
    limits: tuple[Limit, ...] = ()
    segments: Segments | None = None

    cut_off = cast(float | None, None)
    """A marker's threshold, in its own units, if that is given and not chosen."""

    def __post_init__(self) -> None:
        if len(self.limits) > 1 and [limit.rate.wrong_verdict for limit in self.limits] != [FLAGGED, CLEARED]:
            raise ValueError("Two limits are one on flagged rows, and then one on cleared rows.")
        if self.limits_predictive_value and not self.takes_one_threshold:
            raise ValueError("A limit on a predictive value stands alone, with no other limit and no segments.")

    # What kind of problem it is.

    @property
    def takes_one_threshold(self) -> bool:
        """Whether it is met at one point of the pooled rows' curve."""
        return len(self.limits) < 2 and self.segments is None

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
        return any(limit.rate.counted[UNLABELLED].any() and limit.rests_on_prevalence for limit in self.limits)

    @property
    def hold_off(self) -> float | None:
        """The seconds after a flag in which later flags raise no new alarm, if the limit is on alarms."""
        return self.limits[0].hold_off if self.limits else None

    @property
    def counts_alarms(self) -> bool:
        """Whether the limit is on alarms a day, and not on a share of rows."""
        return self.hold_off is not None

    @property
    def only_class(self) -> int | None:
        """The one class whose rows certify, if it is just a cap on fpr or a floor on tpr."""
        return self.limits[0].rate.only_class if self.limits and self.takes_one_threshold else None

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
        """Whether a limit holds only where positives are as common as in the table."""
        return any(limit.rests_on_prevalence for limit in self.limits)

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
        if not self.limits_predictive_value or self.loss_at(fpr, fnr, prevalence).min() < 1:
            return

        (limit,) = self.limits
        least_wrong = float(limit.rate.error_share(fpr, fnr, limit.prevalence or prevalence).min())
        raise UnattainableError(
            f"No threshold gives a {limit.rate.title} of {percent(limit.bound)}: "
            f"the best is {limit.rate.written(least_wrong)}. Ask for less."
        )

    def for_training(self, prevalence: float) -> "Objective":
        """The one point of the curve to fit a score for, on rows drawn class by class from a table with this
        prevalence. A grey zone needs both ends of the curve, so its score is fitted for the middle."""
        if len(self.limits) > 1:
            return Objective(WorseError())
        limits = tuple(limit.for_training(prevalence) for limit in self.limits)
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
        if self.takes_one_threshold and has_a_curve:
            return Decision.at(rows.roc().threshold(self))
        return self.within_limits(rows)

    def within_limits(self, rows: ScoredCases) -> Decision:
        """The loosest decision that keeps every limit, in every segment, on ``rows`` themselves."""
        thresholds = [
            [self.proof_of(limit).threshold_within(quotas, rows) for quotas in self._quotas_of(limit, Exact())]
            for limit in self.limits
        ]
        return self._decision(thresholds, rows.scores)

    def proof_of(self, limit: Limit) -> Proof:
        """The module that sets the threshold of a limit. A new kind of bound is chosen here."""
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
        return [quota for limit in self.limits for own in self._quotas_of(limit, guarantee) for quota in own]

    def certify(self, evidence: Evidence, guarantee: Guarantee) -> tuple[Decision, Certificate]:
        """The loosest decision that the evidence shows to keep every limit, and the record of that test."""
        if self.limits_predictive_value:
            prove = partial(fixed_sequence.certify, self.limits[0], guarantee=guarantee)
            certificate = _under_every_reading(prove, evidence)
            return Decision.at(certificate.threshold), certificate

        proofs = [
            [
                _under_every_reading(partial(self.proof_of(limit).certify, quotas), evidence)
                for quotas in self._quotas_of(limit, guarantee)
            ]
            for limit in self.limits
        ]
        decision = self._decision([[proof.threshold for proof in own] for own in proofs], evidence.known)
        each = guarantee.shared_by(len(self.limits))
        parts = [self._over_segments(own, each) for own in proofs]
        return decision, parts[0] if len(parts) == 1 else grey_zone_certificate(parts, decision.cut, guarantee)

    def places(self) -> list[str]:
        """Each segment in words."""
        if self.segments is None:
            return []
        return [f" in {self.segments.column} {level!r}" for level in self.segments.levels]

    def _tables(self, counts: Floats) -> dict[str, Floats]:
        """The counts that each limit must hold in, by their place."""
        return dict(zip(self.places(), counts, strict=False)) or {"": counts.sum(axis=0)}

    def _quotas_of(self, limit: Limit, guarantee: Guarantee) -> list[list[Quota]]:
        """For each segment, the quotas of one limit."""
        if limit.rate.is_predictive:
            return [fixed_sequence.quotas(limit, guarantee)]
        each = guarantee.shared_by(len(self.limits))
        if self.segments is None:
            return [self.proof_of(limit).quotas(limit, each)]
        if self.segments.own_thresholds:
            each = each.shared_by(len(self.segments.levels))
        quotas = self.proof_of(limit).quotas(limit, each)
        places = enumerate(self.places())
        return [[replace(quota, segment=segment, place=place) for quota in quotas] for segment, place in places]

    def _decision(self, thresholds: list[list[float]], known: Floats) -> Decision:
        """The decision made from ``thresholds[limit][segment]``."""
        pairs = zip(self.limits, thresholds, strict=True)
        strictest = [own[limit.rate.strictest(own)] for limit, own in pairs]
        if self.segments is None or not self.segments.own_thresholds:
            return Decision(Cut.between(known, *strictest))
        by_segment = [Cut.between(known, *own) for own in zip(*thresholds, strict=True)]
        return Decision(Cut.between(known, *strictest), by_segment)

    def _over_segments(self, proofs: list[Certificate], guarantee: Guarantee) -> Certificate:
        """One limit's certificate: the strictest segment's, with every segment's as a part."""
        if self.segments is None:
            return structs.replace(proofs[0], confidence=guarantee.confidence)

        pairs = zip(proofs, self.segments.levels, strict=True)
        parts = [structs.replace(proof, segment=level) for proof, level in pairs]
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


def _under_every_reading(prove: Callable[[Evidence], Certificate], evidence: Evidence) -> Certificate:
    """Prove a limit under each reading of the table, and keep the strictest threshold.

    The limit is then broken under a reading only if that reading's test has failed, so each has the full confidence.
    """
    certificates = [prove(evidence)]
    for when, reading in evidence.readings.items():
        try:
            certificates.append(prove(reading))
        except TooFewToCertifyError as error:
            raise TooFewToCertifyError(f"The limit must also hold {when}. {error.fact}") from None

    own, thresholds = certificates[0], [certificate.threshold for certificate in certificates]
    strictest = certificates[own.limit.rate.strictest(thresholds)]
    return structs.replace(strictest, guarantee=own.guarantee, tau=own.tau, dependence=own.dependence)
