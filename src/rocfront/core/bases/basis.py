"""What a basis is, and the simplest one."""

from dataclasses import dataclass
from typing import ClassVar

from rocfront.core.arrays import Array, Floats
from rocfront.core.sample import Rows, Sample
from rocfront.core.scorers import Linear, Scorer


class FeatureMap:
    """A basis fitted to some rows."""

    width: int

    def __call__(self, X: Array) -> Floats:
        raise NotImplementedError

    def apply(self, rows: Rows) -> Rows:
        return rows.mapped(self, self.width)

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

    def learn(self, sample: Sample) -> FeatureMap:
        raise NotImplementedError

    def describe(self) -> str:
        return self.name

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

    def learn(self, sample: Sample) -> FeatureMap:
        return _Identity()

    def features(self, rows: Rows) -> tuple[FeatureMap, Rows]:
        return _Identity(), rows


class _Identity(FeatureMap):
    def __call__(self, X: Array) -> Floats:
        return X

    def pull_back(self, scorer: Scorer) -> Scorer:
        return scorer
