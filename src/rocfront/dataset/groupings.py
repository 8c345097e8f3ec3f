"""Ways to divide new rows for an evaluation: by a column's levels, by bands of its numbers, or by calendar periods."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from rocfront.columns.segmentation import MOST_SEGMENTS
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.infer.identifiers import FEW_VALUES, MANY_VALUES, are_compact_dates
from rocfront.infer.kinds import recognise_columns
from rocfront.model.deciles import Deciles
from rocfront.model.saved_model import SavedModel
from rocfront.tables import limits
from rocfront.tables.calendar import Calendar
from rocfront.tables.levels import Levels
from rocfront.tables.numbers import as_floats, trimmed

MISSING_LEVEL = "(missing)"
PERIODS = ("day", "week", "month", "quarter")
_MOST_PERIODS = 1100


@dataclass(frozen=True)
class Grouping:
    """A column's levels. Subclasses make levels of its numbers or its times."""

    name: str
    na: tuple[str, ...]

    watches_columns: ClassVar[bool] = False
    """Whether each level should look like the training rows. A period should, and a region need not."""

    @classmethod
    def for_column(cls, name: str, sample: Mapping[str, Any], weights: Floats, model: SavedModel) -> "Grouping":
        """Bands if a ``sample`` shows the column to be a measurement with many values, and otherwise its levels."""
        levels = cls(name, tuple(model.na))
        read_as_levels = {
            model.series,
            model.group,
            *(model.per.names if model.per else ()),
            *model.encoding.request().text,
        }
        if name in read_as_levels or not len(weights):
            return levels

        column = recognise_columns({name: sample[name]}, np.arange(len(weights)))[name].column
        if column is None or not column.is_quantity:
            return levels
        numbers = as_floats(sample[name])[0]
        values = np.unique(numbers[~np.isnan(numbers)])
        if len(values) < MANY_VALUES and (len(values) <= FEW_VALUES or (values == np.floor(values)).all()):
            return levels
        deciles = Deciles.of(numbers, weights).edges.tolist()
        return Bands(name, levels.na, tuple(deciles[1::2] if len(deciles) > 4 else deciles))

    def levels(self, columns: Any) -> Levels:
        """The level of each row, from Arrow columns that have this one both as it is read and verbatim."""
        return Levels.of(trimmed(columns[f"={self.name}"], self.na))

    def in_order(self, spellings: Mapping[str, str]) -> list[str]:
        """The keys of some levels, in the order in which they are shown."""
        with suppress(ValueError):
            return sorted(spellings, key=lambda key: float(spellings[key]))
        return sorted(spellings, key=spellings.__getitem__)

    def refuse_too_many(self, count: int) -> None:
        """Refuse more levels than a person could read."""
        what = f"The column {self.name!r} for --by has {{}} levels or more"
        limits.check(count, MOST_SEGMENTS, what, "Name a column of bands or categories.")


@dataclass(frozen=True)
class Bands(Grouping):
    """About five bands of a numeric column, with equally many rows. Each ``edge`` belongs to the band below it."""

    edges: tuple[float, ...]

    def levels(self, columns: Any) -> Levels:
        """The band of each row."""
        numbers, ends = as_floats(columns[self.name])[0], [f"{edge:.12g}" for edge in self.edges]
        names = ["any number"]
        if ends:
            names = [f"up to {ends[0]}", *(f"{low} to {high}" for low, high in pairwise(ends)), f"over {ends[-1]}"]
        codes = np.where(np.isnan(numbers), -1, np.searchsorted(self.edges, numbers))
        return Levels(codes, [str(band) for band in range(len(names))], names)

    def in_order(self, spellings: Mapping[str, str]) -> list[str]:
        """From the lowest band."""
        return sorted(spellings, key=int)


@dataclass(frozen=True)
class Periods(Grouping):
    """The days, weeks, months or quarters of a column of times, each by the clock that it is written in."""

    calendar: Calendar
    every: str

    watches_columns = True

    @classmethod
    def for_times(cls, name: str, written: Any, every: str, spelling: str | None, model: SavedModel) -> "Periods":
        """The periods of a column whose ``spelling`` is given, or else is shown by some ``written`` cells."""
        cells = trimmed(written, model.na)
        numbers, words = as_floats(cells.drop_null(), dressed=False)
        if spelling is None and words is None and len(numbers) and are_compact_dates(numbers):
            spelling = "ymd"
        if spelling is None:
            spelling = Calendar.for_durations(name, cells, "Periods are cut by the calendar").spelling
        return cls(name, tuple(model.na), Calendar(name, spelling), every)

    def levels(self, columns: Any) -> Levels:
        """The period of each row, named as 2024-03-04 (a day, or a week's Monday), 2024-03 or 2024-Q1."""
        coded = trimmed(columns[f"={self.name}"], self.na).dictionary_encode()  # Parsing is slow, and dates repeat.
        days = self.calendar.times(coded.dictionary, local=True) // SECONDS_A_DAY
        starts, period = np.unique(self._starts(days.astype(np.int64).astype("datetime64[D]")), return_inverse=True)
        self.refuse_too_many(len(starts))
        names = [self._name(start) for start in starts]
        return Levels(np.append(period, -1)[coded.indices.fill_null(-1).to_numpy()], names, names)

    def _starts(self, days: Any) -> Any:
        if self.every == "day":
            return days
        if self.every == "week":
            return np.busday_offset(days, 0, roll="backward", weekmask="Mon")
        months = days.astype("datetime64[M]")
        return months if self.every == "month" else months - (months.astype(np.int64) % 3).astype("timedelta64[M]")

    def _name(self, start: Any) -> str:
        if self.every != "quarter":
            return str(start)
        return f"{start.astype('datetime64[Y]')}-Q{start.astype(np.int64) % 12 // 3 + 1}"

    def in_order(self, spellings: Mapping[str, str]) -> list[str]:
        """From the earliest period."""
        return sorted(spellings)

    def refuse_too_many(self, count: int) -> None:
        """Refuse more periods than three years have days."""
        what = f"The column {self.name!r} for --time spans {{}} periods or more"
        limits.check(count, _MOST_PERIODS, what, "Give a longer --every, or choose rows with --where.")
