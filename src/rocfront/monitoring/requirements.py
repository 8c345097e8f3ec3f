"""What a user requires of a model on new rows, such as tpr >= 80%."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass

from rocfront.core.ground.arrays import SLACK
from rocfront.core.ground.errors import InputError, one_of, rate_of
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.quantiles import MIN_ROWS_TO_DISCLOSE
from rocfront.core.ground.wording import percent
from rocfront.core.measuring.intervals import Estimate
from rocfront.core.measuring.rate import FALSE_ALARMS, RATES

_SYNONYMS = {"sensitivity": "tpr", "recall": "tpr", "ppv": "precision"}
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    ">=": lambda value, bound: value * SLACK >= bound,
    "<=": lambda value, bound: value <= bound * SLACK,
    ">": operator.gt,
    "<": operator.lt,
}


OF_THE_RANKING = ("auc", "gini")
"""The measures that no threshold can change."""
ENOUGH_ROWS = 20
"""A subgroup is held to a requirement, or named as the weakest, if its measure rests on this many rows."""
FEWEST_ROWS = MIN_ROWS_TO_DISCLOSE
"""With this many, it is too if its whole interval says so."""


@dataclass(frozen=True)
class Figure:
    """What some rows show of a measure: a value, or its bounds if labels are missing; and how many rows it rests on."""

    least: float
    greatest: float
    rows: float
    estimate: Estimate | None = None

    @classmethod
    def of(cls, estimate: Estimate, rows: float) -> "Figure":
        """The figure of a measure that could be estimated."""
        return cls(estimate.value, estimate.value, rows, estimate)


@dataclass(frozen=True)
class Requirement:
    """A bound that the point estimate of a measure must meet; or, if it has only bounds, the worse of those."""

    measure: str
    comparison: str
    bound: float

    @classmethod
    def of(cls, text: str) -> "Requirement":
        """Parse text such as "tpr>=80%" or "auc>0.9"."""
        found = re.fullmatch(r"\s*([a-z_]+)\s*(>=|<=|>|<)\s*(\S+?\s*%?)\s*", str(text).lower())
        if found is None:
            raise InputError(f"--require takes a comparison in quotes, such as 'tpr>=80%'; got {text!r}.")
        measure = one_of(
            "--require",
            _SYNONYMS.get(found[1], found[1]),
            [*RATES, "incidents_caught", "time_in_alarm", *OF_THE_RANKING, "psi"],
        )
        bound = found[3].replace(" ", "")
        if measure in (FALSE_ALARMS.name, "psi") and re.fullmatch(r"\d*\.?\d+", bound):
            return cls(measure, found[2], float(bound))
        ends = {"0": 0.0, "0%": 0.0, "1": 1.0, "1.0": 1.0, "100%": 1.0}
        return cls(measure, found[2], ends[bound] if bound in ends else rate_of("--require", bound))

    def __str__(self) -> str:
        return f"{self.measure} {self.comparison} {percent(self.bound) if self._is_a_share else f'{self.bound:g}'}"

    @property
    def _is_a_share(self) -> bool:
        return self.measure not in (*OF_THE_RANKING, "psi", FALSE_ALARMS.name)

    def check(self, figure: Figure | None) -> list[Finding]:
        """Fail if all the rows together miss the bound, or give no figure, as when they have no labels."""
        if figure is None:
            return [Finding("not-measured", {"requirement": str(self), "measure": self.measure}, "failure")]
        return self._missed(figure, "")

    def check_part(self, figure: Figure | None, place: str) -> list[Finding]:
        """Fail if a subgroup or a period misses the bound: on enough rows, or by its whole interval."""
        if figure is None or figure.rows < FEWEST_ROWS:
            return []
        estimate = figure.estimate
        is_clear = estimate is not None and not (self._meets(estimate.low) or self._meets(estimate.high))
        return self._missed(figure, place) if figure.rows >= ENOUGH_ROWS or is_clear else []

    def _meets(self, value: float) -> bool:
        return _COMPARISONS[self.comparison](value, self.bound)

    def _missed(self, figure: Figure, place: str) -> list[Finding]:
        if self._meets(figure.least) and self._meets(figure.greatest):
            return []
        facts = {"requirement": str(self), "measure": self.measure, "place": place}
        if figure.least < figure.greatest:
            return [Finding("not-met-at-worst", facts | {"low": figure.least, "high": figure.greatest}, "failure")]
        return [
            Finding(
                "rate-not-met" if self._is_a_share else "number-not-met", facts | {"value": figure.least}, "failure"
            )
        ]
