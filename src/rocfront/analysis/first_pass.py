"""The first pass over a table: counts, gaps, and a bounded sample of each class."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from rocfront.analysis.roles import Roles
from rocfront.analysis.strata import Stratum
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.keys import LAST_KEY
from rocfront.core.ground.wording import plural
from rocfront.core.theory.moments import ClassMoments, class_moments
from rocfront.tables.frame import Levels
from rocfront.tables.names import level_key, listed
from rocfront.tables.numbers import as_floats, bounds_and_units
from rocfront.tables.sampling import Drawn
from rocfront.tables.table import Batch

MOST_LABELS = 1000
# Up to this width, moments cost little beside parsing, so they are taken in case they are all that is needed.
_MOST_COLUMNS_FOR_MOMENTS = 200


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
    encodings: dict[int, str] = field(default_factory=dict)
    """Of the files in which some block was not UTF-8."""
    notes: Counter[tuple[str, str]] = field(default_factory=Counter)
    too_large: dict[str, str] = field(default_factory=dict)
    bounds: Counter[str] = field(default_factory=Counter)
    units: dict[str, set[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, batch: Batch, maybe_numeric: list[str], *, booleans: bool = False) -> "Tally":
        chunk = batch.chunk
        tally = cls(
            len(batch),
            chunk.blank_rows,
            respelt=chunk.respelt,
            encodings={} if chunk.encoding == "utf-8" else {batch.file: chunk.encoding},
            notes=chunk.notes,
            too_large=chunk.too_large,
        )
        tally.gaps.update({name: column.null_count for name, column in chunk.columns.items() if column.null_count})
        tally.number_gaps.update(tally.gaps)
        for name in maybe_numeric:
            if not pa.types.is_floating(batch[name].type):
                values, stray = as_floats(batch[name], booleans=booleans)
                tally.number_gaps[name] = int(np.isnan(values).sum())
                if tally.number_gaps[name] < len(batch):
                    tally.bounds[name], tally.units[name] = bounds_and_units(batch[name])
                if stray is not None:
                    tally.strays[name], row = int(stray.sum()), int(stray.argmax())
                    tally.examples[name] = f"{batch[name][row].as_py()[:40]!r} in row {batch.first_row + row + 1:,}"
        return tally

    def merge(self, other: "Tally") -> None:
        self.rows, self.blank_rows = self.rows + other.rows, self.blank_rows + other.blank_rows
        for counter in ("gaps", "number_gaps", "strays", "notes", "bounds"):
            getattr(self, counter).update(getattr(other, counter))
        self.examples = other.examples | self.examples
        self.respelt |= other.respelt
        self.encodings |= other.encodings
        self.too_large = other.too_large | self.too_large
        for name, units in other.units.items():
            self.units[name] = set(sorted(units | self.units.get(name, set()))[:8])

    def remarks(self, numeric: list[str]) -> list[str]:
        """On the rows that were skipped, and on how the ``numeric`` columns were read."""
        remarks = [
            text.replace("{}", f"{count:,}")
            for (name, text), count in self.notes.items()
            if not name or name in numeric
        ]
        for name in numeric:
            if self.bounds[name]:
                bounds = plural(self.bounds[name], "bound")
                remarks.append(f"The column {name!r} has {bounds}, such as <0.01, each read as its value.")
            units = sorted(self.units.get(name, ()))
            if len(units) > 1:
                named = listed([unit or "none" for unit in units])
                remarks.append(
                    f"The column {name!r} has mixed units ({named}), and none was converted. Write it in one."
                )
        return remarks

    def stray_warning(self, name: str) -> list[str]:
        count = self.strays[name]
        if not count:
            return []
        return [
            f"The numeric column {name!r} has {plural(count, 'cell')} with words, read as missing; "
            f"the first is {self.examples[name]}. "
            "Pass --na to confirm a spelling, or --categorical if the column holds levels."
        ]


@dataclass(eq=False)
class FirstPass:
    tally: Tally
    labels: Counter[str]
    """By spelling. Counting stops at a little over ``MOST_LABELS``."""
    strata: dict[str, Stratum]


@dataclass(eq=False)
class FirstReader:
    """Reads batches and merges the results. ``sample_size`` is for each class."""

    roles: Roles
    features: list[str]
    sample_size: int
    by_label: bool
    """Whether classes are told apart: by ``roles.positive`` if there is one, else by label."""
    _bars: dict[str, tuple[int, int]] = field(default_factory=dict)

    def __call__(self, batch: Batch) -> FirstPass:
        roles = self.roles
        labels = Counter[str]()
        codes: Ints = np.zeros(len(batch), np.intp)
        names = [""]
        if roles.target is not None:
            counted = batch[roles.target].drop_null().value_counts()[: MOST_LABELS + 1]
            labels.update(dict(zip(counted.field(0).to_pylist(), counted.field(1).to_pylist(), strict=True)))
            if self.by_label:
                codes, names = self._strata(Levels.of(batch[roles.target]))

        weights = roles.weights(batch)
        counts = roles.usable(batch) if weights is None else roles.usable(batch) & (weights > 0)
        codes = np.where(counts, codes, -1)

        kept = [*self.features, *filter(None, [roles.weight, roles.per, roles.time])]
        rows = Drawn({name: batch[name] for name in kept}, batch.places, *roles.keys(batch))
        moments = self._moments(batch, codes, len(names), weights)
        strata = {}
        for code, name in enumerate(names):
            members = np.flatnonzero(codes == code)
            if members.size:
                bars = self._bars.get(name, (LAST_KEY, LAST_KEY))
                strata[name] = Stratum.of(
                    rows, members, weights, self.sample_size, grouped=roles.group is not None, bars=bars
                )
                strata[name].moments = moments[code]
        return FirstPass(Tally.of(batch, self.features), labels, strata)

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

    def merge(self, so_far: FirstPass, other: FirstPass) -> FirstPass:
        so_far.tally.merge(other.tally)
        if len(so_far.labels) <= MOST_LABELS:
            so_far.labels.update(other.labels)
        for name, stratum in other.strata.items():
            if name in so_far.strata:
                merged = so_far.strata[name]
                merged.merge(stratum)
                self._bars[name] = merged.sample.bar, merged.spare.bar
            elif len(so_far.strata) < 2:
                so_far.strata[name] = stratum
        return so_far
