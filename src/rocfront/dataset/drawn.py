"""Rows drawn from a table for a sample, with their cells as they were read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa

from rocfront.core.ground.arrays import Ints
from rocfront.core.splitting.reservoir import KeyedRows


@dataclass(frozen=True, eq=False)
class Drawn(KeyedRows):
    """Sampled rows: their random keys, and their cells as Arrow ``columns``."""

    columns: dict[str, Any]

    def __getitem__(self, rows: Ints) -> Self:
        taken = pa.record_batch(self.columns).take(rows).columns if self.columns else []
        return replace(super().__getitem__(rows), columns=dict(zip(self.columns, taken, strict=True)))

    def with_columns(self, more: Mapping[str, Any]) -> Self:
        """The same rows, with more columns."""
        return replace(self, columns={**more, **self.columns})

    def followed_by(self, others: Sequence[Self]) -> Self:
        """These rows and then those of ``others``, with their columns concatenated."""
        columns = {name: joined_columns([part.columns[name] for part in (self, *others)]) for name in self.columns}
        return replace(super().followed_by(others), columns=columns)


def joined_columns(columns: list[Any]) -> Any:
    """Concatenate Arrow arrays; as text if their types differ, as when one batch has a word among numbers."""
    if len({column.type for column in columns}) > 1:
        columns = [column.cast(pa.string()) for column in columns]
    return pa.concat_arrays(columns)
