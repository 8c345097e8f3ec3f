"""Which features come from which of the user's columns, and which way the score may move with each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from rocfront.core.ground.arrays import Ints

OnCard: TypeAlias = Literal["bands", "groups", "level", "apart", "unused"]
"""What a scorecard does with a feature: cuts it into bands; cuts it into groups that have no order; merges it with
similar levels; gives it its own line, as for a missing or special value; or leaves it out, since another feature of its
column says the same."""


@dataclass(frozen=True, eq=False)
class FeatureLayout:
    """The slice of features that encodes each column, and each feature's monotone constraint."""

    columns: list[slice]
    numbers: list[int]
    """For each column: how many of its first features are numbers. The rest are indicators, with at most one set."""
    signs: Ints
    """For each feature: 1 if the score may never fall as it rises, -1 if it may never rise, and otherwise 0."""
    amount: int | None = None
    """The feature that is the logarithm of the money at stake, if there is one."""
    on_card: Sequence[OnCard] = ()
    """What a scorecard does with each feature. By default all are cut into bands."""
    edges: Mapping[int, Sequence[float]] = field(default_factory=dict)
    """The band edges that the user gave, by feature."""

    @classmethod
    def plain(cls, width: int, signs: Ints | None = None) -> "FeatureLayout":
        """The layout of ``width`` numeric columns, each of which is one feature."""
        columns = [slice(j, j + 1) for j in range(width)]
        return cls(columns, [1] * width, np.zeros(width, int) if signs is None else signs)

    def features_of(self, columns: Iterable[int]) -> Ints:
        """The indices of the features that encode ``columns``."""
        places = np.arange(len(self.signs))
        return np.concatenate([places[:0], *(places[self.columns[column]] for column in columns)])

    def narrowed(self, columns: Sequence[int]) -> "FeatureLayout":
        """The layout of ``features_of(columns)``."""
        ends = np.cumsum([0, *(self.columns[column].stop - self.columns[column].start for column in columns)]).tolist()
        numbers = [self.numbers[column] for column in columns]
        kept = self.features_of(columns).tolist()
        return FeatureLayout(
            list(map(slice, ends[:-1], ends[1:])),
            numbers,
            self.signs[kept],
            on_card=[self.on_card[feature] for feature in kept] if self.on_card else (),
            edges={place: self.edges[feature] for place, feature in enumerate(kept) if feature in self.edges},
        )
