"""Which columns are the target, the groups, the weights and so on."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from rocfront.core.ground.arrays import Bools
from rocfront.core.ground.errors import InputError, boolean, whole
from rocfront.core.ground.keys import Keys, group_keys, row_keys
from rocfront.options.cards import edges_of_columns
from rocfront.options.recipes import codes_of_columns, directions_of
from rocfront.options.spelling import as_items, flag
from rocfront.tables.calendar import UNITS
from rocfront.tables.conditions import Condition, conditions_of
from rocfront.tables.levels import Levels
from rocfront.tables.numbers import as_floats, flags
from rocfront.tables.table import Batch, Table
from rocfront.tables.times import patterns_of

_SINGLE = ("target", "group", "weight", "per", "time", "score", "amount", "series")
_SEVERAL = ("categorical", "ignore", "columns", "log", "keep_case", "text")


@dataclass(frozen=True)
class Roles:
    """The columns that the user has named, by the flag that named them."""

    target: str | None = None
    positive: str | None = None
    negative: tuple[str, ...] = ()
    """If there are any, rows with a label that is neither among them nor the positive one are left out."""
    where: tuple[Condition, ...] = ()
    group: str | None = None
    weight: str | None = None
    per: str | None = None
    time: str | None = None
    time_format: str | None = None
    score: str | None = None
    amount: str | None = None
    normal_only: bool = False
    """Whether there is no target, since every row is a negative."""
    categorical: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    """If there are any, no other column is a feature."""
    log: tuple[str, ...] = ()
    keep_case: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    monotone: tuple[tuple[str, int], ...] = ()
    """Columns, each with the sign of the only way in which it may move the score."""
    special: tuple[tuple[str, float], ...] = ()
    """Columns, each with a value that is a code."""
    bands: tuple[tuple[str, tuple[float, ...]], ...] = ()
    """Columns, each with the edges of its bands on a scorecard."""
    without: tuple[str, ...] = ()
    """The roles that were given as "none", for which no column is to be found."""
    seed: int = 0
    score_is_ordered: bool = False
    """Whether the score is a column of ordered levels, as the table shows once the names are resolved."""
    counts_alarms: bool = False
    series: str | None = None
    """For alarms, in place of ``group``: one machine's rows ring together, but are split in time like any."""

    @classmethod
    def of(cls, name_of: Callable[[Any], str] = str, /, **given: Any) -> "Roles":
        """Parse flags or keywords. ``name_of`` turns what stands for a column, such as its number, into its name."""
        roles: dict[str, Any] = {}
        for role, value in given.items():
            if value is None:
                continue
            if role in ("group", "target") and isinstance(value, str) and value == "none":
                roles["without"] = (*roles.get("without", ()), role)
            elif role == "normal_only":
                roles[role] = boolean(role, value)
            elif role in _SINGLE:
                roles[role] = name_of(value)
            elif role == "negative":
                roles[role] = tuple(map(str, as_items(value)))
            elif role == "where":
                roles[role] = conditions_of(map(str, as_items(value)))
            elif role == "bands":
                roles[role] = tuple((name_of(column), edges) for column, edges in edges_of_columns(value).items())
            elif role == "special":
                roles[role] = tuple((name_of(column), code) for column, code in codes_of_columns(value))
            elif role in _SEVERAL:
                roles[role] = tuple(map(name_of, as_items(value)))
            elif role == "monotone":
                roles[role] = tuple((name_of(column), sign) for column, sign in directions_of(value).items())
            else:
                roles[role] = whole("--seed", value, 0) if role == "seed" else str(value)
        if "time_format" in roles and roles["time_format"] not in UNITS:
            patterns_of(roles["time_format"])  # It refuses a format that it cannot read.
        return cls(**roles)

    @property
    def reserved(self) -> list[str]:
        """The columns that are read but are not features: the target, groups, weights, segments and times."""
        series = None if self.series == self.per else self.series
        names = (self.target, self.group, series, self.weight, self.per, self.time)
        return [name for name in names if name is not None]

    @property
    def as_text(self) -> list[str]:
        """The columns of ``reserved`` that are read as text, even if they hold numbers."""
        dates = self.time if self.time_format and self.time_format not in UNITS else None
        return [name for name in (self.target, self.group, self.series, self.per, dates) if name is not None]

    @property
    def sampled(self) -> list[str]:
        """The columns of ``reserved`` whose cells a sample keeps: the weights, segments and times."""
        return [name for name in self.reserved if name in (self.weight, self.per, self.time)]

    @property
    def chosen(self) -> tuple[str, ...]:
        """The only columns that may be features, if the user has said."""
        named = self.columns if self.score is None else (self.score,)
        return named if self.amount in (None, *named) or not named else (*named, cast(str, self.amount))

    @property
    def as_features(self) -> set[str]:
        """The columns that the user has spoken of as features."""
        return {*self.categorical, *self.keep_case, *self.text, *self.chosen, *self.as_numbers}

    @property
    def as_numbers(self) -> set[str]:
        """The columns that the user has spoken of as quantities."""
        named = [name for name, _ in (*self.monotone, *self.special, *self.bands)]
        return {*named, *self.log, *filter(None, [self.score, self.amount])}

    def fixed_columns(self, table: Table) -> list[str]:
        """The columns that have one value in all the table's chosen rows, and no role. They are no features."""
        fixed = (each.column for each in table.where if each.comparison == "=" and len(each.values) == 1)
        return [name for name in fixed if name not in {*self.named, *self.as_features}]

    @property
    def may_find_groups(self) -> bool:
        """Whether the user has left it open which rows belong together."""
        return self.group is None and self.series is None and "group" not in self.without

    @property
    def groups_copies(self) -> bool:
        """Whether copies of a row are to stay together."""
        return "group" not in self.without and not self.counts_alarms

    def grouped_by(self, name: str) -> "Roles":
        """The same roles, with a column of groups that was found."""
        grouped = replace(self, group=name, ignore=tuple(each for each in self.ignore if each != name))
        return grouped.for_alarms() if self.counts_alarms else grouped

    def for_alarms(self) -> "Roles":
        """The same roles, with any groups as the series."""
        return replace(self, counts_alarms=True, series=self.group or self.series, group=None)

    @property
    def ringing_together(self) -> str | None:
        """The column whose levels each ring their own alarm: the groups, or else the segments."""
        return self.series or (self.per if self.counts_alarms and self.may_find_groups else None)

    @property
    def named(self) -> list[str]:
        """Every column that the header should have."""
        features = [*self.categorical, *self.text, *self.ignore, *self.chosen, *self.log, *filter(None, [self.amount])]
        return list(dict.fromkeys([*self.reserved, *features]))

    def last_free_column(self, table: Table) -> str | None:
        """The column that is taken for the target when none is named."""
        taken = {
            *self.resolved(table).named,
            *self.fixed_columns(table),
            *table.sources[0].unused,
            *table.sources[0].partitions,
        }
        return next((name for name in table.names[::-1] if name not in taken), None)

    def resolved(self, table: Table) -> "Roles":
        """The same roles, with names spelt as in the table."""
        lookup = table.lookup
        names: dict[str, Any] = {}
        for role in _SINGLE:
            if getattr(self, role) is not None:
                names[role] = lookup.resolve(getattr(self, role), f" for --{role.replace('series', 'group')}")
        for role in _SEVERAL:
            names[role] = lookup.resolve_all(getattr(self, role), f" for {flag(role)}")
        names["monotone"] = tuple((lookup.resolve(name, " for --monotone"), sign) for name, sign in self.monotone)

        names["special"] = tuple((lookup.resolve(name, " for --special"), code) for name, code in self.special)
        names["bands"] = tuple((lookup.resolve(name, " for --bands"), edges) for name, edges in self.bands)
        roles = replace(self, **names, score_is_ordered=names.get("score") in table.sources[0].ordered)
        roles._refuse_two_roles()
        if roles.time_format is not None and roles.time is None:
            raise InputError("--time-format says how the column of --time is written. Name that column too.")
        return roles

    def _refuse_two_roles(self) -> None:
        # The times may also be left out of the features, or be chosen among them.
        ignored, chosen = set(self.ignore) - {self.time}, set(self.chosen) - ({self.time} - {self.score})
        features = {*self.categorical, *self.keep_case, *self.text, *chosen, *self.log}
        twice = [name for name, count in Counter([*self.reserved, *ignored, *features]).items() if count > 1]
        twice += [name for name in (*self.categorical, *self.text) if name in self.log or name == self.score]
        twice += [name for name in self.text if name in (*self.categorical, *self.keep_case)]
        kept_apart = (
            *self.reserved,
            *self.ignore,
            *self.categorical,
            *self.keep_case,
            *self.text,
            *dict(self.special),
        )
        twice += [name for name in kept_apart if name is not None and name == self.amount]
        if twice:
            raise InputError(f"The column {twice[0]!r} is given two roles. Name it in one option only.")

    def keys(self, batch: Batch) -> tuple[Keys, Keys]:
        """Each row's seeded random key, and its group's. A row without a group is a group by itself."""
        own = row_keys(batch.row_numbers, self.seed, batch.file)
        if self.group is None:
            return own, own
        groups = Levels.of(batch[self.group])
        shared = group_keys([*groups.keys, ""], self.seed)[groups.codes]
        return own, np.where(groups.codes < 0, own, shared)

    def usable(self, batch: Batch) -> Bools:
        """The rows that have a time, an amount and a score, where there are such columns."""
        usable = np.ones(len(batch), bool)
        if self.time is not None:
            usable &= flags(batch[self.time].is_valid())
        if self.amount is not None:
            usable &= ~np.isnan(as_floats(batch[self.amount])[0])
        if self.score is not None:
            is_a_number = ~np.isnan(as_floats(batch[self.score], booleans=True)[0])
            usable &= flags(batch[self.score].is_valid()) if self.score_is_ordered else is_a_number
        return usable
