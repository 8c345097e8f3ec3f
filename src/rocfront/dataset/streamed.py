"""A table's labelled rows as the learners see them, when they do not all fit in the sample."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rocfront.columns.encoding import Encoding, Frame, take
from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.keys import Keys, content_keys, lowest, scramble
from rocfront.core.measuring.cases import UNLABELLED, ScoredCases
from rocfront.core.measuring.moments import ClassMoments
from rocfront.core.splitting.examples import Examples, Exclusion, ExtraHoldout, Scoring
from rocfront.core.splitting.rows import Result, Rows, Sample
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.reading import query_for
from rocfront.dataset.runner import Runner
from rocfront.infer.outliers import FAR
from rocfront.model.saved_model import Labels
from rocfront.tables.table import Batch, ChangedError

_PROBES = 2000


@dataclass(frozen=True, eq=False)
class Probes:
    """Some rows of the first pass, by which a later pass checks that the table still has the same rows in order."""

    keys: Keys
    places: Ints

    @classmethod
    def of(cls, examples: Examples) -> "Probes":
        """Take the sampled rows with the lowest keys as the probes."""
        rows = lowest(examples.keys, _PROBES)
        return cls(examples.keys[rows], examples.places[rows])

    def checksum(self, keys: Keys, X: Floats) -> int:
        """A checksum of the probes among the rows with these ``keys`` and features ``X``."""
        found = np.flatnonzero(keys <= self.keys.max())
        found = found[np.isin(keys[found], self.keys)]
        return sum(scramble(content_keys(X[found]) ^ keys[found], 0).tolist())


@dataclass(frozen=True, eq=False)
class Stream:
    """What is needed to read a table's labelled rows again."""

    runner: Runner
    reader: CaseReader
    labels: Labels
    columns: Encoding
    """The usable columns, before any fills or levels are learnt."""
    moments: ClassMoments
    """Each class's moments of the unencoded columns, if the first pass could take them."""
    probes: Probes

    def gather(
        self,
        encoding: Encoding,
        frame: Frame,
        job: Callable[[Batch], "_Found"],
        combine: Callable[[Result, Result], Result],
        title: str,
    ) -> Result:
        """Read the table again, and combine what ``job`` finds in each batch. Raise ``ChangedError`` if rows moved.

        ``frame`` has the sampled rows, as ``encoding`` parses them.
        """
        query = query_for(self.runner.table, self.reader.plan, encoding.names, encoding.request().text)
        found = self.runner.fold(query, job, partial(_combine, combine), title)
        probes = encoding.transform(take(frame, self.probes.places))
        if found.checksum != self.probes.checksum(self.probes.keys, probes):
            raise ChangedError(f"{self.runner.table.name} changed while it was read. Run this again on a stable copy.")
        return found.results[0]

    def scored(
        self, encoding: Encoding, frame: Frame, extra: ExtraHoldout, scorer: Scoring
    ) -> tuple[ScoredCases, Keys]:
        """Score the rows of an extra holdout in one pass. Return them with their keys."""
        job = _ExtraScorer(self.reader, self.labels, self.probes, encoding, extra, scorer)
        rows, keys = zip(*self.gather(encoding, frame, job, operator.add, "Scoring the holdout"), strict=True)
        return ScoredCases.followed_by(*rows), np.concatenate(keys)


@dataclass(frozen=True, eq=False)
class _Found:
    results: list[Any]
    """One result, or none if there were no rows."""
    checksum: int


@dataclass(frozen=True, eq=False)
class _Encoder:
    """What a worker needs to turn a batch into rows."""

    reader: CaseReader
    labels: Labels
    probes: Probes
    encoding: Encoding
    left_out: Exclusion
    fences: tuple[Floats, Floats]
    """For each feature, bounds far outside the sample's range. An outlier that the sample missed is clipped there."""
    key_limits: Keys | None = None
    """For each class, the greatest key of a row that is wanted."""

    def __call__(self, function: Callable[[Sample], Result], batch: Batch) -> _Found:
        cases, keyed = self.reader.read(batch, self.reader.codes(batch, self.labels))
        X = self.encoding.transform(self.encoding.parse(batch))

        checksum = self.probes.checksum(keyed.keys, X)
        rows = Sample(np.clip(X, *self.fences, out=X), cases.codes, cases.weights)
        used = (cases.codes != UNLABELLED) & self.reader.usable(batch) & ~self.left_out.covers(keyed.units, cases)
        if self.key_limits is not None:
            used &= keyed.keys <= self.key_limits.take(cases.codes, mode="clip")
        if not used.all():
            rows = rows[used]
        return _Found([function(rows)] if len(rows) else [], checksum)


