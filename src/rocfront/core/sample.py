"""Labelled rows, as the learners see them."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

import numpy as np

from rocfront.core.arrays import Array, Floats
from rocfront.core.errors import TooFewRowsError
from rocfront.core.moments import ClassMoments, Moments, class_moments, merge_classes, row_tasks
from rocfront.core.threads import thread_map

Result = TypeVar("Result")


class Rows:
    """Rows that can be visited in blocks, as often as needed: in memory, in files or on a cluster."""

    def __init__(self, n_classes: int = 2) -> None:
        self.n_classes = n_classes
        self._memory: dict[Hashable, Any] = {}

    def map(self, function: Callable[["Sample"], Result]) -> Iterator[Result]:
        """Apply ``function`` to each block, in order. It must be picklable, to reach a cluster."""
        raise NotImplementedError

    @property
    def sample(self) -> "Sample":
        """The rows in memory, for methods that need them there: all, or a bounded sample."""
        raise NotImplementedError

    def remember(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Compute something about these rows once, however many learners ask for it."""
        if key not in self._memory:
            self._memory[key] = compute()
        return self._memory[key]

    def class_moments(self) -> ClassMoments:
        """The moments of each class, or None for one without rows. The pass is made once."""
        return self.remember("moments", self._measure)

    def _measure(self) -> ClassMoments:
        return merge_classes(self.map(Sample.class_moments))

    @property
    def moments(self) -> list[Moments]:
        """The moments of each class."""
        found = [moments for moments in self.class_moments() if moments]
        if len(found) < self.n_classes:
            raise TooFewRowsError("A class has no rows, or none with a weight above zero. Every class needs some.")
        return found

    @property
    def prevalence(self) -> float:
        """The weighted share of class 1."""
        counts = [moments.count or 0.0 for moments in self.moments]
        return counts[1] / sum(counts)


class Sample(Rows):
    """Rows in memory. ``codes`` numbers the classes from 0; with two classes, 1 is the positive one."""

    def __init__(self, X: Array, codes: Array, weights: Floats | None = None, n_classes: int = 2) -> None:
        super().__init__(n_classes)
        self.X, self.codes, self.weights = X, codes, weights

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, index: slice | Array) -> "Sample":
        weights = None if self.weights is None else self.weights[index]
        return Sample(self.X[index], self.codes[index], weights, self.n_classes)

    def with_columns(self, X: Array) -> "Sample":
        """The same rows, described by other columns."""
        return Sample(X, self.codes, self.weights, self.n_classes)

    @property
    def sample(self) -> "Sample":
        return self

    @property
    def frequencies(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def map(self, function: Callable[["Sample"], Result]) -> Iterator[Result]:
        return thread_map(function, (self[rows] for rows in row_tasks(self.X)))

    def _measure(self) -> ClassMoments:
        return class_moments(self.X, self.codes, self.n_classes, self.weights)
