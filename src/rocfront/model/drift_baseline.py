"""What the training rows looked like, column by column and class by class: the expectation for drift.

Field names are part of the model file's format.
"""

import numpy as np
from msgspec import Struct, structs

from rocfront.columns.column import MISSING_BIN, Column
from rocfront.columns.encoding import Encoding, Frame, take
from rocfront.core.ground.arrays import Floats, Ints, check_shapes
from rocfront.core.ground.quantiles import MIN_ROWS_TO_DISCLOSE
from rocfront.core.ground.threads import thread_map
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, Cases, ScoredCases
from rocfront.core.scores.scorer import Form
from rocfront.core.splitting.rows import Sample
from rocfront.model.deciles import Deciles
from rocfront.model.reading import Reading

_ROWS_FOR_WEIGHTS = 1000
_STAND_INS = 1000
_ROWS_FOR_THREADS = 10_000


class ColumnBaseline(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """One column's histogram in each training class, and its importance to the score."""

    weight: float
    """The column's share of the mean absolute parts of the score."""
    edges: Floats
    """For numbers: the least value, some quantiles, and the greatest."""
    shares: Floats
    """The share of the negatives, and of the positives, in each bin."""
    discrete: bool = False
    """Whether the edges are all the values that there were."""
    deciles: Deciles | None = None
    """The deciles of a numeric column. Formats 1 and 2 lack this field and the next two."""
    table_shares: Floats | None = None
    """For any other column: the share of the whole table in each bin."""
    mean_parts: list[float | None] = []
    """The column's mean part of the score in each bin; None where the rows are too few."""

    def shares_at(self, prevalence: float) -> Floats:
        """The share of all rows expected in each bin, at the given prevalence."""
        return np.array([1 - prevalence, prevalence]) @ self.shares

    def quantiles(self, levels: Floats, prevalence: float) -> Floats:
        """A numeric column's quantiles at the probabilities ``levels``, read from its histogram."""
        running = np.cumsum([1 - prevalence, prevalence] @ self.shares[:, : len(self.edges)])
        if self.discrete:
            return self.edges.take(np.searchsorted(running, levels * running[-1]), mode="clip")
        return np.interp(levels * running[-1], running, self.edges)


class DriftBaseline(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """A summary of the training rows, against which new rows are checked for drift and explained."""

    rows: tuple[int, int]
    """Each class's effective number of independent rows."""
    typical: Floats
    """The mean of each encoded feature."""
    columns: list[ColumnBaseline]
    averages: list[Floats] = []
    """The result of ``Form.averages``, for attributions. Formats 1 and 2 lack it."""
    score_deciles: Deciles | None = None

    @classmethod
    def learn(
        cls, encoding: Encoding, score: Form, frame: Frame, sample: Sample, sizes: tuple[int, int], reading: Reading
    ) -> "DriftBaseline":
        """Summarise training rows. ``frame`` and ``sample`` are the same rows, before and after encoding."""
        X, codes, weights = sample.X, sample.codes.astype(int), sample.frequencies
        typical = weights @ X / weights.sum()
        some = slice(None, None, len(X) // _ROWS_FOR_WEIGHTS + 1)
        averages = score.averages(X, weights)
        parts = encoding.by_column(score.in_parts(iter(averages)).of(X[some]), take(frame, some))
        influence = weights[some] @ np.abs(parts)
        influence /= influence.sum() or 1

        classes = [NEGATIVE, POSITIVE if sample.counts.all() else NEGATIVE]  # Negatives stand in for absent positives.

        def describe(place: int) -> ColumnBaseline:
            column = encoding.columns[place]
            cells = frame[column.name]
            edges, discrete = column.edges(cells)
            size = column.bin_count(edges)
            bins = column.training_bins(cells, edges, discrete=discrete)
            counts = np.bincount(bins + size * codes, weights, 2 * size)
            shares = counts.reshape(2, size)[classes] / sample.counts[classes, None]
            mean_parts = _means_by_bin(parts[:, place], bins[some], weights[some], size)
            shares = _with_missing(shares, column, reading)
            return ColumnBaseline(float(influence[place]), edges, shares, discrete, mean_parts=mean_parts)

        mapper = thread_map if len(X) > _ROWS_FOR_THREADS else map
        columns = list(mapper(describe, range(len(encoding.columns))))
        return cls((sizes[classes[0]], sizes[classes[1]]), typical, columns, averages)

    def with_deciles(
        self, encoding: Encoding, frame: Frame, rows: Cases, scores: ScoredCases, reading: Reading
    ) -> "DriftBaseline":
        """A copy that also has the deciles of ``scores``, and each column's distribution in ``frame``, for the PSI."""
        columns, weights = [], rows.frequencies
        for column, known in zip(encoding.columns, self.columns, strict=True):
            if column.is_text:
                bins = column.training_bins(frame[column.name], known.edges, discrete=known.discrete)
                shares = np.bincount(bins, weights, column.bin_count(known.edges)) / weights.sum()
                columns.append(structs.replace(known, table_shares=_with_missing(shares, column, reading)))
            else:
                deciles = Deciles.of(frame[column.name], weights)
                deciles = Deciles(deciles.edges, _with_missing(deciles.shares, column, reading))
                columns.append(structs.replace(known, deciles=deciles))
        return structs.replace(self, columns=columns, score_deciles=Deciles.of(scores.scores, scores.frequencies))

    def stand_ins(self, encoding: Encoding, prevalence: float) -> Floats:
        """The features of synthetic rows, in which the columns follow their histograms independently of one another."""
        generator, X = np.random.default_rng(0), np.tile(self.typical, (_STAND_INS, 1))
        for column, known, features in zip(encoding.columns, self.columns, encoding.slices(), strict=True):
            levels = generator.permutation((np.arange(_STAND_INS) + 0.5) / _STAND_INS)
            if column.is_quantity:
                column.encode(known.quantiles(levels, prevalence), X[:, features].T)
            indicators = slice(features.start + column.numbers, features.stop)
            chosen = np.searchsorted(np.cumsum(self.typical[indicators]), generator.permutation(levels))
            X[:, indicators] = chosen[:, None] == np.arange(indicators.stop - indicators.start)
        return X

    def check(self, encoding: Encoding) -> None:
        """Refuse a baseline whose arrays do not have the shapes that the encoding calls for."""
        check_shapes((self.typical, (encoding.width,)))
        for column, reference in zip(encoding.columns, self.columns, strict=True):
            check_shapes((reference.edges, (max(reference.edges.size, 1),)))
            check_shapes((reference.shares, (2, column.bin_count(reference.edges))))
            if len(reference.mean_parts) not in (0, column.bin_count(reference.edges)):
                raise ValueError("there must be a mean part for each bin")


def _means_by_bin(values: Floats, bins: Ints, weights: Floats, size: int) -> list[float | None]:
    means = np.bincount(bins, weights * values, size) / np.maximum(np.bincount(bins, weights, size), 1e-300)
    has_enough = np.bincount(bins, minlength=size) >= MIN_ROWS_TO_DISCLOSE
    return [float(f"{mean:.4g}") if enough else None for mean, enough in zip(means, has_enough, strict=True)]


def _with_missing(shares: Floats, column: Column, reading: Reading) -> Floats:
    """Round the bins' shares, and add back the rows that sampling left out for a missing value in this column."""
    if column.needs_value:
        shares = shares * (1 - reading.missing_share(column.name))
        shares[..., MISSING_BIN] = reading.missing_share(column.name)
    return shares.round(8)
