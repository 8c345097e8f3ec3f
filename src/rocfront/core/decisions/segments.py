"""A cap, a floor or a budget that holds in every segment at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from msgspec import structs

from rocfront.core.decisions.aim import SLACK
from rocfront.core.decisions.caps import ShareLimit
from rocfront.core.decisions.certificate import Certificate
from rocfront.core.decisions.decision import NEGATIVE, POSITIVE, Decision, PerSegment, Threshold
from rocfront.core.decisions.grey_zone import GreyZone
from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.limit import SIGNIFICANCE, CapTest, Demand, Evidence, Limit
from rocfront.core.decisions.objective import Objective
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError, TooFewRowsError

_MOST_LEVELS_TO_VARY = 20


def in_every_segment(objective: Objective, column: str, levels: Sequence[str], *, own_thresholds: bool) -> Limit:
    if isinstance(objective, ShareLimit):
        return InEverySegment(objective, column, tuple(levels), own_thresholds)
    if not isinstance(objective, GreyZone):
        raise InputError(
            f"--per keeps a cap, a floor or a budget in every segment, and the objective is {objective.describe()}. "
            "Give --max-fpr, --min-tpr or --max-flagged, or leave it out."
        )
    if own_thresholds:
        raise InputError(
            "A grey zone has one pair of thresholds for all segments. Leave out --own-thresholds, or fit each apart."
        )
    return ZoneInEverySegment(objective.max_fpr, objective.min_tpr, column, tuple(levels))


@dataclass(frozen=True)
class InEverySegment(Limit):
    """``limit`` in each of the ``levels`` of ``column``, by one threshold or by ``own_thresholds``.

    One threshold is the strictest segment's. It breaks a limit only if the truly strictest segment's own test has
    failed, so each test may have the full confidence. Their own thresholds can each fail, and so share it.
    """

    limit: ShareLimit
    column: str
    levels: tuple[str, ...]
    own_thresholds: bool = False

    takes_one_threshold = False

    @property
    def loosen(self) -> str:  # type: ignore[override]
        return f"{self.limit.loosen}, merge small segments"

    def aim(self, prevalence: float) -> Objective:
        return self.limit.aim(prevalence)

    @property
    def rests_on_prevalence(self) -> bool:
        return self.limit.rests_on_prevalence

    def promise(self) -> str:
        return f"{self.limit.promise()} in every {self.column}"

    def describe(self) -> str:
        thresholds = "each with its own threshold" if self.own_thresholds else "by one threshold"
        return f"{self.limit.describe()} in every {self.column}, {thresholds}"

    def describe_loss(self) -> str:
        return self.limit.describe_loss()

    def claim(self, negative: str, positive: str) -> str:
        return f"{self.limit.claim(negative, positive)} in each of the {len(self.levels)} levels of {self.column}"

    def flags(self) -> list[str]:
        return self.limit.flags()

    def guides(self) -> list[tuple[str, float]]:
        return self.limit.guides()

    def variations(self) -> list[Limit]:
        return self._with_each(self.limit.variations())

    def loosenings(self) -> list[Limit]:
        return self._with_each(self.limit.loosenings())

    def _with_each(self, limits: list[Limit]) -> list[Limit]:
        if len(self.levels) > _MOST_LEVELS_TO_VARY:
            return []
        return [replace(self, limit=cast(ShareLimit, limit)) for limit in limits]

    def _place(self, segment: int) -> str:
        return f" in {self.column} {self.levels[segment]!r}"

    def _limited(self, rows: ScoredRows, segment: int) -> ScoredRows:
        members = rows[np.asarray(rows.segments) == segment]
        code = self.limit.only_class
        return members if code is None else members.of_class(code)

    def _strictest(self, thresholds: list[float]) -> int:
        return int(np.argmin(thresholds) if self.limit.is_floor else np.argmax(thresholds))

    def _decision(self, thresholds: list[float]) -> Decision:
        strictest = thresholds[self._strictest(thresholds)]
        return PerSegment(thresholds, strictest) if self.own_thresholds else Threshold(strictest)

    def decide(self, rows: ScoredRows) -> Decision:
        return self._decision(self._thresholds_within(rows, rows.scores))

    def threshold_within(self, rows: ScoredRows, known: Floats) -> float:
        """The loosest threshold that keeps the limit in every segment of ``rows`` themselves."""
        thresholds = self._thresholds_within(rows, known)
        return thresholds[self._strictest(thresholds)]

    def _thresholds_within(self, rows: ScoredRows, known: Floats) -> list[float]:
        thresholds = []
        for segment in range(len(self.levels)):
            limited = self._limited(rows, segment)
            if not len(limited):
                raise TooFewRowsError(
                    f"No row{self._place(segment)} bears on {self.limit.promise()}. Merge that segment with another."
                )
            thresholds.append(self.limit.threshold_within(limited, known))
        return thresholds

    def is_met(self, decision: Decision, rows: ScoredRows) -> bool:
        wrong = NEGATIVE if self.limit.is_floor else POSITIVE
        for segment in range(len(self.levels)):
            verdicts = decision.counts(self._limited(rows, segment)).sum(axis=0)
            if verdicts[wrong] > self.limit.cap * SLACK * verdicts.sum():
                return False
        return True

    def demands(self, guarantee: Guarantee) -> list[Demand]:
        each = guarantee.shared_by(len(self.levels)) if self.own_thresholds else guarantee
        demand = self.limit.demand(each)
        return [replace(demand, segment=segment, place=self._place(segment)) for segment in range(len(self.levels))]

    def certify(self, evidence: Evidence, guarantee: Guarantee) -> tuple[Decision, Certificate]:
        parts = [
            structs.replace(self.limit.certify_demand(evidence, demand), segment=level)
            for level, demand in zip(self.levels, self.demands(guarantee), strict=True)
        ]
        thresholds = [part.threshold for part in parts]
        deciding = parts[self._strictest(thresholds)]
        return self._decision(thresholds), structs.replace(deciding, confidence=guarantee.confidence, parts=parts)

    def tests(self, counts: Floats, significance: float = SIGNIFICANCE) -> list[CapTest]:
        each = significance / len(self.levels)
        return [
            structs.replace(test, limit=test.limit + self._place(segment))
            for segment in range(len(self.levels))
            for test in self.limit.tests(counts[[segment]], each)
        ]


@dataclass(frozen=True)
class ZoneInEverySegment(GreyZone):
    """A grey zone whose cap and floor each hold in every segment, by one pair of thresholds."""

    column: str
    levels: tuple[str, ...]

    def _side(self, limit: ShareLimit) -> InEverySegment:
        return InEverySegment(limit, self.column, self.levels)

    def promise(self) -> str:
        return f"{super().promise()} in every {self.column}"

    def claim(self, negative: str, positive: str) -> str:
        return f"{super().claim(negative, positive)} in each of the {len(self.levels)} levels of {self.column}"
