"""Kernel ridge regression on the labels, with every fold's fit from one factorisation.

With ``G = (K + ridge I)^-1`` and weights ``a = G y``, the fit without the rows ``r`` has the weights
``a - G[:, r] G[r, r]^-1 a[r]``.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.keys import lowest, scramble
from rocfront.core.ground.quantiles import quantile_knots
from rocfront.core.ground.threads import thread_map
from rocfront.core.learning.examples import Examples
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.learners.newton import descent
from rocfront.core.learning.member import Member
from rocfront.core.learning.recipe import CrossFitted, Task
from rocfront.core.learning.splitters import Fold
from rocfront.core.scores.kernel import Kernel, KernelExpansion, Warp
from rocfront.core.theory.covariance import column_scales

_MOST_EXACT_ROWS = 4000
_LANDMARKS = 1500
_RANK_KNOTS = 32
_ROWS_A_BLOCK = 2000


@dataclass(frozen=True)
class KernelRidge(Member):
    """Kernel ridge regression on the columns, or their ``ranks``, scaled to a total variance of 1."""

    kernel: Kernel
    ranks: bool
    ridge: float

    basis = "kernel"

    def describe(self) -> str:
        """The kernel and the ridge, such as "kernel (laplace on ranks): ridge 0.1"."""
        return f"kernel ({self.kernel.name}{' on ranks' if self.ranks else ''}): ridge {self.ridge:g}"

    def suits(self, task: Task) -> bool:
        """False if the task has monotone constraints, which a kernel cannot keep."""
        return not task.has_directions

    def train(self, task: Task) -> CrossFitted:
        """Fit the tried rows and every fold from one kernel matrix, unless the encoding reads the labels."""
        tried = task.trial[np.arange(task.tried)]
        if not tried.source.reads_labels:
            form, fold_scores = self._fit(task.features, tried, [fold.train for fold in task.folds])
            return CrossFitted(FittedScore(form), fold_scores)

        def scores(fold: Fold) -> Floats:
            rows, X = task.fold_rows(fold)
            return self._fit(rows.X, tried[fold.train], [])[0](X)

        return CrossFitted(FittedScore(self._fit(task.features, tried, [])[0]), task.each_fold(scores, slow=True))

    def _fit(self, X: Array, rows: Examples, trains: list[Ints]) -> tuple[KernelExpansion, list[Floats]]:
        """Fit to ``rows``, which are the first of ``X``; and score all of ``X`` by the fit to each of ``trains``."""
        warp = self._warp(X[: len(rows)].astype(np.float64))
        points = warp(X).round(5)  # Short in a file, and far finer than the kernel can tell.
        target = rows.codes - rows.codes.mean()
        left_out = [np.setdiff1d(np.arange(len(rows)), train) for train in trains]

        landmarks = points[: len(rows)]
        if len(rows) > _MOST_EXACT_ROWS:
            landmarks = np.unique(landmarks[lowest(scramble(rows.keys, 2), _LANDMARKS)], axis=0)
        # Single precision halves the time, and its error is far below the ridge.
        likeness = self.kernel(points.astype(np.float32), landmarks.astype(np.float32))
        if len(rows) > _MOST_EXACT_ROWS:
            weights = self._on_landmarks(likeness[: len(rows)], self.kernel(landmarks, landmarks), target, left_out)
        else:
            weights = self._exact(likeness[: len(rows)], target, left_out)

        fold_scores = (likeness @ weights[:, 1:].astype(np.float32)).astype(np.float64)
        form = KernelExpansion(0.0, self.kernel, warp, landmarks, weights[:, 0].astype(np.float64))
        return form, list(fold_scores.T)

    def _exact(self, gram: Array, target: Floats, left_out: list[Ints]) -> Floats:
        """A column of weights for all the rows, and then one for each fold."""
        system = gram.copy()
        system.flat[:: len(gram) + 1] += self.ridge
        root, failed = lapack.spotrf(system.T, lower=True, overwrite_a=True)
        if failed:  # Far outliers can round the kernel out of shape. This member then has nothing to say.
            return np.zeros((len(gram), 1 + len(left_out)))

        # G is the inverse root's product with itself, and only a few of its blocks are ever formed.
        inverse = lapack.strtri(root, lower=True, overwrite_c=True)[0]
        whitened = inverse @ target.astype(np.float32)
        columns = [whitened]
        for rows in left_out:
            part = inverse[:, rows]
            columns.append(
                whitened - part @ descent((part.T @ part).astype(np.float64), whitened @ part).astype(np.float32)
            )
        return inverse.T @ np.column_stack(columns)

    def _on_landmarks(self, likeness: Array, gram: Floats, target: Floats, left_out: list[Ints]) -> Floats:
        def products(rows: Ints) -> tuple[Floats, Floats]:
            squares, pulls = np.zeros_like(gram), np.zeros(len(gram))
            for block in np.array_split(rows, len(rows) // _ROWS_A_BLOCK + 1):
                part = likeness[block].astype(np.float64)
                squares += part.T @ part
                pulls += target[block] @ part
            return squares, pulls

        # Folds that share the rows among them have, between them, the products of all.
        without = list(thread_map(products, left_out))
        if sum(map(len, left_out)) == len(target) == len(np.unique(np.concatenate(left_out))):
            squares, pulls = (np.sum(parts, axis=0) for parts in zip(*without, strict=True))
        else:
            squares, pulls = products(np.arange(len(target)))

        system = squares + self.ridge * gram + 1e-6 * np.eye(len(gram))
        folds = [descent(system - own_squares, pulls - own_pulls) for own_squares, own_pulls in without]
        return np.column_stack([descent(system, pulls), *folds])

    def _warp(self, X: Floats) -> Warp:
        width = X.shape[1]
        knots = places = None
        if self.ranks:
            knots = [quantile_knots(column, np.ones(len(X)), _RANK_KNOTS) for column in X.T]
            places = [_share_below(np.sort(column), own) for column, own in zip(X.T, knots, strict=True)]
        X = Warp(np.zeros(width), np.ones(width), knots, places)(X)

        centre, variances = X.mean(axis=0), (X - X[0]).var(axis=0)
        scale = column_scales(variances, [centre])
        if self.ranks:
            scale = (scale > 0).astype(float)
        return Warp(centre, scale / math.sqrt(variances @ scale**2 or 1.0), knots, places)


def _share_below(rising: Floats, values: Floats) -> Floats:
    """The share of the sorted array ``rising`` that is below each value, with ties counting half."""
    return (np.searchsorted(rising, values, "left") + np.searchsorted(rising, values, "right")) / (2 * len(rising))