@dataclass(frozen=True, eq=False)
class _ExtraScorer:
    """What a worker needs to score a batch's rows of an extra holdout."""

    reader: CaseReader
    labels: Labels
    probes: Probes
    encoding: Encoding
    extra: ExtraHoldout
    scorer: Scoring

    def __call__(self, batch: Batch) -> _Found:
        cases, keyed = self.reader.read(batch, self.reader.codes(batch, self.labels))
        frame = self.encoding.parse(batch)
        probed = np.flatnonzero(keyed.keys <= self.probes.keys.max())
        checksum = self.probes.checksum(keyed.keys[probed], self.encoding.transform(take(frame, probed)))

        rows = np.flatnonzero(self.extra.covers(keyed.keys, cases.codes) & self.reader.usable(batch))
        frame = take(frame, rows)
        scores = self.scorer(self.encoding.transform(frame))
        scored = replace(cases[rows], amounts=self.encoding.amounts(frame)).scored(scores)
        return _Found([[(scored, keyed.keys[rows])]], checksum)


def _combine(combine: Callable[[Result, Result], Result], left: _Found, right: _Found) -> _Found:
    results = left.results + right.results
    if len(results) == 2:
        results = [combine(*results)]
    return _Found(results, left.checksum + right.checksum)


def _as_arrow(rows: Sample) -> list[tuple[Any, Array, Floats | None]]:
    """A copy in Arrow's memory, which can be handed back to the system as NumPy's small blocks cannot."""
    return [(pa.concat_arrays([pa.array(rows.X.ravel())]), rows.codes, rows.weights)]


class StreamedRows(Rows):
    """Encoded rows that are not kept in memory: every pass reads the table again."""

    def __init__(self, stream: Stream, encoding: Encoding, frame: Frame, left_out: Exclusion, sample: Sample) -> None:
        super().__init__()
        low, high = sample.X.min(axis=0), sample.X.max(axis=0)
        reach = np.where(high > low, FAR * (high - low), np.inf)
        self._stream, self._frame, self._sample = stream, frame, sample
        self._encoder = _Encoder(
            stream.reader, stream.labels, stream.probes, encoding, left_out, (low - reach, high + reach)
        )

    def reduce(self, function: Callable[[Sample], Result], combine: Callable[[Result, Result], Result]) -> Result:
        """Read the table again and combine ``function`` of each batch. Raise ``ChangedError`` if rows moved."""
        return self._pass(self._encoder, function, combine)

    def _pass(
        self, encoder: _Encoder, function: Callable[[Sample], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        job = partial(encoder, function)
        return self._stream.gather(encoder.encoding, self._frame, job, combine, "Fitting to every row")

    def gathered(self, key_limits: Keys) -> Sample:
        """Read into memory the rows whose keys are within their class's limit."""
        blocks = self._pass(replace(self._encoder, key_limits=key_limits), _as_arrow, operator.add)
        X = np.concatenate([cells.to_numpy() for cells, _, _ in blocks]).reshape(-1, self._sample.X.shape[1])
        codes = np.concatenate([codes for _, codes, _ in blocks]).astype(np.uint8)
        weights = [own for _, _, own in blocks if own is not None]
        del blocks
        pa.default_memory_pool().release_unused()
        return Sample(X, codes, np.concatenate(weights) if weights else None)

    def _measure(self) -> ClassMoments:
        return self._stream.moments if self._were_measured() else super()._measure()

    def _were_measured(self) -> bool:
        """Whether the first pass's moments are those of these rows, in this encoding, with no outlier."""
        encoding, taken = self._encoder.encoding, self._stream.moments
        is_verbatim = encoding.names == self._stream.columns.names and all(
            each.is_verbatim for each in encoding.columns
        )
        if self._encoder.left_out or not is_verbatim:
            return False

        most = 4 * np.max([np.diag(moments.covariance) for moments in self._sample.moments], axis=0)
        return all(
            each and each.n_features == encoding.width and (np.diag(each.covariance) <= most).all() for each in taken
        )
