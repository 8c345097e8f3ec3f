"""What is counted of every new row: in a whole table, or in each level of a column."""

import operator
from dataclasses import dataclass, field, replace

import numpy as np

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.measuring.cases import Cases
from rocfront.dataset.scoring import Scored
from rocfront.model.saved_model import SavedModel


@dataclass(frozen=True, eq=False)
class Totals:
    """The weighted counts of some scored rows. They add up from batch to batch."""

    counts: Floats
    """The rows by ``[segment, label, verdict]``. One that lacks its marker is in no rate, as in training."""
    money: Floats
    """The same table, whose line of positives has their amounts, if rows have any."""
    unscored: Floats = field(default_factory=lambda: np.zeros(3))
    """The rows that lack their marker, by label."""
    score_deciles: Floats = field(default_factory=lambda: np.zeros(0))
    """The rows that have a score, by the training deciles of the score, if the model has those."""
    histograms: tuple[Floats, ...] = ()
    """For each column, the rows in each bin of the model's drift baseline."""

    @classmethod
    def by_level(
        cls, model: SavedModel, scored: Scored, cases: Cases, level: Ints, levels: int, *, of_columns: bool
    ) -> list["Totals"]:
        """Count one batch in each of some ``levels``, with the histograms ``of_columns`` if they are wanted."""

        def counted(bins: Ints, size: int, weights: Floats) -> Floats:
            return np.bincount(level * size + bins, weights, levels * size).astype(float).reshape(levels, size)

        tables = len(model.per.levels) + 1 if model.per else 1
        table = tables - 1 if cases.segments is None else cases.segments % tables
        cells = 9 * table + 3 * cases.codes.astype(np.intp) + scored.verdicts
        weights = np.where(scored.is_counted, cases.frequencies, 0.0)
        amounts = np.zeros(len(cases)) if cases.amounts is None else np.nan_to_num(cases.amounts)
        counts, money = (
            counted(cells, 9 * tables, each).reshape(-1, tables, 3, 3) for each in (weights, weights * amounts)
        )
        unscored = counted(cases.codes.astype(np.intp), 3, cases.frequencies - weights)

        reference, by_decile, histograms = model.reference, np.zeros((levels, 0)), []
        if reference is not None and reference.score_deciles is not None and not model.edited:
            deciles, has_score = reference.score_deciles, ~np.isnan(scored.scores)
            by_decile = counted(deciles.bins(scored.scores), len(deciles.shares), has_score * weights)
        for column, known in zip(
            model.encoding.columns, reference.columns if reference and of_columns else (), strict=False
        ):
            bins = column.bins(scored.frame[column.name], known.edges, discrete=known.discrete)
            histograms.append(counted(bins, column.bin_count(known.edges), cases.frequencies))

        return [
            cls(
                counts[each],
                money[each],
                unscored[each],
                by_decile[each],
                tuple(histogram[each] for histogram in histograms),
            )
            for each in range(levels)
        ]

    @classmethod
    def of_verdicts(cls, cases: Cases, verdicts: Ints) -> "Totals":
        """The counts alone, of rows that are all in memory."""
        counts = cases.counts(verdicts)
        return cls(counts, np.zeros_like(counts))

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.counts + other.counts,
            self.money + other.money,
            self.unscored + other.unscored,
            self.score_deciles + other.score_deciles,
            tuple(map(operator.add, self.histograms, other.histograms)),
        )

    def per_row(self, mean_weight: float) -> "Totals":
        """The totals for sampling weights that are scaled to a mean of 1."""
        return replace(
            self,
            counts=self.counts / mean_weight,
            unscored=self.unscored / mean_weight,
            score_deciles=self.score_deciles / mean_weight,
            histograms=tuple(histogram / mean_weight for histogram in self.histograms),
        )

    def of_segment(self, segment: int) -> "Totals":
        """The counts and the money of one of the model's segments."""
        is_own = (np.arange(len(self.counts)) == segment)[:, None, None]
        return Totals(self.counts * is_own, self.money * is_own)

    @property
    def rows(self) -> float:
        """All the rows, with a score or without."""
        return float(self.counts.sum() + self.unscored.sum())
