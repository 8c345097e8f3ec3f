"""Labelled rows, as the learners see them."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property, partial, reduce
from typing import Any, TypeVar

import numpy as np

from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.errors import TooFewRowsError
from rocfront.core.ground.keys import row_keys, stratified
from rocfront.core.ground.threads import thread_map
from rocfront.core.measuring.moments import ClassMoments, Moments, class_moments, merge_classes, row_tasks

Result = TypeVar("Result")

_CELLS_IN_MEMORY = 20_000_000
_SUBSAMPLE_ROWS = 60_000


class Rows:
    """Rows that can be visited in blocks, as often as needed: in memory, in files or on a cluster."""

    def __init__(self, n_classes: int = 2) -> None:
        self.n_classes = n_classes
        self._memory: dict[Hashable, Any] = {}

    def reduce(self, function: Callable[["Sample"], Result], combine: Callable[[Result, Result], Result]) -> Result:
        """Apply ``function`` to each block and combine the results in order. Both must be picklable."""
        raise NotImplementedError

    def mapped(self, transform: Callable[[Array], Floats], width: int) -> "Rows":
        """These rows with their features replaced by the ``width`` columns that ``transform`` makes of them."""
        return _Mapped(self, transform, width)

    @property
    def sample(self) -> "Sample":
        """The rows in memory, for methods that need them there: all, or a bounded sample."""
        raise NotImplementedError

    def subsample(self) -> "Sample | None":
        """A small weighted sample on which to warm-start a fit, or None if the rows are few already."""
        return self.sample

    def remember(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Compute something about these rows once, however many learners ask for it."""
        if key not in self._memory:
            self._memory[key] = compute()
        return self._memory[key]

    def class_moments(self) -> ClassMoments:
        """The moments of each class, or None for one without rows. The pass is made once."""
        return self.remember("moments", self._measure)

    def _measure(self) -> ClassMoments:
        return self.reduce(Sample.class_moments, merge_classes)

    @property
    def moments(self) -> list[Moments]:
        """The moments of each class."""
        found = [moments for moments in self.class_moments() if moments]
        if len(found) < self.n_classes:
            raise TooFewRowsError("A class has no rows, or none with a weight above zero. Every class needs some.")
        return found

    @property
    def counts(self) -> Floats:
        """The weighted number of rows in each class."""
        return np.array([moments.count for moments in self.moments])

    @property
    def prevalence(self) -> float:
        """The weighted share of class 1."""
        counts = self.counts
        return float(counts[1] / counts.sum())


class Sample(Rows):
    """Rows in memory. ``codes`` numbers the classes from 0; with two classes, 1 is the positive one."""

    def __init__(self, X: Array, codes: Array, weights: Floats | None = None, n_classes: int = 2) -> None:
        super().__init__(n_classes)
        self.X, self.codes, self.weights = X, codes, weights

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: slice | Array) -> "Sample":
        weights = None if self.weights is None else self.weights[index]
        return Sample(self.X[index], self.codes[index], weights, self.n_classes)

    def with_columns(self, X: Array) -> "Sample":
        """A sample with these labels and weights, and the features ``X``."""
        return Sample(X, self.codes, self.weights, self.n_classes)

    @property
    def sample(self) -> "Sample":
        """These rows themselves, since all are in memory."""
        return self

    @property
    def counts(self) -> Floats:
        """The sum of each class's weights, found without computing moments."""
        return self.remember("counts", lambda: np.bincount(self.codes, self.weights, self.n_classes).astype(float))

    @property
    def frequencies(self) -> Floats:
        """The weights, or 1 for each row."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def subsample(self) -> "Sample | None":
        """Evenly spaced rows, weighted to stand for all; None if there are too few for that to save time."""
        stride = len(self) // _SUBSAMPLE_ROWS
        if stride < 3:
            return None
        few = self[::stride]
        return Sample(np.ascontiguousarray(few.X), few.codes, few.frequencies * stride, self.n_classes)

    def thinned(self, most: int) -> "Sample":
        """A stratified subsample of at most ``most`` rows, weighted so that each class keeps its total."""
        if len(self) <= most:
            return self
        keys = row_keys(np.arange(len(self)), seed=0)
        return self[stratified(self.codes, keys, most)].reweighted(self.counts)

    def reweighted(self, counts: Floats) -> "Sample":
        """The same rows, with each class's weights scaled to sum to its entry of ``counts``."""
        growth = counts / np.maximum(self.counts, 1e-300)
        return Sample(self.X, self.codes, self.frequencies * growth[self.codes], self.n_classes)

    def blocks(self, size: int) -> Iterator["Sample"]:
        """The rows in consecutive blocks of at most ``size``."""
        return (self[start : start + size] for start in range(0, len(self), size))

    def reduce(self, function: Callable[["Sample"], Result], combine: Callable[[Result, Result], Result]) -> Result:
        """Apply ``function`` to runs of rows on the thread pool, and combine the results in order."""
        return reduce(combine, thread_map(function, (self[rows] for rows in row_tasks(self.X))))

    def mapped(self, transform: Callable[[Array], Floats], width: int) -> Rows:
        """Transform the rows at once if the result is small enough to keep, and otherwise on each pass."""
        if len(self) * width > _CELLS_IN_MEMORY:
            return super().mapped(transform, width)
        return self.with_columns(transform(self.X))

    def _measure(self) -> ClassMoments:
        return class_moments(self.X, self.codes, self.n_classes, self.weights)


class Sampled(Rows):
    """Rows that are read by passes, together with an in-memory ``sample`` that represents them."""

    def __init__(self, rows: Rows, sample: Sample) -> None:
        super().__init__()
        self._rows, self._sample = rows, sample

    def reduce(self, function: Callable[[Sample], Result], combine: Callable[[Result, Result], Result]) -> Result:
        """Reduce over all the rows, not just the sample."""
        return self._rows.reduce(function, combine)

    def _measure(self) -> ClassMoments:
        return self._rows.class_moments()

    @cached_property
    def sample(self) -> Sample:
        """The sample, weighted so that each class has its total in all the rows."""
        return self._sample.reweighted(self.counts)


class _Mapped(Rows):
    """Rows too wide to keep: their columns are made again, a block at a time, on every pass."""

    def __init__(self, rows: Rows, transform: Callable[[Array], Floats], width: int) -> None:
        super().__init__(rows.n_classes)
        self._rows, self._transform, self._width = rows, transform, width

    def reduce(self, function: Callable[[Sample], Result], combine: Callable[[Result, Result], Result]) -> Result:
        return self._rows.reduce(partial(_in_blocks, self._transform, self._width, function, combine), combine)

    @property
    def counts(self) -> Floats:
        return self._rows.counts

    @cached_property
    def sample(self) -> Sample:
        narrow = self._rows.sample.thinned(_CELLS_IN_MEMORY // self._width)
        return narrow.with_columns(self._transform(narrow.X))


def _in_blocks(
    transform: Callable[[Array], Floats],
    width: int,
    function: Callable[[Sample], Result],
    combine: Callable[[Result, Result], Result],
    rows: Sample,
) -> Result:
    blocks = rows.blocks(max(2_000_000 // width, 1024))
    return reduce(combine, (function(block.with_columns(transform(block.X))) for block in blocks))
