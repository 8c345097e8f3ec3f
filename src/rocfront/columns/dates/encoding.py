"""How dates are parsed and encoded: by the hour, the weekday and the month, where those help."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct, structs

from rocfront.columns.column import Column, Learnt
from rocfront.columns.many_levels import DECIMALS
from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.keys import row_keys
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.core.measuring.cases import Cases
from rocfront.core.splitting.cross_fitting import N_INNER_FOLDS, CrossFitting, LevelRisks
from rocfront.tables.numbers import matches
from rocfront.tables.times import COMPACT_DATE, ISO_8601, MONTHS, Clock
from rocfront.tables.zones import zone_named, zone_of

_NO_USE = "dates, whose hour, weekday and month do not help"

_LEAST_CYCLES = 1.95
# Chance reaches this for about one part in 300.
_CLEAR_Z = 3.3
_THURSDAY = 3
# Other years, such as 9999 and 1900, stand for "never". So does the first minute of 1970.
YEARS = (1901, 2098)


@dataclass(frozen=True)
class _Cycle:
    """A calendar cycle: the hours of a day, the days of a week or the months of a year."""

    labels: Sequence[str]
    first: int
    """The number that people give to the first label."""
    days: float
    steps: Callable[[Ints], Ints]
    """From seconds since 1970, the steps since the start of some cycle."""


_CYCLES = {
    "hour": _Cycle([str(hour) for hour in range(24)], 0, 1, lambda seconds: seconds // 3600),
    "weekday": _Cycle(
        ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
        1,
        7,
        lambda seconds: seconds // SECONDS_A_DAY + _THURSDAY,
    ),
    "month": _Cycle(
        [month.title() for month in MONTHS],
        1,
        365,
        lambda seconds: seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64),
    ),
}


@stored("date-part")
class DatePart(Struct, frozen=True, forbid_unknown_fields=True):
    """The hour, the weekday or the month. It gives two features: its number, and its target encoding (its risk)."""

    name: str
    risks: list[float] = []
    """For each value: the log-odds of being positive, shrunk towards those of all rows, as a difference from them."""
    fill: int = 0
    """The place of the value of most average risk, which stands in for a missing value."""

    def __post_init__(self) -> None:
        count = len(_CYCLES[self.name].labels) if self.name in _CYCLES else 0
        if len(self.risks) not in (0, count) or not 0 <= self.fill < count:
            raise ValueError(f"{self.name!r} is no hour, weekday or month with a risk for each value")

    @property
    def cycle(self) -> _Cycle:
        """The calendar cycle that this part counts."""
        return _CYCLES[self.name]

    def places(self, seconds: Floats) -> Ints:
        """The place of each time in the cycle, from 0."""
        steps = self.cycle.steps(np.floor(np.nan_to_num(seconds)).astype(np.int64))
        return np.where(np.isnan(seconds), self.fill, steps % len(self.cycle.labels))

    @property
    def words(self) -> list[str]:
        """Each value as a reason gives it, such as "hour 23" or "Sunday"."""
        return [f"hour {label}" if label.isdecimal() else label for label in self.cycle.labels]

    @property
    def table(self) -> Floats:
        """The features of each place, shaped (2, places)."""
        return np.array([np.arange(len(self.risks)) + self.cycle.first, self.risks])

    def learn(self, seconds: Floats, cases: Cases) -> "DatePart | None":
        """Learn the risks, or give None if the part does not help.

        It helps if the times span two cycles, and risks learnt from other cycles predict each cycle's labels. The test
        is a heuristic.
        """
        if np.ptp(seconds) < _LEAST_CYCLES * self.cycle.days * SECONDS_A_DAY:
            return None

        count = len(self.cycle.labels)
        turns, places = np.divmod(self.cycle.steps(np.floor(seconds).astype(np.int64)), count)
        by_turn = CrossFitting(cases, np.unique(turns, return_inverse=True)[1] % N_INNER_FOLDS).by_lines()
        known, out_of_fold = LevelRisks.cross_fitted(places, count, by_turn)
        # The readings of one incident all fall on one weekday, and are one piece of evidence about it.
        rows_as_one = 1.0 if cases.order is None else cases.sampling.design_effect(cases.codes.astype(float))
        if by_turn.association_z(out_of_fold.log_odds) < _CLEAR_Z * math.sqrt(rows_as_one):
            return None
        fill = np.argmin(np.where(known.rows > 0, np.abs(known.log_odds), np.inf))
        return DatePart(self.name, known.log_odds.round(DECIMALS).tolist(), int(fill))


class DateEncoding(Column, Struct, frozen=True, forbid_unknown_fields=True):
    """The features of each of ``parts``, by the clocks of training's ``zone``."""

    name: str
    spelling: str
    """The order of day, month and year in 03/04/05, or else a format such as %d%m%y."""
    parts: list[DatePart] = []
    had_gaps: bool = False
    always_timed: bool = False
    """Whether every training date had a time of day. If the hour is used, a bare date is then a missing value."""
    required: bool = False
    zone: str | None = None
    """The zone to which a time with an offset is moved. With none, every time is taken as it was written."""
    is_iso: bool = True
    """Whether training's dates were all written in a way that SQL and ONNX can read."""

    is_quantity = False

    @classmethod
    def of(cls, name: str, spelling: str) -> Self:
        """A column in which every part may yet help."""
        return cls(name, spelling, [DatePart(part) for part in _CYCLES])

    @property
    def _needs_time(self) -> bool:
        return self.always_timed and self.parts[0].name == "hour"

    def as_written(self, cells: Any, declared_zone: str | None) -> Self:
        """A copy that knows how training's ``cells`` were written, and in which zone, unless their type declares it."""
        texts = pc.utf8_lower(pc.unique(cells.drop_null()).cast(pa.string()))
        clock = Clock.read(texts, self.spelling)
        is_iso = matches(texts, f"^({ISO_8601}|{COMPACT_DATE})$")[~np.isnan(clock.seconds)].all()
        return structs.replace(self, zone=declared_zone or zone_of(clock), is_iso=bool(is_iso))

    @property
    def _placeholders(self) -> list[int]:
        """The minutes since 1970 that stand for "never": the first on the clock, and the first in UTC."""
        return [0] if self.zone is None else sorted({0, zone_named(self.zone).offsets[0]})

    def parse(self, written: Any) -> Floats:
        """Seconds since 1970 on the zone's clocks, and NaN for whatever is no date."""
        clock = Clock.read(written, self.spelling)
        seconds = clock.seconds
        if self.zone is not None:
            seconds = np.where(clock.is_zoned, zone_named(self.zone).local(clock.utc), seconds)

        years = np.nan_to_num(seconds).astype("datetime64[s]").astype("datetime64[Y]").astype(int) + 1970
        is_real = (YEARS[0] <= years) & (years <= YEARS[1]) & ~np.isin(seconds // 60, self._placeholders)
        return np.where(is_real & (clock.is_timed | (not self._needs_time)), seconds, np.nan)

    def as_numbers(self, cells: Floats) -> Array:
        """Zeros, so that dates never tell rows apart: a duplicate of a row may have a new timestamp."""
        return np.zeros(len(cells))

    def learn(self, cells: Floats, training: CrossFitting, min_level_rows: int) -> Learnt:
        """Keep the parts that help. A missing training date takes another row's, so that it cannot leak the label."""
        present = np.flatnonzero(~np.isnan(cells))
        if not training.has_labels or not present.size:
            return Learnt(None, why_not=_NO_USE)
        parts = list(filter(None, (part.learn(cells[present], training.cases[present]) for part in self.parts)))
        if not parts:
            return Learnt(None, why_not=_NO_USE)

        column = structs.replace(self, parts=parts, had_gaps=len(present) < len(cells))
        if not column.had_gaps:
            return Learnt(column)
        donors = present[row_keys(np.arange(len(cells)), 0) % np.uint64(len(present))]
        features = np.empty((column.numbers, len(cells)))
        column.encode(np.where(np.isnan(cells), cells[donors], cells), features)
        return Learnt(column, features)

    @property
    def numbers(self) -> int:
        """Each part gives two numeric features."""
        return 2 * len(self.parts)

    @property
    def features(self) -> list[str]:
        """The names of the features, such as "hour of paid" and "risk of hour of paid"."""
        return [f"{what}{part.name} of {self.name}" for part in self.parts for what in ("", "risk of ")]

    def encode(self, cells: Floats, out: Floats) -> None:
        """Look up the features of each part of each time."""
        out[:] = np.concatenate([part.table[:, part.places(cells)] for part in self.parts])
