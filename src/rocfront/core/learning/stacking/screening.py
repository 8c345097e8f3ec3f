"""Univariate screening (as in Fan and Lv 2008): on a wide table, a costly member sees only the strongest features.

Each fold screens its own training rows, so that the choice does not leak into validation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import CrossFitted, Task
from rocfront.core.learning.stacking.member import Member, Validated
from rocfront.core.learning.weights import effective_weights
from rocfront.core.splitting.examples import Examples, FeatureSource
from rocfront.core.splitting.feature_layout import FeatureLayout
from rocfront.core.splitting.rows import Rows, Sample

_FEWEST_KEPT = 40
_ROWS_PER_FEATURE = 25
_MOST_ROWS = 20_000
_CLIP = 3.0


def evidence(sample: Sample) -> Floats:
    """A heuristic strength for each feature: the squared correlation of the label with its value or its deviation."""
    subsample = sample[:: len(sample) // _MOST_ROWS + 1]
    weights = subsample.frequencies / subsample.frequencies.sum()
    residuals = weights * (subsample.codes - weights @ subsample.codes)

    def standardised(X: Floats) -> Floats:
        X -= weights @ X
        X /= np.maximum(np.sqrt(weights @ X**2), 1e-150)
        return X

    Z = standardised(np.clip(standardised(subsample.X - subsample.X[0].astype(np.float64)), -_CLIP, _CLIP))
    by_mean = residuals @ Z
    by_spread = residuals @ standardised(np.abs(Z).round(6))
    # A difference in means is the more common, so one in spread counts half.
    return np.maximum(by_mean**2, by_spread**2 / 2)


def strongest(strengths: Floats, most: int) -> Ints:
    """The indices of the ``most`` greatest ``strengths``, in ascending order of index."""
    return np.sort(np.argsort(-strengths, kind="stable")[:most])


@dataclass(frozen=True, eq=False)
class _Screen(FeatureSource):
    source: FeatureSource
    most: int
    evidence: dict[bytes, Floats]
    """A cache of the features' strengths, keyed by the training rows. The members of a stack share it."""

    def kept(self, train: Examples) -> Ints:
        key = train.places.tobytes()
        if key not in self.evidence:
            X = self.source.encode(train, train.places)
            self.evidence[key] = evidence(Sample(X, train.codes, effective_weights(train)))
        return strongest(self.evidence[key], self.most)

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


def validated(members: Sequence[Member], task: Task) -> list[Validated]:
    """Each member's ``validate(task)``, on fewer features if it cannot afford them all."""
    shared: dict[bytes, Floats] = {}
    return [each.validate(task) if each.is_affordable(task) else _screened(each, task, shared) for each in members]


def _screened(member: Member, task: Task, shared: dict[bytes, Floats]) -> Validated:
    most = min(member.most_features, max(_FEWEST_KEPT, task.cv_size // _ROWS_PER_FEATURE))
    screen = _Screen(task.train.source, most, shared)
    narrow = member.validate(
        replace(task, train=replace(task.train, source=screen), cv_rows=replace(task.cv_rows, source=screen))
    )

    def refit(rows: Rows) -> CrossFitted:
        kept = screen.kept(task.train)
        fitted = narrow.refit(rows.mapped(partial(np.take, indices=kept, axis=1), len(kept)))
        return replace(fitted, score=FittedScore(fitted.score.form.widened(kept, len(task.layout.signs))))

    return Validated(narrow.out_of_fold, refit)
