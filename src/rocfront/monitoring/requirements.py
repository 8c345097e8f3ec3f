"""What a user requires of a model on new rows, such as tpr >= 80%."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rocfront.core.ground.arrays import SLACK
from rocfront.core.ground.errors import InputError, one_of, rate_of
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import percent
from rocfront.core.measuring.rate import FALSE_ALARMS, RATES

_SYNONYMS = {"sensitivity": "tpr", "recall": "tpr", "ppv": "precision"}
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    ">=": lambda value, bound: value * SLACK >= bound,
    "<=": lambda value, bound: value <= bound * SLACK,
    ">": operator.gt,
    "<": operator.lt,
}


@dataclass(frozen=True)
class Requirement:
    """A bound that the point estimate of a rate, or of the AUC, must meet."""

    measure: str
    comparison: str
    bound: float

    @classmethod
    def of(cls, text: str) -> "Requirement":
        """Parse text such as "tpr>=80%" or "auc>0.9"."""
        found = re.fullmatch(r"\s*([a-z_]+)\s*(>=|<=|>|<)\s*(\S+?\s*%?)\s*", str(text).lower())
        if found is None:
            raise InputError(f"--require takes a comparison in quotes, such as 'tpr>=80%'; got {text!r}.")
        measure = one_of("--require", _SYNONYMS.get(found[1], found[1]), [*RATES, "incidents_caught", "auc"])
        bound = found[3].replace(" ", "")
        if measure == FALSE_ALARMS.name and re.fullmatch(r"\d*\.?\d+", bound):
            return cls(measure, found[2], float(bound))
        ends = {"0": 0.0, "0%": 0.0, "1": 1.0, "1.0": 1.0, "100%": 1.0}
        return cls(measure, found[2], ends[bound] if bound in ends else rate_of("--require", bound))

    def __str__(self) -> str:
        return f"{self.measure} {self.comparison} {percent(self.bound) if self._is_a_share else f'{self.bound:g}'}"

    @property
    def _is_a_share(self) -> bool:
        return self.measure not in ("auc", FALSE_ALARMS.name)

    def check_measured(self, values: Mapping[str, float | None]) -> list[Finding]:
        """Fail if the rows gave no value for the measure, as when they have no labels."""
        facts = {"requirement": str(self), "measure": self.measure}
        return [Finding("not-measured", facts, "failure")] if values.get(self.measure) is None else []

    def check_met(self, values: Mapping[str, float | None]) -> list[Finding]:
        """Fail if the measure has a value, and it misses the bound."""
        value = values.get(self.measure)
        if value is None or _COMPARISONS[self.comparison](value, self.bound):
            return []
        facts = {"requirement": str(self), "measure": self.measure, "value": value}
        return [Finding("rate-not-met" if self._is_a_share else "number-not-met", facts, "failure")]
