"""The first pass over a table: counts, gaps, and a bounded sample of each class."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from rocfront.analysis.roles import Roles
from rocfront.core.arrays import Floats, Ints
from rocfront.core.errors import InputError
from rocfront.core.moments import ClassMoments, Moments, class_moments
from rocfront.tables.frame import Levels
from rocfront.tables.names import level_key
from rocfront.tables.numbers import as_floats
from rocfront.tables.sampling import Drawn, Reservoir
from rocfront.tables.table import Batch

MOST_LABELS = 1000
_LEADING_ROWS = 2000
# Up to this width, moments cost little beside parsing, so the survey takes them in case they are all that is needed.
_MOST_COLUMNS_FOR_MOMENTS = 200


@dataclass(eq=False)
class Stratum:
    """The rows of one class."""

    rows: int
    weight: float
    sample: Reservoir
    ordered: Reservoir
    """With groups, one row of each; otherwise the first rows, whose neighbours are those in the file."""
    moments: Moments | None
    """Of all the columns as they are, while every one has been numbers without a gap."""

    def merge(self, other: "Stratum") -> None:
        self.rows, self.weight = self.rows + other.rows, self.weight + other.weight
        self.sample.merge(other.sample)
        self.ordered.merge(other.ordered)
        self.moments = self.moments and other.moments and self.moments.merge(other.moments)


@dataclass(eq=False)
class Tally:
    """What was odd about the rows read."""

    rows: int = 0
    blank_rows: int = 0
    gaps: Counter[str] = field(default_factory=Counter)
    number_gaps: Counter[str] = field(default_factory=Counter)
    """Cells that are gaps if the column is numeric; ``strays`` are those of them that hold a word."""
    strays: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    respelt: set[str] = field(default_factory=set)
    cp1252_files: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, batch: Batch, maybe_numeric: list[str], *, booleans: bool = False) -> "Tally":
        chunk = batch.chunk
        tally = cls(
            len(batch),
            chunk.blank_rows,
            respelt=chunk.respelt,
            cp1252_files={batch.file} if chunk.fallback_encoding else set(),
        )
        tally.gaps.update({name: column.null_count for name, column in chunk.columns.items() if column.null_count})
        tally.number_gaps.update(tally.gaps)
        for name in maybe_numeric:
            if not pa.types.is_floating(batch[name].type):
                values, stray = as_floats(batch[name], booleans=booleans)
                tally.number_gaps[name] = int(np.isnan(values).sum())
                if stray is not None:
                    tally.strays[name], row = int(stray.sum()), int(stray.argmax())
                    tally.examples[name] = f"{batch[name][row].as_py()[:40]!r} in row {batch.first_row + row + 1:,}"
        return tally

    def merge(self, other: "Tally") -> None:
        self.rows, self.blank_rows = self.rows + other.rows, self.blank_rows + other.blank_rows
        for counter in ("gaps", "number_gaps", "strays"):
            getattr(self, counter).update(getattr(other, counter))
        self.examples = other.examples | self.examples
        self.respelt |= other.respelt
        self.cp1252_files |= other.cp1252_files

    def stray_warning(self, name: str) -> list[str]:
        if not (count := self.strays[name]):
            return []
        return [
            f"The numeric column {name!r} has {count:,} cell{'s' * (count > 1)} with words, read as missing; "
            f"the first is {self.examples[name]}. "
            "Pass --na to confirm a spelling, or --categorical if the column holds levels."
        ]


@dataclass(eq=False)
class Survey:
    tally: Tally
    labels: Counter[str]
    """By spelling. Counting stops at a little over ``MOST_LABELS``."""
    strata: dict[str, Stratum]


@dataclass(eq=False)
class Surveyor:
    """Surveys batches and merges the results. ``sample_size`` is for each class."""

    roles: Roles
    features: list[str]
    sample_size: int
    by_label: bool
    """Whether classes are told apart: by ``roles.positive`` if there is one, else by label."""
    _bars: dict[str, int] = field(default_factory=dict)

    def __call__(self, batch: Batch) -> Survey:
        roles, labels = self.roles, Counter[str]()
        weights = roles.weights(batch)
        strata: Ints = np.zeros(len(batch), np.intp)
        names = [""]
        if roles.target is not None:
            counted = batch[roles.target].drop_null().value_counts()[: MOST_LABELS + 1]
            labels.update(dict(zip(counted.field(0).to_pylist(), counted.field(1).to_pylist(), strict=True)))
            if self.by_label:
                strata, names = self._strata(Levels.of(batch[roles.target]))
        if weights is not None:
            strata = np.where(weights > 0, strata, -1)
        columns = {name: batch[name] for name in [*self.features, *filter(None, [roles.weight])]}
        rows = Drawn(columns, batch.row_numbers + (batch.file << 44), *roles.keys(batch))
        moments = self._moments(batch, strata, len(names), weights)
        found = {
            name: self._stratum(name, rows, members, weights, moments[code])
            for code, name in enumerate(names)
            if (members := np.flatnonzero(strata == code)).size
        }
        return Survey(Tally.of(batch, self.features), labels, found)

    def _strata(self, labels: Levels) -> tuple[Ints, list[str]]:
        if self.roles.positive is not None:
            return labels.mapped({level_key(self.roles.positive): 1}, 0, -1), ["", level_key(self.roles.positive)]
        # More than two labels will be refused, so their rows need not be kept.
        return labels.codes, labels.keys if len(labels.keys) <= 2 else []

    def _moments(self, batch: Batch, strata: Ints, n_strata: int, weights: Floats | None) -> ClassMoments:
        columns = [batch[name] for name in self.features]
        plain = all(pa.types.is_floating(column.type) and not column.null_count for column in columns)
        if plain and self.by_label and 0 < len(columns) <= _MOST_COLUMNS_FOR_MOMENTS:
            with suppress(InputError):  # A column too large to square may yet be ignored.
                return class_moments(np.array([column.to_numpy() for column in columns]).T, strata, n_strata, weights)
        return [None] * n_strata

    def _stratum(
        self, name: str, rows: Drawn, members: Ints, weights: Floats | None, moments: Moments | None
    ) -> Stratum:
        sample = Reservoir(self.sample_size, bar=self._bars.get(name, 2**64 - 1))
        sample.add(rows, members)
        if self.roles.group is not None:
            ordered = Reservoir(self.sample_size, by_unit=True)
            ordered.add(rows, members)
        else:
            ordered = Reservoir(_LEADING_ROWS, bar=self._bars.get(f"first {name}", 2**64 - 1))
            ordered.add(
                Drawn(rows.columns, rows.places, rows.places.astype(np.uint64), rows.units), members[:_LEADING_ROWS]
            )
        weight = len(members) if weights is None else weights[members].sum()
        return Stratum(len(members), float(weight), sample, ordered, moments)

    def merge(self, survey: Survey, other: Survey) -> Survey:
        survey.tally.merge(other.tally)
        if len(survey.labels) <= MOST_LABELS:
            survey.labels.update(other.labels)
        for name, stratum in other.strata.items():
            if name in survey.strata:
                (merged := survey.strata[name]).merge(stratum)
                # Later batches need not offer rows that could no longer enter.
                self._bars[name], self._bars[f"first {name}"] = merged.sample.bar, merged.ordered.bar
            elif len(survey.strata) < 2:
                survey.strata[name] = stratum
        return survey
