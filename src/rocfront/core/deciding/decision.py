"""The decision: what is done with scores. ``predict``, the rates shown, the plots and the exports all ask it.

It is plain data. Its field names are part of the model file's format.
"""

import numpy as np
from msgspec import Struct

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.pickling import stored
from rocfront.core.measuring.cases import CLEARED, FLAGGED, UNDECIDED, UNLABELLED, ScoredCases


@stored("cut")
class Cut(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Flag a row above ``upper``. With a ``lower`` threshold, the rows between the two are undecided."""

    upper: float
    lower: float | None = None

    def __post_init__(self) -> None:
        if not self.width >= 0:
            raise ValueError("a grey zone's lower threshold is above its upper one")

    @classmethod
    def between(cls, known: Floats, upper: float, lower: float | None = None) -> "Cut":
        """The cut with these thresholds. If they cross, both move to their middle, clear of any ``known`` score."""
        if lower is None or lower <= upper:
            return cls(upper, lower)

        middle = lower + (upper - lower) / 2
        below = known[known <= middle].max(initial=upper)
        above = known[known > middle].min(initial=lower)
        middle = float(below + (above - below) / 2)
        return cls(middle, middle)

    @property
    def width(self) -> float:
        """The width of the grey zone, in which rows are undecided; 0 if there is none."""
        return 0.0 if self.lower is None else self.upper - self.lower


@stored("decision")
class Decision(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A cut for each segment that has its own, and ``cut`` for every other row."""

    cut: Cut
    by_segment: list[Cut] = []

    @classmethod
    def at(cls, threshold: float) -> "Decision":
        """Flag every row above one threshold, and clear the rest."""
        return cls(Cut(float(threshold)))

    @property
    def cuts(self) -> list[Cut]:
        """Each segment's cut and then the default one, so that segment -1 (unknown) gets the default."""
        return [*self.by_segment, self.cut]

    @property
    def shared_threshold(self) -> float:
        """The part of its threshold that every row shares, which a formula can take into its intercept."""
        return 0.0 if self.by_segment else self.cut.upper

    @property
    def may_abstain(self) -> bool:
        """Whether some scores are undecided."""
        return any(cut.width for cut in self.cuts)

    def margins(self, scores: Floats, segments: Ints | None = None) -> Floats:
        """Each score less its upper threshold. This is the score that users see: above 0 is flagged."""
        return scores - self._of_rows([cut.upper for cut in self.cuts], segments)

    def verdicts(self, scores: Floats, segments: Ints | None = None) -> Ints:
        """``CLEARED``, ``FLAGGED`` or ``UNDECIDED``, for each row."""
        margins = self.margins(scores, segments)
        widths = self._of_rows([cut.width for cut in self.cuts], segments)
        unflagged = np.where(margins > -widths, UNDECIDED, CLEARED)
        return np.where(margins > 0, FLAGGED, unflagged)

    def counts(self, rows: ScoredCases) -> Floats:
        """The confusion matrix: the weighted rows of each class (down) with each verdict (across)."""
        return rows.counts(self.verdicts(rows.scores, rows.segments))[0, :UNLABELLED]

    def _of_rows(self, by_cut: list[float], segments: Ints | None) -> Floats | float:
        if segments is None or not self.by_segment:
            return by_cut[-1]
        return np.array(by_cut)[segments]
