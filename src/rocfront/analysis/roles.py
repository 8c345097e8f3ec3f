"""Which columns are the target, the groups and the weights; and what those say of each row."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rocfront.core.arrays import Floats, Ints
from rocfront.core.errors import InputError
from rocfront.core.splits import Keys, row_keys, scramble
from rocfront.model.saved import Labels
from rocfront.tables.frame import Levels
from rocfront.tables.names import level_key
from rocfront.tables.numbers import as_floats
from rocfront.tables.table import Batch, Table


@dataclass(frozen=True)
class Roles:
    target: str | None = None
    positive: str | None = None
    group: str | None = None
    weight: str | None = None
    categorical: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    seed: int = 0

    @property
    def special(self) -> list[str]:
        return [name for name in (self.target, self.group, self.weight) if name is not None]

    @property
    def named(self) -> list[str]:
        return [*self.special, *self.categorical, *self.ignore]

    def resolved(self, table: Table) -> "Roles":
        """The same roles, with names spelt as in the table."""
        lookup = table.lookup

        def one(flag: str) -> str | None:
            return None if (name := getattr(self, flag)) is None else lookup.resolve(name, f" for --{flag}")

        def many(flag: str) -> tuple[str, ...]:
            names = [
                part
                for name in getattr(self, flag)
                for part in (name.split(",") if lookup.get(name) is None else [name])
            ]
            return tuple(dict.fromkeys(lookup.resolve(name, f" for --{flag}") for name in names))

        roles = replace(
            self,
            target=one("target"),
            group=one("group"),
            weight=one("weight"),
            categorical=many("categorical"),
            ignore=many("ignore"),
        )
        if twice := [name for name in roles.named if roles.named.count(name) > 1]:
            raise InputError(f"The column {twice[0]!r} is given two roles. Name it in one option only.")
        return roles

    def keys(self, batch: Batch) -> tuple[Keys, Keys]:
        """Each row's own key, and its group's. A row without a group is a group by itself."""
        own = row_keys(batch.row_numbers, self.seed, batch.file)
        if self.group is None:
            return own, own
        groups = Levels.of(batch[self.group])
        digests = b"".join(hashlib.blake2b(key.encode(), digest_size=8).digest() for key in [*groups.keys, ""])
        shared = scramble(np.frombuffer(digests, "<u8"), self.seed)[groups.codes]
        return own, np.where(groups.codes < 0, own, shared)

    def weights(self, batch: Batch) -> Floats | None:
        if self.weight is None:
            return None
        weights = as_floats(batch[self.weight])[0]
        if (bad := np.flatnonzero(~(weights >= 0))).size:
            raise InputError(
                f"Row {batch.first_row + bad[0] + 1:,}, column {self.weight!r}: a weight is a frequency, so it must "
                f"be a number, 0 or more; got {batch[self.weight][int(bad[0])].as_py()!r}."
            )
        return weights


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
