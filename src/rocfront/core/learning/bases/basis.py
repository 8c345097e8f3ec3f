"""The interface of a basis (a feature map for a linear learner), and the linear basis, which changes nothing."""

from dataclasses import dataclass
from typing import ClassVar

from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.learning.learners.learner import Learner, Ridges
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.rows import Rows, Sample


class FeatureMap:
    """A basis fitted to some rows."""

    width: int

    def __call__(self, X: Array) -> Floats:
        """The features of the rows ``X``, as a matrix of ``width`` columns."""
        raise NotImplementedError

    def apply(self, rows: Rows) -> Rows:
        """``rows`` with their columns replaced by the features."""
        return rows.mapped(self, self.width)

    def signs(self, of_columns: Ints) -> Ints:
        """The sign that each feature's coefficient must have to keep the columns' monotone constraints."""
        raise InputError(
            "A kernel cannot keep a column monotone. Use the basis linear, spline, scorecard, trees or auto."
        )

    def pull_back(self, scorer: Scorer) -> Scorer:
        """A score of the features, rewritten as a score of the original columns."""
        if not isinstance(scorer, Linear):
            raise TypeError("Only a linear score can be taken out of a basis.")
        return self._expansion(scorer.intercept, scorer.coef)

    def _expansion(self, intercept: float, coef: Floats) -> Scorer:
        raise NotImplementedError


class Basis:
    """The settings of a feature map: a frozen value."""

    name: ClassVar[str]
    ridges: ClassVar[Ridges]
    """The ridge penalties for a nonlinear basis, whose features share a unit and need no standardising."""
    most_rows: ClassVar[int] = 40_000
    """How many rows cross-validation uses at most."""
    features_per_column: ClassVar[int] = 1
    is_slow: ClassVar[bool] = True
    """Whether fitting is slow enough that the folds should run on threads even with few rows."""
    takes_every_row: ClassVar[bool] = True
    """Whether selection's final fit uses every row of a large table, or only the sample."""

    def learn(self, sample: Sample) -> FeatureMap:
        """Fit the feature map to ``sample``, such as by choosing its knots or landmarks."""
        raise NotImplementedError

    def describe(self) -> str:
        """The basis's name in the table of candidates."""
        return self.name

    def seeded(self, seed: int) -> "Basis":
        """The basis with ``seed`` for its random choices, if it makes any."""
        return self

    def adapted(self, learner: Learner) -> Learner:
        """``learner`` with the ridge that suits this basis's features."""
        return learner.with_ridge(self.ridges)

    def features(self, rows: Rows) -> tuple[FeatureMap, Rows]:
        """The fitted map and the mapped rows, shared by every learner that fits to ``rows``."""

        def make() -> tuple[FeatureMap, Rows]:
            feature_map = self.learn(rows.sample)
            return feature_map, feature_map.apply(rows)

        return rows.remember(self, make)


@dataclass(frozen=True)
class LinearBasis(Basis):
    """The columns as they are."""

    name = "linear"
    is_slow = False

    def adapted(self, learner: Learner) -> Learner:
        """``learner`` unchanged, since the original columns need no ridge of their own."""
        return learner

    def learn(self, sample: Sample) -> FeatureMap:
        """The identity map."""
        return _Identity()

    def features(self, rows: Rows) -> tuple[FeatureMap, Rows]:
        """The identity map, and ``rows`` themselves."""
        return _Identity(), rows


class _Identity(FeatureMap):
    def __call__(self, X: Array) -> Floats:
        return X

    def pull_back(self, scorer: Scorer) -> Scorer:
        return scorer

    def signs(self, of_columns: Ints) -> Ints:
        return of_columns
