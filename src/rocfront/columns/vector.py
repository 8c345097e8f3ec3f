"""A column of lists of numbers, all of one length, such as embeddings: that many features."""

import math
import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct, structs

from rocfront.columns.column import Column, positive_shares
from rocfront.columns.operations import IN_SQL, ON_ARRAYS
from rocfront.columns.plain_cells import is_missing
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Bools, Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.ground.wording import plural
from rocfront.core.measuring.cases import Cases
from rocfront.core.scores.scorer import SqlFeature
from rocfront.tables.lists import number_lists
from rocfront.tables.numbers import missing_words


@stored("vector-column")
class VectorColumn(Column, Struct, frozen=True, tag_field="kind", tag="vector", forbid_unknown_fields=True):
    """Each number of the list, or its training mean if it is missing; and perhaps an indicator of a missing list."""

    name: str
    means: list[float]
    indicator: bool = False
    required: bool = False

    is_quantity = False
    takes_lists = True
    suits_cards = False

    @property
    def numbers(self) -> int:
        """Each entry of a list is a numeric feature."""
        return len(self.means)

    def parse(self, written: Any) -> Floats:
        """A line of numbers for each cell, with NaN for a missing value. A list of another length is refused."""
        lists = number_lists(written)
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        others = lengths[(lengths > 0) & (lengths != self.numbers)]
        if others.size:
            raise InputError(
                f"The column {self.name!r} has a list of {plural(int(others[0]), 'number')}, and the rule takes "
                f"{self.numbers:,}. Make the lists as they were made for training."
            )

        values = pc.list_flatten(lists).to_numpy(zero_copy_only=False).reshape(-1, self.numbers)
        if lengths.all():
            return values
        cells = np.full((len(lists), self.numbers), np.nan)
        cells[lengths > 0] = values
        return cells

    def missing(self, cells: Floats) -> Bools:
        """Which cells have no number."""
        return np.asarray(np.isnan(cells).all(axis=1))

    def as_numbers(self, cells: Floats) -> Array:
        """Each list's product with one fixed direction, which serves as a hash."""
        return np.einsum("ij,j->i", np.nan_to_num(cells).astype(np.float32), np.sin(np.arange(1, self.numbers + 1)))

    def fit(self, cells: Floats, cases: Cases, min_level_rows: int) -> Self:
        """Learn each number's mean."""
        totals = cases.frequencies @ ~np.isnan(cells)
        means = cases.frequencies @ np.nan_to_num(cells) / np.maximum(totals, 1e-300)
        return structs.replace(self, means=means.tolist(), indicator=bool(self.missing(cells).any()))

    @property
    def features(self) -> list[str]:
        """The names of the features, such as "embedding[0]"."""
        names = [f"{self.name}[{place}]" for place in range(self.numbers)]
        return [*names, f"{self.name} is missing"] if self.indicator else names

    def encode(self, cells: Floats, out: Floats) -> None:
        """Copy the numbers, and fill the missing values."""
        out[: self.numbers] = ON_ARRAYS.fill(cells, self.means, [np.isnan(cells)]).T
        out[self.numbers :] = self.missing(cells)

    def rankings(self, cells: Floats, codes: Array) -> list[Floats]:
        """Score rows by whether they have a list, and by the entry that is most correlated with the label."""
        numbers = np.nan_to_num(cells)
        agreement = np.abs((codes - codes.mean()) @ numbers) / np.maximum(numbers.std(axis=0), 1e-300)
        return [positive_shares(self.missing(cells).astype(int), codes), numbers[:, agreement.argmax()]]

    def watched(self, cells: Floats) -> Floats:
        """The distance from the training mean, which grows if the lists come to be made in another way."""
        return np.where(self.missing(cells), np.nan, np.sqrt(np.nansum((cells - self.means) ** 2, axis=1)))

    def spelt(self, cells: Floats) -> Any:
        """One phrase for every list, since no single entry would mean anything as a reason."""
        return pa.array(np.full(len(cells), "like those of flagged rows"), mask=self.missing(cells))

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """The cell itself, which is to be a JSON array; or NULL for a missing value."""
        return sql.case([(sql.among(sql.as_level(cell), missing_words(na)), "NULL")], cell)

    def _sql_missing(self, cleaned: str) -> str:
        return f"(CAST({cleaned} AS TEXT) IS NULL OR TRIM(LOWER(CAST({cleaned} AS TEXT)), '[], nul') = '')"

    def sql_unfamiliar(self, cleaned: str, na: Sequence[str]) -> list[str]:
        """The conditions that a list is too long, and that a required list is missing."""
        return [f"({cleaned} ->> {self.numbers}) IS NOT NULL", *([self._sql_missing(cleaned)] if self.required else [])]

    def sql_features(self, cleaned: str, na: Sequence[str]) -> list[SqlFeature]:
        """The SQL of each entry of the array, and of any indicator."""
        entries = (f"CAST(({cleaned} ->> {place}) AS DOUBLE PRECISION)" for place in range(self.numbers))
        numbers = [SqlFeature(IN_SQL.fill(entry, mean, [])) for entry, mean in zip(entries, self.means, strict=True)]
        return [*numbers, SqlFeature.indicator(self._sql_missing(cleaned))] if self.indicator else numbers

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``vector_features`` with this column's means."""
        return Call(vector_features, means=self.means, indicator=self.indicator, required=self.required)


def vector_features(cell: Any, means: list[float], indicator: bool, required: bool) -> list[float]:
    """The numbers of one list, or of its text, with the missing values filled."""
    entries = re.findall(r"[^\[\],\s]+", cell) if isinstance(cell, str) else cell
    given = (
        [None if is_missing(entry, []) else float(entry) for entry in entries] if hasattr(entries, "__len__") else []
    )
    if all(value is None for value in given):
        return [math.nan] if required else [*means, *([1.0] if indicator else [])]
    if len(given) != len(means):
        raise ValueError(f"a list has {len(given)} numbers, and the rule takes {len(means)}")

    values = [mean if value is None else value for value, mean in zip(given, means, strict=True)]
    return [*values, 0.0] if indicator else values
