"""Bayes' rule for classes whose densities are known."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rocfront.core.ground.arrays import Array, Floats, Ints, finite
from rocfront.core.ground.errors import InputError, whole
from rocfront.core.ground.search import boundary
from rocfront.core.textbook.rates import atoms_of
from rocfront.core.textbook.sufficient import sufficient_densities

Criterion: TypeAlias = Literal["cost", "error", "posterior", "likelihood"]

_TAIL = 1e-14


class BayesRule:
    """The best decision among any number of classes, from their densities, priors and costs.

    Parameters
    ----------
    densities : frozen scipy.stats distributions, one per class; all continuous or all discrete
    priors : the classes' probabilities, equal by default
    costs : ``costs[i][j]`` is paid for deciding class j when the truth is class i; by default 1 for an error
    labels : what ``predict`` returns for each class, 0 to c - 1 by default; the rows of a matrix are one-hot labels
    """

    def __init__(
        self,
        densities: Sequence[Any],
        priors: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        labels: ArrayLike | None = None,
    ) -> None:
        self.densities = list(densities)
        c = len(self.densities)
        self._discrete = all(hasattr(d, "logpmf") for d in self.densities)
        usable = all(hasattr(d, "rvs") and (self._discrete or hasattr(d, "logpdf")) for d in self.densities)
        if c < 2 or not usable:
            raise InputError(
                "Give two or more frozen scipy.stats distributions, such as norm(0, 1), all continuous or all discrete."
            )
        shapes = {np.shape(d.rvs(size=2, random_state=0))[1:] for d in self.densities}
        if len(shapes) > 1:
            raise InputError("The densities must all describe the same number of columns.")
        self._shape = shapes.pop()
        self.priors = np.full(c, 1 / c) if priors is None else checked_priors(priors, c)
        self.costs = 1 - np.eye(c) if costs is None else finite("costs", costs)
        if self.costs.shape != (c, c):
            raise InputError(f"costs must be {c} x {c}, truth by decision; its shape is {self.costs.shape}.")
        self.labels = np.arange(c) if labels is None else np.asarray(labels)
        if self.labels.shape[:1] != (c,) or len(np.unique(self.labels, axis=0)) != c:
            raise InputError(f"Give {c} different labels, one for each density.")

    def log_likelihoods(self, X: ArrayLike) -> Floats:
        """``log p(x | class)``, with a row for each x and a column for each class."""
        values = finite("X", X)
        if values.shape[-1:] != self._shape and not (self._shape == () and values.shape[1:] in ((), (1,))):
            raise InputError(f"X must have {(*self._shape, 1)[0]} columns; its shape is {values.shape}.")
        values = values.reshape(-1, *self._shape)
        with np.errstate(divide="ignore"):
            return np.column_stack([(d.logpmf if self._discrete else d.logpdf)(values) for d in self.densities])

    def posterior(self, X: ArrayLike) -> Floats:
        """``P(class | x)``."""
        return self._posterior(self._possible(X))

    def likelihood_ratio(self, X: ArrayLike, numerator: int = 1, denominator: int = 0) -> Floats:
        """``p(x | second class) / p(x | first class)``, or the same for two other classes by their places."""
        if not {numerator, denominator} <= set(range(len(self.densities))):
            raise InputError(f"The classes are 0 to {len(self.densities) - 1}; got {numerator} and {denominator}.")
        logs = self._possible(X)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.exp(logs[:, numerator] - logs[:, denominator])

    def predict(self, X: ArrayLike, criterion: Criterion = "cost") -> Array:
        """The label with the least expected "cost", least "error", greatest "posterior" or greatest "likelihood"."""
        return self.labels[self._decide(self._possible(X), criterion)]

    def confusion(self, criterion: Criterion = "cost", *, n_draws: int = 200_000, seed: int = 0) -> Floats:
        """``P(decide j | truth i)``: exact where it has a closed form, else simulated from ``n_draws`` rows a class.

        It has one for a single column, and for normals whose likelihood ratios are functions of a single number.
        """
        c = len(self.densities)
        statistics = sufficient_densities(self.densities)
        if statistics is not None:
            return BayesRule(statistics, self.priors, self.costs).confusion(criterion)
        if self._shape or not all(hasattr(d, "ppf") for d in self.densities):
            rng = np.random.default_rng(seed)
            draws = (d.rvs(size=whole("n_draws", n_draws, 2), random_state=rng) for d in self.densities)
            decisions = (self._decide(self.log_likelihoods(rows), criterion) for rows in draws)
            return np.array([np.bincount(decided, minlength=c) / n_draws for decided in decisions])
        edges, decided = self._regions(criterion)
        return np.array([np.bincount(decided, np.diff(d.cdf(edges), prepend=0, append=1), c) for d in self.densities])

    def error_probability(self, criterion: Criterion = "cost", *, n_draws: int = 200_000, seed: int = 0) -> float:
        """The chance of a wrong decision."""
        wrong = self.confusion(criterion, n_draws=n_draws, seed=seed) * (1 - np.eye(len(self.priors)))
        return float(self.priors @ wrong.sum(axis=1))

    def expected_cost(self, criterion: Criterion = "cost", *, n_draws: int = 200_000, seed: int = 0) -> float:
        """The mean cost of a decision."""
        return float(self.priors @ (self.confusion(criterion, n_draws=n_draws, seed=seed) * self.costs).sum(axis=1))

    def _possible(self, X: ArrayLike) -> Floats:
        logs = self.log_likelihoods(X)
        impossible = np.flatnonzero(~(logs > -np.inf).any(axis=1))
        if impossible.size:
            raise InputError(f"Row {impossible[0]} of X has a density of 0 in every class, so it has no posterior.")
        return logs

    def _posterior(self, logs: Floats) -> Floats:
        return special.softmax(np.clip(logs, -1e300, 1e300) + np.log(self.priors), axis=1)

    def _decide(self, logs: Floats, criterion: Criterion) -> Ints:
        if criterion == "cost":
            return (self._posterior(logs) @ self.costs).argmin(axis=1)
        if criterion == "error":
            return (self._posterior(logs) @ (1 - np.eye(logs.shape[1]))).argmin(axis=1)
        if criterion == "posterior":
            return (logs + np.log(self.priors)).argmax(axis=1)
        if criterion == "likelihood":
            return logs.argmax(axis=1)
        raise InputError(f'criterion must be "cost", "error", "posterior" or "likelihood"; got {criterion!r}.')

    def _regions(self, criterion: Criterion) -> tuple[Floats, Ints]:
        """Cut the line into regions ``(edge, next edge]`` of one decision each."""

        def decide(points: Floats) -> Ints:
            return self._decide(self.log_likelihoods(points), criterion)

        if self._discrete:
            atoms = np.unique(np.concatenate([atoms_of(d) for d in self.densities]))
            return atoms[:-1], decide(atoms)
        levels = special.ndtr(np.linspace(special.ndtri(_TAIL), -special.ndtri(_TAIL), 2001))
        grid = np.unique([d.ppf(levels) for d in self.densities])
        grid = grid[np.isfinite(grid)]
        decided = decide(grid)
        edges, regions = [], [decided[0]]
        for (low, high), last in zip(pairwise(grid), decided[1:], strict=True):
            while regions[-1] != last and low < high:
                edge, low = boundary(lambda points: decide(points) == regions[-1], low, high)
                edges.append(edge)
                regions.append(decide(np.array([low]))[0])
        return np.array(edges), np.array(regions)


def checked_priors(priors: ArrayLike, n_classes: int) -> Floats:
    """Return ``priors`` as an array, if they are ``n_classes`` positive numbers that sum to 1."""
    values = finite("priors", priors)
    if values.shape != (n_classes,) or values.min() <= 0 or abs(values.sum() - 1) > 1e-6:
        raise InputError(f"priors must be {n_classes} numbers above 0 that sum to 1; got {values.tolist()}.")
    return values / values.sum()
