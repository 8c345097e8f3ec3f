"""The lines of a scorecard, as a person reads them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocfront.core.ground.arrays import Bools, Floats, Ints
from rocfront.core.scores.points import Points, band_words


@dataclass(frozen=True, eq=False)
class CardLine:
    """One line: the ``points`` that are shown for a ``band`` of a column."""

    column: str
    band: str
    points: int
    first: int
    places: Ints
    """For each kind of row on this line: the band of each of some features, from the ``first`` on."""
    above: float | None = None
    up_to: float | None = None

    @classmethod
    def of(cls, column: str, band: str, card: Points, first: int, features: Floats) -> "CardLine":
        """The line of rows that have any of these ``features``, shaped (features, cases), and so the same points."""
        points = card.sign * round(card.terms_of(first, features[:, :1])[0])
        return cls(column, band, points, first, np.unique(card.places(features.T, first), axis=0))

    def holds(self, places: Ints) -> Bools:
        """Which rows are on this line, given the band of each of their features."""
        own = places[:, self.first : self.first + self.places.shape[1]]
        return np.any([(own == kind).all(axis=1) for kind in self.places], axis=0)


def lines_by_band(column: str, card: Points, feature: int, indicators: int = 0) -> list[CardLine]:
    """A line for each band of a feature, for rows that have none of the ``indicators`` that follow it."""
    lines = []
    for low, high, _ in card.bands(feature):
        features = np.append(np.inf if high is None else high, np.zeros(indicators))[:, None]
        lines.append(
            replace(CardLine.of(column, band_words(low, high), card, feature, features), above=low, up_to=high)
        )
    return lines


def lines_by_points(
    column: str,
    names: Sequence[str],
    card: Points,
    first: int,
    features: Floats,
    *,
    last_apart: bool = False,
    bands: Ints | None = None,
) -> list[CardLine]:
    """The lines for some named cases. Those with equal points share one, or else those in each of the ``bands``.

    With ``last_apart``, the last case has a line of its own.
    """
    merged = defaultdict[tuple[bool, float], list[int]](list)
    for case, key in enumerate((card.terms_of(first, features) if bands is None else bands).tolist()):
        merged[last_apart and case == len(names) - 1, key].append(case)
    return [
        CardLine.of(column, "; ".join(names[case] for case in cases), card, first, features[:, cases])
        for _, cases in sorted(merged.items())
    ]
