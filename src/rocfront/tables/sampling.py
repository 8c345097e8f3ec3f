"""A bounded random sample of each class of a stream: the rows with the lowest keys.

It depends on the keys alone, so it is the same however the rows are batched, ordered or shared among workers.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from rocfront.core.ground.arrays import Array, Ints
from rocfront.core.ground.keys import LAST_KEY, Keys


@dataclass(frozen=True, eq=False)
class Drawn:
    """Some rows: Arrow ``columns``, and for each row its place in the table, its key and its group's key."""

    columns: dict[str, Any]
    places: Ints
    keys: Keys
    units: Keys

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Ints) -> "Drawn":
        taken = pa.record_batch(self.columns).take(rows).columns if self.columns else []
        columns = dict(zip(self.columns, taken, strict=True))
        return Drawn(columns, self.places[rows], self.keys[rows], self.units[rows])

    @classmethod
    def joined(cls, parts: list["Drawn"]) -> "Drawn":
        if len(parts) == 1:
            return parts[0]
        columns = {name: joined_columns([part.columns[name] for part in parts]) for name in parts[0].columns}
        arrays: list[Array] = [
            np.concatenate([getattr(p, field) for p in parts]) for field in ("places", "keys", "units")
        ]
        return cls(columns, *arrays)


def joined_columns(columns: list[Any]) -> Any:
    """A column may be numbers in one batch and hold a word in another."""
    if len({column.type for column in columns}) > 1:
        columns = [column.cast(pa.string()) for column in columns]
    return pa.concat_arrays(columns)


class Reservoir:
    """The ``size`` rows with the lowest keys, or the first places; or one row from each of the lowest units."""

    def __init__(self, size: int, *, by: Literal["keys", "units", "places"] = "keys", bar: int = LAST_KEY) -> None:
        self.size, self._by = size, by
        self._parts: list[Drawn] = []
        self._fresh = 0
        self.bar = bar
        """No key above this can enter."""

    def add(self, rows: Drawn, among: Ints | None = None) -> None:
        """Offer ``rows``, or those of them at ``among``."""
        keys = self._keys(rows)
        entering = np.flatnonzero(keys <= self.bar) if among is None else among[keys[among] <= self.bar]
        if entering.size:
            # Rows above the bar do no harm, and a few are not worth copying the rest for.
            self._parts.append(rows if among is None and 2 * entering.size > len(rows) else rows[entering])
            self._fresh += entering.size

    def merge(self, other: "Reservoir") -> None:
        for rows in other._parts:
            self.add(rows)
        # Keys alone are cheap, so the bar falls often. Trimming copies every cell, so it waits until there is much.
        if 4 * self._fresh > self.size:
            self._fresh, keys = 0, np.concatenate([self._keys(rows) for rows in self._parts])
            low = np.unique(keys) if self._by == "units" else keys[keys <= self.bar]
            if len(low) >= self.size:
                self.bar = int(np.partition(low, self.size - 1)[self.size - 1])
        if sum(map(len, self._parts)) > 4 * self.size or len(self._parts) > 200:
            self._parts = [self.rows()]

    def _keys(self, rows: Drawn) -> Keys:
        return getattr(rows, self._by).astype(np.uint64, copy=False)

    def __bool__(self) -> bool:
        return bool(self._parts)

    def rows(self) -> Drawn:
        """In the order in which they were offered."""
        rows = Drawn.joined(self._parts)
        order = np.argsort(rows.places if self._by == "places" else rows.keys)
        if self._by == "units":
            order = order[np.unique(rows.units[order], return_index=True)[1]]
        return rows[np.sort(order[: self.size])]
