"""How numbers are parsed and encoded: the value, with missing and special values imputed and marked."""

from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct, structs

from rocfront.columns.column import Column
from rocfront.columns.numeric.plain import PAST_A_BOUND
from rocfront.columns.operations import ON_ARRAYS, encoded_number
from rocfront.core.ground.arrays import Bools, Floats, part_of
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.quantiles import distinct_values
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.core.measuring.cases import Cases
from rocfront.tables.numbers import (
    ABBREVIATED,
    AS_SECONDS,
    PERCENT,
    SUFFIXES,
    WHOLE_DAYS,
    as_floats,
    flags,
    matches,
    multipliers,
)

Screen: TypeAlias = Callable[[Any, Floats, Floats], Any]
"""Gives a column its special values and clipping bounds, from its distinct values and the rows that have each."""


class NumericEncoding(Column, Struct, frozen=True, forbid_unknown_fields=True):
    """A number's features: its value, an indicator for each special value, and perhaps one for a missing value.

    Missing and special values count as ``fill``. If that is None, a missing value is refused.
    """

    name: str
    fill: float | None = None
    indicator: bool = False
    keeps_gaps: bool = False
    """Whether a missing value is left as it is, so that its row has no score."""
    log_floor: float | None = None
    """If there is one, the feature is the natural logarithm of the value, and no value counts as less than this."""
    codes: list[float] = []
    """Special values, such as -9999, which stand for a reason and are not quantities."""
    low: float | None = None
    """With ``high``: where training had outliers, the bounds to which any value is clipped."""
    high: float | None = None
    unit: str | None = None
    """The unit, currency or percent sign of the training cells: "" if they had none, and None if it is not known."""
    is_share: bool = False
    """Whether every training value lay between -1 and 1."""
    required: bool = False
    heeds_bounds: bool = False
    """Whether "<5" counts as just below 5, and ">5" as just above. That matters at a given cut-off."""
    refuses_units: bool = False
    """Whether a cell such as "165 lb" is refused, since training had bare numbers whose unit nothing states."""
    familiar_range: list[float] = []
    """The least and the greatest value that is scored, apart from ``codes``. If it is empty, there is no such limit."""
    unfamiliar_codes: list[float] = []
    """Values within that range that are not scored either: sentinels, such as -9, that are unlike any in training."""
    is_duration: bool = False
    """Whether training's cells were durations or times of day, which are read as seconds."""

    is_text = False
    may_be_marker = True

    def __post_init__(self) -> None:
        if self.log_floor is not None and not self.log_floor > 0:
            raise ValueError("the floor of a logarithm must be above 0")
        if len(self.familiar_range) not in (0, 2):
            raise ValueError("a familiar range must have two ends")

    def parse(self, written: Any) -> Floats:
        """The cells as floats. Yes and true are 1, no and false are 0, and any other word is NaN."""
        values = as_floats(written, booleans=True)[0]
        if self.is_duration and not pa.types.is_floating(written.type):
            values = np.where(matches(written, WHOLE_DAYS), SECONDS_A_DAY * values, values)
        if self.heeds_bounds and not pa.types.is_floating(written.type):
            above, below = (flags(pc.match_substring_regex(written, f"^{sign}[^=]")) for sign in "><")
            values = values + (1.0 * above - below) * PAST_A_BOUND * np.maximum(np.abs(values), PAST_A_BOUND)
        return values * multipliers(written) if self.unit == ABBREVIATED else values

    def in_units(self, units: set[str]) -> Self:
        """Keep the one unit that was written. Two are refused, and so are percents among bare numbers."""
        if AS_SECONDS in units:
            return structs.replace(self.in_units(units - {AS_SECONDS}), is_duration=True)
        named = units - {""}
        if len(units) > 1 and units <= set(SUFFIXES) and ("k" in units or len(named) > 1):
            return structs.replace(self, unit=ABBREVIATED)
        if len(named) > 1 or (named == {PERCENT} and "" in units):
            raise InputError(
                f"The column {self.name!r} mixes units: {_listed_units(units if len(named) == 1 else named)}. "
                "Write it in one, or pass --ignore or --categorical."
            )
        return structs.replace(self, unit=min(named, default=""), refuses_units=units == {""})

    def check_units(self, units: set[str]) -> None:
        """Refuse other units than training's. A bare number is in that unit, unless it is percent: 34 is not 34%."""
        if not self.unit or self.is_duration:  # Seconds are no other unit.
            units = units - {AS_SECONDS}
        if self.unit is None:
            return
        if self.is_duration:
            others = units - {"", "day"}
        elif self.unit == ABBREVIATED:
            others = units - set(SUFFIXES)
        elif self.unit:
            others = units - ({PERCENT} if self.unit == PERCENT else {self.unit, ""})
        elif self.refuses_units:
            others = units - ({"", PERCENT} if self.is_share else {""})
            if not others:
                self.in_units(units)
        else:
            self.in_units(units)
            others = set() if self.is_share else units & {PERCENT}

        if others:
            way_out = "write it as in training" if self.unit else "write it in training's unit, as bare numbers"
            raise InputError(
                f"The column {self.name!r} had {_listed_units({self.unit})} in training, and has "
                f"{_listed_units(others)} here. Nothing is converted: {way_out}."
            )

    def heeding_bounds(self) -> Self:
        """A copy that reads "<5" as just below 5, if the column is a marker. Other columns are left as they are."""
        return structs.replace(self, heeds_bounds=self.keeps_gaps and not self.is_amount)

    def with_special_values(self, codes: list[float]) -> Self:
        """A copy with more special values."""
        return structs.replace(self, codes=sorted({*self.codes, *codes})) if codes else self

    def logarithmic(self, cells: Floats) -> Self:
        """A copy on a log scale, whose floor ``fit`` will set. Negative values are refused, unless they are special."""
        values = self.without_special_values(cells)
        if (values < 0).any():
            raise InputError(
                f"--log {self.name!r}: the column has values below 0, such as {np.nanmin(values):g}. "
                "If that is a code, pass it to --special; otherwise use --basis spline."
            )
        return structs.replace(self, log_floor=1.0)

    def fit(self, cells: Floats, cases: Cases, min_level_rows: int, screen: Screen | None = None) -> Self:
        """Learn the median, which fills missing values, and a logarithm's floor; and what ``screen`` finds."""
        values, rows = distinct_numbers(self.without_special_values(cells), cases.weights)
        if self.keeps_gaps:
            return structs.replace(self, is_share=bool((np.abs(values) <= 1).all()))
        if not values.size:
            return structs.replace(self, fill=0.0, log_floor=None)

        column: Self = screen(self, values, rows) if screen else self
        if column.codes:
            is_quantity = ~np.isin(values, column.codes)
            values, rows = values[is_quantity], rows[is_quantity]
        running = np.cumsum(rows)
        median = float(values[np.searchsorted(running, running[-1] / 2)])

        floor = None
        if self.log_floor is not None and values[-1] > 0:
            floor = floor_for_logarithms(values)
        return structs.replace(
            column,
            fill=median,
            indicator=bool(np.isnan(cells).any()),
            log_floor=floor,
            high=None if floor else column.high,  # A logarithm tames a long tail by itself.
            is_share=bool(values[0] >= -1 and values[-1] <= 1),
        )

    def without_special_values(self, cells: Floats) -> Floats:
        """The cells, with NaN in place of each special value."""
        return np.where(np.isin(cells, self.codes), np.nan, cells) if self.codes else cells

    @property
    def features(self) -> list[str]:
        """The name of the value and of any indicator, such as "ln(income)" and "income is missing"."""
        names = [self.name if self.log_floor is None else f"ln({self.name})"]
        names += [f"{self.name} = {code:.15g}" for code in self.codes]
        if self.indicator:
            names.append(f"{self.name} is missing")
        return names

    def encode(self, cells: Floats, out: Floats) -> None:
        """Write the values, clipped, filled and perhaps as logarithms; and then the indicators."""
        if self.fill is None and not self.keeps_gaps and np.isnan(cells).any():
            raise InputError(
                f"The column {self.name!r} has a missing value or a word, and a saved estimator has no fill."
            )
        for place, feature in enumerate(encoded_number(ON_ARRAYS, cells, structs.asdict(self))):
            out[place] = feature

    def unfamiliar(self, cells: Floats) -> Bools:
        """Which cells leave their row without a score: far values, new sentinels, and perhaps missing values."""
        is_unfamiliar = super().unfamiliar(cells)
        if self.familiar_range:
            least, greatest = self.familiar_range
            values = self.without_special_values(cells)
            is_unfamiliar |= (values < least) | (values > greatest)
        if self.unfamiliar_codes:
            is_unfamiliar |= np.isin(cells, self.unfamiliar_codes)
        return is_unfamiliar

    def lenient(self) -> Self:
        """A copy that scores any number, and fills a missing one."""
        return structs.replace(self, required=False, familiar_range=[], unfamiliar_codes=[])

    @property
    def is_strict(self) -> bool:
        """Whether a missing value would leave its row without a score."""
        return self.required

    @property
    def needs_value(self) -> bool:
        """Whether missing values are left unfilled, as in a ``--score`` column, so that their rows have no score."""
        return self.keeps_gaps

    @property
    def is_verbatim(self) -> bool:
        """Whether it has no indicator, logarithm or bound."""
        return self.features == [self.name] and self.low is None and self.high is None


def distinct_numbers(cells: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The distinct numbers among some cells in rising order, and the count of rows that have each."""
    present = ~np.isnan(cells)
    return distinct_values(cells[present], part_of(weights, present))


def floor_for_logarithms(values: Floats) -> float:
    """Half the least positive value, to one significant digit so that it gives no row's value away."""
    mantissa, _, exponent = f"{values[values > 0].min() / 2:.14e}".partition("e")
    return float(f"{mantissa[0]}e{exponent}")


def _listed_units(units: set[str]) -> str:
    return " and ".join(repr(unit) if unit else "bare numbers" for unit in sorted(units))
