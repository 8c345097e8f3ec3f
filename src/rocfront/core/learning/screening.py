"""On a wide table, a costly member sees only the features that tell most by themselves. Each fit chooses its own."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.learning.examples import Examples, FeatureSource
from rocfront.core.learning.feature_layout import FeatureLayout
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.member import Member, Validated
from rocfront.core.learning.recipe import CrossFitted, Task
from rocfront.core.learning.rows import Rows, Sample

_FEWEST_KEPT = 40
_ROWS_A_FEATURE = 25
_MOST_ROWS = 20_000
_CLIP = 3.0


def telling_features(sample: Sample, most: int) -> Ints:
    """The ``most`` features whose classes differ most, in their means and in their spreads."""
    some = sample[:: len(sample) // _MOST_ROWS + 1]
    weights = some.frequencies / some.frequencies.sum()
    residuals = weights * (some.codes - weights @ some.codes)

    def standardised(X: Floats) -> Floats:
        X -= weights @ X
        X /= np.maximum(np.sqrt(weights @ X**2), 1e-150)
        return X

    Z = standardised(np.clip(standardised(some.X - some.X[0].astype(np.float64)), -_CLIP, _CLIP))
    by_mean = residuals @ Z
    by_spread = residuals @ standardised(np.abs(Z).round(6))
    # A shift is the likelier, so a spread must stand out further.
    return np.sort(np.argsort(-np.maximum(by_mean**2, by_spread**2 / 2), kind="stable")[:most])


@dataclass(frozen=True, eq=False)
class _Screen(FeatureSource):
    source: FeatureSource
    most: int
    _kept: dict[bytes, Ints] = field(default_factory=dict)

    def kept(self, train: Examples) -> Ints:
        key = train.places.tobytes()
        if key not in self._kept:
            self._kept[key] = telling_features(replace(train, source=self.source).as_sample(), self.most)
        return self._kept[key]

    def encode(self, train: Examples, shown: Ints) -> Floats:
        return self.source.encode(train, shown)[:, self.kept(train)]

    def layout(self, train: Examples) -> FeatureLayout:
        kept = self.kept(train)
        return FeatureLayout.plain(len(kept), self.source.layout(train).signs[kept])

    @property
    def reads_labels(self) -> bool:
        return True

    @property
    def cross_fits(self) -> bool:
        return self.source.cross_fits


def validated(member: Member, task: Task) -> Validated:
    """``member.validate(task)``, on fewer features if it cannot afford them all."""
    if member.is_affordable(task):
        return member.validate(task)

    most = min(member.most_features, max(_FEWEST_KEPT, task.tried // _ROWS_A_FEATURE))
    screen = _Screen(task.fitting.source, most)
    narrow = member.validate(
        replace(task, fitting=replace(task.fitting, source=screen), trial=replace(task.trial, source=screen))
    )

    def refit(rows: Rows) -> CrossFitted:
        kept = screen.kept(task.fitting)
        fitted = narrow.refit(rows.mapped(partial(np.take, indices=kept, axis=1), len(kept)))
        return replace(fitted, score=FittedScore(fitted.score.form.widened(kept, len(task.layout.signs))))

    return Validated(narrow.out_of_fold, refit)
