"""Which columns are the target, the groups, the weights and so on; and what those say of each row."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rocfront.core.ground.arrays import Bools, Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.keys import Keys, group_keys, row_keys
from rocfront.core.ground.wording import flag
from rocfront.model.schema import Labels
from rocfront.tables.frame import Levels
from rocfront.tables.names import level_key
from rocfront.tables.numbers import as_floats, flags
from rocfront.tables.table import Batch, Table

_SINGLE = ("target", "group", "weight", "per", "time", "score")
SEVERAL = ("categorical", "ignore", "columns", "log", "keep_case")


@dataclass(frozen=True)
class Roles:
    target: str | None = None
    positive: str | None = None
    group: str | None = None
    weight: str | None = None
    per: str | None = None
    time: str | None = None
    score: str | None = None
    categorical: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    """If there are any, no other column is a feature."""
    log: tuple[str, ...] = ()
    keep_case: tuple[str, ...] = ()
    monotone: tuple[tuple[str, int], ...] = ()
    """Columns, each with the sign of the only way in which it may move the score."""
    seed: int = 0

    @property
    def special(self) -> list[str]:
        """The columns that are read, and are no features."""
        return [name for name in (self.target, self.group, self.weight, self.per, self.time) if name is not None]

    @property
    def as_text(self) -> list[str]:
        return [name for name in (self.target, self.group, self.per) if name is not None]

    @property
    def chosen(self) -> tuple[str, ...]:
        """The only columns that may be features, if the user has said."""
        return self.columns if self.score is None else (self.score,)

    @property
    def named(self) -> list[str]:
        return list(dict.fromkeys([*self.special, *self.categorical, *self.ignore, *self.chosen, *self.log]))

    def resolved(self, table: Table) -> "Roles":
        """The same roles, with names spelt as in the table."""
        lookup = table.lookup
        names: dict[str, Any] = {}
        for role in _SINGLE:
            if getattr(self, role) is not None:
                names[role] = lookup.resolve(getattr(self, role), f" for --{role}")
        for role in SEVERAL:
            names[role] = lookup.resolve_all(getattr(self, role), f" for {flag(role)}")
        names["monotone"] = tuple((lookup.resolve(name, " for --monotone"), sign) for name, sign in self.monotone)

        roles = replace(self, **names)
        roles._refuse_two_roles()
        return roles

    def _refuse_two_roles(self) -> None:
        features = {*self.categorical, *self.keep_case, *self.chosen, *self.log}
        twice = [name for name, count in Counter([*self.special, *self.ignore, *features]).items() if count > 1]
        twice += [name for name in self.categorical if name in self.log or name == self.score]
        if twice:
            raise InputError(f"The column {twice[0]!r} is given two roles. Name it in one option only.")

    def flags(self) -> list[str]:
        """The words of a command that give these roles."""
        words = []
        for role in ("positive", *_SINGLE):
            if getattr(self, role) is not None:
                words += [flag(role), getattr(self, role)]
        for role in SEVERAL:
            for name in getattr(self, role):
                words += [flag(role), name]
        for name, sign in self.monotone:
            words += ["--monotone", f"{name}={'up' if sign > 0 else 'down'}"]
        return words

    def keys(self, batch: Batch) -> tuple[Keys, Keys]:
        """Each row's own key, and its group's. A row without a group is a group by itself."""
        own = row_keys(batch.row_numbers, self.seed, batch.file)
        if self.group is None:
            return own, own
        groups = Levels.of(batch[self.group])
        shared = group_keys([*groups.keys, ""], self.seed)[groups.codes]
        return own, np.where(groups.codes < 0, own, shared)

    def weights(self, batch: Batch) -> Floats | None:
        if self.weight is None:
            return None
        weights = as_floats(batch[self.weight])[0]
        bad = np.flatnonzero(~(weights >= 0))
        if bad.size:
            raise InputError(
                f"Row {batch.first_row + bad[0] + 1:,}, column {self.weight!r}: a weight is a frequency, so it must "
                f"be a number, 0 or more; got {batch[self.weight][int(bad[0])].as_py()!r}."
            )
        return weights

    def usable(self, batch: Batch) -> Bools:
        """The rows that have a time and a score, where there are such columns."""
        usable = np.ones(len(batch), bool)
        if self.time is not None:
            usable &= flags(batch[self.time].is_valid())
        if self.score is not None:
            usable &= ~np.isnan(as_floats(batch[self.score], booleans=True)[0])
        return usable


def label_codes(labels: Labels, column: Any) -> Ints:
    """1 for the positive label, 0 for the negative one or the rest, and -1 for none."""
    found, (negative, positive) = Levels.of(column), labels.texts
    if labels.rest:
        return found.mapped({level_key(positive): 1}, 0, -1)
    codes = found.mapped({level_key(positive): 1, level_key(negative): 0}, -2, -1)
    if (codes == -2).any():
        stranger = found.spellings[found.codes[np.argmin(codes)]]
        raise InputError(
            f"The label {stranger!r} is neither of the model's, {negative!r} and {positive!r}. Spell it as in training."
        )
    return codes
