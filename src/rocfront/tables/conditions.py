"""Conditions that choose some of a table's rows, such as ``site=north`` or ``age>=50``."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from rocfront.core.ground.arrays import Bools, Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import SECONDS_A_DAY, listed
from rocfront.tables.levels import Levels
from rocfront.tables.names import cased_key, label_key, level_key, name_key
from rocfront.tables.numbers import as_floats, flags
from rocfront.tables.times import UNAMBIGUOUS, Clock

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_WRITTEN = re.compile(r"(?s)(?P<column>.+?)(?P<comparison>!=|<=|>=|==|=|<|>)(?P<value>.*)")


@dataclass(frozen=True)
class Condition:
    """A test that a column's cell is one of some ``values`` (=), is none of them (!=), or is above or below one.

    Values match as labels do, and the empty value stands for a missing one. A missing cell fails <, <=, > and >=.
    """

    column: str
    comparison: str
    values: tuple[str, ...]
    cased: bool = False
    """Whether values that differ in case are different."""
    spelling: str = UNAMBIGUOUS
    """How the column writes its dates."""
    chooses_labels: bool = False
    order: tuple[str, ...] = ()
    """The column's levels from the lowest, if they are ordered."""

    @classmethod
    def of(cls, text: str) -> "Condition":
        """Parse one ``--where``."""
        found = _WRITTEN.fullmatch(text.strip())
        if found is None:
            raise InputError(f"--where takes COLUMN=VALUE, or the same with !=, <, <=, > or >=; got {text!r}.")

        return cls(found["column"].strip(), found["comparison"].replace("==", "="), (found["value"].strip(),))

    def checked(self) -> "Condition":
        """Refuse a comparison by size with something that has none."""
        if self.is_ordered and self.order and level_key(self.values[0]) not in self._ranks:
            raise InputError(f"--where {self}: that is none of its ordered levels, {listed(self.order, 30)}.")
        if self.is_ordered and not self.order and np.isnan([self._number, self._time]).all():
            raise InputError(
                f"--where {self} compares with neither a number, such as 2.5, nor a date, such as 2024-03-31. "
                "For ordered levels, fit with --order."
            )
        return self

    @property
    def _ranks(self) -> dict[str, int]:
        return {level_key(level): rank for rank, level in enumerate(self.order, 1)}

    @property
    def is_ordered(self) -> bool:
        """Whether the condition compares numbers or dates by size, as opposed to matching text."""
        return self.comparison in _ORDERS

    @property
    def _number(self) -> float:
        return float(as_floats(pa.array([self.values[0].replace("%", "e-2")]), dressed=False)[0][0])

    @property
    def _time(self) -> float:
        return float(Clock.read(pa.array(self.values), UNAMBIGUOUS).seconds[0])

    def holds(self, cells: Any) -> Bools:
        """Which of a column's Arrow cells meet the condition."""
        if self.is_ordered:
            return _ORDERS[self.comparison](*self._quantities(cells))

        keys = dict.fromkeys(map(cased_key if self.cased else label_key, self.values), 1)
        levels = Levels.of(cells, cased=True) if self.cased else Levels.of_labels(cells)
        is_among = levels.mapped(keys, 0, int("" in keys)) == 1
        return is_among if self.comparison == "=" else ~is_among

    def _quantities(self, cells: Any) -> tuple[Floats, float]:
        is_unread: Bools | None
        bound: float
        if self.order:
            ranks = Levels.of(cells).mapped(self._ranks, -1, 0)
            bound, kind = self._ranks[level_key(self.values[0])], "ordered level"
            values, is_unread = np.where(ranks > 0, ranks, np.nan), ranks < 0
        elif not np.isnan(self._number):
            (values, is_unread), bound, kind = as_floats(cells), self._number, "number"
            with np.errstate(over="ignore"):  # A cell may be the bound in single precision.
                values = np.where(values == float(np.float32(bound)), bound, values)
        else:
            values, bound, kind = Clock.read(cells, self.spelling).seconds, self._time, "unambiguous date"
            is_unread = np.isnan(values) & flags(cells.is_valid())
            if ":" not in self.values[0]:  # A bare date stands for its whole day.
                values -= values % SECONDS_A_DAY

        if is_unread is not None and is_unread.any():
            way_out = (
                "Compare dates with a whole date, in the --time-format of --time; and levels by = or !=, or by --order."
            )
            cell = cells[int(is_unread.argmax())].as_py()
            raise InputError(f"--where {self}: the cell {cell!r} is no {kind}. {way_out}")
        return values, bound

    def __str__(self) -> str:
        return f"{self.column} {self.comparison} {' or '.join(filter(None, self.values)) or '(empty)'}"


def conditions_of(texts: Iterable[str]) -> tuple[Condition, ...]:
    """Parse the ``--where`` options, all of which must hold. Several = conditions on one column are alternatives."""
    conditions: dict[object, Condition] = {}
    for condition in map(Condition.of, texts):
        key = name_key(condition.column) if condition.comparison == "=" else condition
        if key in conditions and condition.comparison == "=":
            condition = replace(condition, values=tuple(sorted({*conditions[key].values, *condition.values})))
        conditions[key] = condition
    return tuple(conditions.values())
