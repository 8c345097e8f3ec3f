"""A scorecard: whole points for the band in which each feature lies."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from msgspec import Struct

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.graph import DOUBLE, Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.ground.single_precision import as_if_single
from rocfront.core.scores.scorer import Form, Scale, Separable


@stored("points-scale")
class PointsScale(Struct, frozen=True, forbid_unknown_fields=True):
    """A lender's scale: ``points`` at ``odds`` negatives to a positive, and ``pdo`` points to double the odds."""

    points: float = 600.0
    odds: float = 50.0
    pdo: float = 20.0

    @property
    def at_even_odds(self) -> float:
        """The points of a row that is as likely positive as negative."""
        return self.points - self.pdo * math.log2(self.odds)


@stored("points")
class Points(Separable, frozen=True, dict=True, tag="points"):
    """A feature above ``edges[i - 1]`` and up to ``edges[i]`` gets ``points[i]``."""

    edges: list[list[float]]
    points: list[list[int]]
    is_lenders: bool = False
    """Whether the card shows the negatives of these points, so that a safer row has more."""
    anchor: PointsScale | None = None
    """The odds that a lender's total stands for, unless its points were edited."""

    basis = "scorecard"

    def __post_init__(self) -> None:
        for edges, points in zip(self.edges, self.points, strict=True):
            if len(points) != len(edges) + 1 or (np.diff(edges) <= 0).any():
                raise ValueError("a feature's edges must rise, with points for each band")

    @property
    def n_features(self) -> int:
        """The number of features, which have one list of bands each."""
        return len(self.edges)

    @cached_property
    def _tops(self) -> list[list[float]]:
        """The edges that values are compared with. An edge's own value is in its band in single precision too."""
        return [[max(edge, as_if_single(edge)) for edge in edges] for edges in self.edges]

    def terms(self, X: Array, first: int = 0) -> Floats:
        """The points of the band in which each value lies. The columns of ``X`` are the features from ``first`` on."""
        terms = np.empty(X.shape, order="F")
        for column, bands in enumerate(self.places(X, first).T):
            terms[:, column] = np.take(self.points[first + column], bands)
        return terms

    def terms_of(self, first: int, features: Floats) -> Floats:
        """The sum of these features' points. No other is looked up, so listing a wide card takes linear time."""
        return self.terms(features.T, first).sum(axis=1)

    def scaled(self, factor: float) -> Self:
        """Multiply the intercept and the points by ``factor``, which must be a whole number."""
        if factor != int(factor):
            raise ValueError("points must stay whole")
        points = [[int(factor) * value for value in band] for band in self.points]
        return type(self)(self.intercept * factor, self.edges, points)

    @property
    def sign(self) -> int:
        """The factor from the stored points to those that are shown: -1 on a lender's scale, and otherwise 1."""
        return -1 if self.is_lenders else 1

    @property
    def shows_points(self) -> bool:
        """Whether outputs give the total of points, as they do on a lender's scale. It is the score negated."""
        return self.is_lenders

    def on_scale(self, scale: PointsScale, even: float, features: Sequence[int]) -> Self:
        """Move the card to a lender's scale, given its total at even odds. The ``features`` share the base points."""
        base = round(scale.at_even_odds + even)
        points = [list(own) for own in self.points]
        for turn, feature in enumerate(features or [0]):
            share = (base + turn) // max(len(features), 1)
            points[feature] = [value - share for value in points[feature]]
        return type(self)(0.0, self.edges, points, is_lenders=True, anchor=scale)

    def scale(self, features: Sequence[str], threshold: float) -> Scale:
        """Show a lender's total as it is, and any other total less its threshold."""
        if self.is_lenders:
            return Scale("its total of points", direction=-1.0)
        return Form.scale(self, features, threshold)

    def places(self, X: Array, first: int = 0) -> Ints:
        """The index of the band of each value in ``X``, whose columns are the features from ``first`` on."""
        return np.array([np.searchsorted(self._tops[j], cells) for j, cells in enumerate(X.T, first)]).T

    def widened(self, features: Ints, width: int) -> Self:
        """Adapt the card to wider rows, by giving each other feature a single band of 0 points."""
        edges: list[list[float]] = [[] for _ in range(width)]
        points = [[0] for _ in range(width)]
        for own, feature in enumerate(features):
            edges[feature], points[feature] = self.edges[own], self.points[own]
        return type(self)(self.intercept, edges, points)

    def bands(self, feature: int) -> list[tuple[float | None, float | None, int]]:
        """Each band's lower edge, upper edge and points. An end without an edge is None."""
        edges = self.edges[feature]
        return list(zip([None, *edges], [*edges, None], self.points[feature], strict=True))

    def formula_lines(self, feature: int, name: str, digits: int) -> list[tuple[str, str]]:
        """One line for each band, such as ``+12 if age is above 40``."""
        return [(f"{points:+d}", f"if {name} is {band_words(low, high)}") for low, high, points in self.bands(feature)]

    def sql_term(self, feature: int, value: str) -> str:
        """A ``CASE`` expression with a branch for each band."""
        *bounded, highest = map(sql.double, self.points[feature])
        conditions = [f"{value} <= {sql.double(top)}" for top in self._tops[feature]]
        return sql.case(zip(conditions, bounded, strict=True), highest)

    def onnx(self, graph: Graph, X: Tensor) -> Tensor:
        """The total in an ONNX graph: the first bands' points, plus a step for each edge that a row is above."""
        # One more edge, which no row is above, keeps the table from being empty.
        features = np.repeat([*range(self.n_features), 0], [*map(len, self.edges), 1])
        edges, steps = np.concatenate([*self._tops, [np.inf]]), np.concatenate([*map(np.diff, self.points), [0]])
        is_above = graph("Cast", graph("Greater", graph.columns(X, features), edges), to=DOUBLE)
        return graph.affine(is_above, steps, self.intercept + sum(points[0] for points in self.points))

    def python(self) -> Call:
        """A call of ``points_score`` with these bands."""
        return Call(points_score, intercept=self.intercept, edges=self._tops, points=self.points)


def band_words(low: float | None, high: float | None) -> str:
    """The band ``(low, high]`` in words, such as "above 3, up to 5". None is an open end."""
    if low is None:
        return "any number" if high is None else f"up to {high:.15g}"
    return f"above {low:.15g}" if high is None else f"above {low:.15g}, up to {high:.15g}"


def points_score(x: list[float], intercept: float, edges: list[list[float]], points: list[list[int]]) -> float:
    """The intercept plus the points of the band in which each feature of the row ``x`` lies."""
    bands = [sum(value > edge for edge in own) for value, own in zip(x, edges, strict=True)]
    return intercept + sum(own[band] for own, band in zip(points, bands, strict=True))
