"""A bounded sample of each class of a stream, and the cohort that the samples make together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.keys import LAST_KEY
from rocfront.core.learning.cohort import LEADING_ROWS, Cohort, Columns, bar_of
from rocfront.core.theory.moments import Moments
from rocfront.tables.sampling import Drawn, Reservoir


@dataclass(eq=False)
class Stratum:
    """The rows of one class."""

    rows: int
    weight: float
    sample: Reservoir
    spare: Reservoir
    """With groups, one row of each; otherwise the first rows, whose neighbours are those in the file."""
    moments: Moments | None = None
    """Of all the columns as they are, while every one has been numbers without a gap."""

    @classmethod
    def of(
        cls,
        rows: Drawn,
        members: Ints,
        weights: Floats | None,
        size: int,
        *,
        grouped: bool,
        bars: tuple[int, int] = (LAST_KEY, LAST_KEY),
    ) -> "Stratum":
        """``bars`` are those of earlier batches' reservoirs: rows that could no longer enter need not be offered."""
        sample = Reservoir(size, bar=bars[0])
        sample.add(rows, members)
        if grouped:
            spare = Reservoir(size, by="units")
            spare.add(rows, members)
        else:
            spare = Reservoir(LEADING_ROWS, by="places", bar=bars[1])
            spare.add(rows, members[:LEADING_ROWS])
        weight = len(members) if weights is None else weights[members].sum()
        return cls(len(members), float(weight), sample, spare)

    def merge(self, other: "Stratum") -> None:
        self.rows += other.rows
        self.weight += other.weight
        self.sample.merge(other.sample)
        self.spare.merge(other.spare)
        self.moments = self.moments.merge(other.moments) if self.moments and other.moments else None


def drawn_cohort(strata: Sequence[Stratum], *, grouped: bool) -> tuple[Drawn, Cohort]:
    """The rows in the order of the files, with their stratum's place as their code. The cohort has no columns yet."""
    parts, codes, spare, bars = [], [], [], []
    for code, stratum in enumerate(strata):
        bars.append(LAST_KEY)
        if not stratum.rows:
            continue
        sample = stratum.sample.rows()
        found = [sample]
        if len(sample) < stratum.rows:
            others = stratum.spare.rows()
            bars[code] = bar_of((others if grouped else sample).units, stratum.sample.size)
            found.append(others[np.flatnonzero(~np.isin(others.places, sample.places))])
        parts += found
        count = sum(map(len, found))
        codes.append(np.full(count, code, np.uint8))
        spare.append(np.arange(count) >= len(sample))

    rows = Drawn.joined(parts)
    order = np.argsort(rows.places)
    rows = rows[order]
    return rows, Cohort(
        columns=Columns(),
        places=np.arange(len(rows)),
        codes=np.concatenate(codes)[order],
        keys=rows.keys,
        units=rows.units,
        totals=np.array([stratum.weight for stratum in strata]),
        grouped=grouped,
        bars=tuple(bars),
        spare=np.concatenate(spare)[order],
    )
