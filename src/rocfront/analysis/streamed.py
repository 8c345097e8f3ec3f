"""A table's labelled rows as the learners see them, when they do not all fit in the sample."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rocfront.analysis.reading import request_for
from rocfront.analysis.roles import Roles, label_codes
from rocfront.analysis.runner import Runner
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.keys import Keys, lowest, scramble
from rocfront.core.learning.cohort import Cohort, Exclusion
from rocfront.core.learning.repeats import row_hashes
from rocfront.core.learning.rows import Result, Rows, Sample
from rocfront.core.theory.moments import ClassMoments
from rocfront.model.schema import Labels
from rocfront.tables.encoding import Encoding
from rocfront.tables.frame import Frame, frame_of, take
from rocfront.tables.table import Batch, ChangedError
from rocfront.tables.times import Calendar

_WITNESSES = 2000


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Some rows of the first pass. Rows are held out by their places, so a later pass must find these unmoved."""

    keys: Keys
    frame: Frame

    @classmethod
    def of(cls, frame: Frame, cohort: Cohort) -> "Witnesses":
        rows = lowest(cohort.keys, _WITNESSES)
        return cls(cohort.keys[rows], take(frame, rows))

    def checksum(self, keys: Keys, X: Floats) -> int:
        """Of those among some rows that are witnesses."""
        found = np.flatnonzero(keys <= self.keys.max())
        found = found[np.isin(keys[found], self.keys)]
        return sum(scramble(row_hashes(X[found]) ^ keys[found], 0).tolist())


@dataclass(frozen=True, eq=False)
class Stream:
    """How to read the labelled rows again."""

    runner: Runner
    roles: Roles
    labels: Labels
    calendar: Calendar | None
    kinds: list[tuple[str, str]]
    moments: ClassMoments
    """Of the columns as they are, if the first pass could take them."""
    witnesses: Witnesses

    @property
    def na_levels(self) -> list[str]:
        return [name for name, _ in self.kinds] if self.runner.table.sources[0].has_nulls else []


@dataclass(frozen=True, eq=False)
class _Found:
    results: list[Any]
    """One result, or none if there were no rows."""
    checksum: int


@dataclass(frozen=True, eq=False)
class _Encoder:
    """What a worker needs to turn a batch into rows."""

    roles: Roles
    labels: Labels
    calendar: Calendar | None
    witnesses: Witnesses
    encoding: Encoding
    left_out: Exclusion

    def __call__(self, function: Callable[[Sample], Result], batch: Batch) -> _Found:
        codes = label_codes(self.labels, batch[self.roles.target or ""])
        X = self.encoding.transform(frame_of(batch, self.encoding.kinds))
        keys, units = self.roles.keys(batch)
        times = None if self.calendar is None else self.calendar.times(batch[self.calendar.name])

        rows = Sample(X, codes, self.roles.weights(batch))
        used = (codes >= 0) & self.roles.usable(batch) & ~self.left_out.covers(units, times)
        if not used.all():
            rows = rows[used]
        return _Found([function(rows)] if len(rows) else [], self.witnesses.checksum(keys, X))


def _combine(combine: Callable[[Result, Result], Result], left: _Found, right: _Found) -> _Found:
    results = left.results + right.results
    if len(results) == 2:
        results = [combine(*results)]
    return _Found(results, left.checksum + right.checksum)


class StreamedRows(Rows):
    """Every pass reads the table again."""

    def __init__(self, stream: Stream, encoding: Encoding, left_out: Exclusion) -> None:
        super().__init__()
        self._stream = stream
        self._encoder = _Encoder(stream.roles, stream.labels, stream.calendar, stream.witnesses, encoding, left_out)

    def reduce(self, function: Callable[[Sample], Result], combine: Callable[[Result, Result], Result]) -> Result:
        stream, encoding = self._stream, self._encoder.encoding
        categorical = [name for name, kind in stream.kinds if kind != "numeric"]
        request = request_for([name for name, _ in stream.kinds], stream.roles, categorical, stream.na_levels)
        job = partial(self._encoder, function)
        found = stream.runner.fold(request, job, partial(_combine, combine), "Fitting to every row")

        witnesses = stream.witnesses
        if found.checksum != witnesses.checksum(witnesses.keys, encoding.transform(witnesses.frame)):
            raise ChangedError(
                f"{stream.runner.table.name} changed while it was read. Run this again on a stable copy."
            )
        return found.results[0]

    def _measure(self) -> ClassMoments:
        encoding = self._encoder.encoding
        as_they_stand = encoding.features == [name for name, _ in self._stream.kinds] and not self._encoder.left_out
        taken = self._stream.moments
        if as_they_stand and all(moments and moments.n_features == encoding.width for moments in taken):
            return taken
        return super()._measure()
