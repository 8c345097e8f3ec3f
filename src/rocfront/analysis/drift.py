"""Whether new rows look like the training rows, column by column.

More positives shift every useful column, and that is no fault. So each column is compared with a mixture of
the two training classes, at the one prevalence that fits all the columns best.
"""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from scipy import special

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.wording import rate
from rocfront.model.drift_baseline import MISSING, STRANGE, ColumnBaseline, DriftBaseline
from rocfront.model.schema import SavedModel
from rocfront.tables.encoding import CategoricalColumn, NumericColumn

# A change fails when chance would give it less often than this, for all columns together, and it is this large.
_RISK = 0.001
_LEAST_CHANGE = {"missing": 0.15, "strange": 0.1, "shift": 0.2}


class ColumnDrift(Struct, frozen=True, kw_only=True):
    name: str
    weight: float
    matters: bool
    missing: float
    expected_missing: float
    unseen: float
    """The share with a level never seen, or a number outside the training range."""
    shift: float
    """The widest gap between the two distribution functions; for levels, the total variation distance."""
    problem: str | None


def apparent_prevalence(reference: DriftBaseline, histograms: list[Floats]) -> float:
    """Least absolute differences, so that one broken column cannot steer it."""
    grid, misfit = np.linspace(0, 1, 201), np.zeros(201)
    for known, counts in zip(reference.columns, histograms, strict=True):
        usual = counts[:STRANGE].sum()
        if usual:
            mixed = np.outer(1 - grid, known.shares[0, :STRANGE]) + np.outer(grid, known.shares[1, :STRANGE])
            misfit += np.abs(
                mixed / np.maximum(mixed.sum(axis=1, keepdims=True), 1e-12) - counts[:STRANGE] / usual
            ).sum(axis=1)
    return float(grid[np.argmin(misfit)])


@dataclass(frozen=True)
class _Yardstick:
    """What the training rows lead one to expect of these."""

    prevalence: float
    least_prevalence: float
    """Below this, a fall in the share of positives is no excuse for gaps that have gone."""
    trained: float
    """How many rows the expected shares rest on."""
    risk: float


def drift_of(
    model: SavedModel, reference: DriftBaseline, histograms: list[Floats], prevalence: float | None, independence: float
) -> tuple[float, list[ColumnDrift]]:
    """The prevalence, estimated if it is not known, and each column's drift. A row is worth ``independence`` rows."""
    least = prevalence
    if prevalence is None:
        prevalence = apparent_prevalence(reference, histograms)
        least = max(prevalence, model.prevalence / 2)
    trained = 1 / ((1 - prevalence) ** 2 / reference.rows[0] + prevalence**2 / reference.rows[1])
    yardstick = _Yardstick(prevalence, least or 0.0, trained, _RISK / (3 * len(histograms)))

    least_weight = min(0.05, 0.25 / len(histograms))
    columns = zip(model.encoding.columns, reference.columns, histograms, strict=True)
    return prevalence, [
        _drift(column, known, counts * independence, yardstick, matters=known.weight >= least_weight)
        for column, known, counts in columns
    ]


def _drift(
    column: NumericColumn | CategoricalColumn,
    known: ColumnBaseline,
    counts: Floats,
    yardstick: _Yardstick,
    *,
    matters: bool,
) -> ColumnDrift:
    prevalence, trained, risk = yardstick.prevalence, yardstick.trained, yardstick.risk
    rows, levels = counts.sum(), isinstance(column, CategoricalColumn)
    seen, expected = counts / rows, np.array([1 - prevalence, prevalence]) @ known.shares

    def grew(place: int, least: float) -> bool:
        """The bin's count is beyond what its training share allows, even at the top of that share's interval."""
        most = special.betaincinv(expected[place] * trained + 1, (1 - expected[place]) * trained + 1, 0.99)
        chance = special.betainc(max(counts[place], 1e-9), rows - counts[place] + 1, most)
        return bool(seen[place] - expected[place] > least and chance < risk)

    # A column that is mostly one value, such as 0, acts through its other rows. Changes are measured against those.
    commonest = int(np.argmax(expected[:STRANGE]))
    others = 1 - expected[commonest]

    shift, noise = 0.0, np.inf
    usual = counts[:STRANGE].sum()
    share = expected[:STRANGE].sum()
    if usual and share:
        gaps = counts[:STRANGE] / usual - expected[:STRANGE] / share
        spread = np.sqrt(1 / usual + 1 / (trained * share))
        shift = float(np.abs(gaps).sum() / 2 if levels else np.abs(gaps.cumsum()).max())
        # Kolmogorov's bound; a total variation distance also has a mean that grows with the levels.
        noise = spread * np.sqrt(np.log(2 / risk) / 2)
        if levels:
            noise += spread * 0.4 * np.sqrt(expected[:STRANGE] / share).sum()

    problem = None
    if grew(MISSING, min(_LEAST_CHANGE["missing"], (1 - expected[MISSING]) / 2)):
        problem = f"missing in {seen[MISSING]:.0%} of rows, against {expected[MISSING]:.0%} in training"
    elif _gaps_have_gone(known, counts, yardstick):
        problem = f"missing in {rate(seen[MISSING])} of rows, far fewer than in training, as if filled upstream"
    elif grew(STRANGE, np.clip(others / 2, 0.01, _LEAST_CHANGE["strange"])):
        problem = f"{'a level never seen' if levels else 'outside the training range'} in {seen[STRANGE]:.0%} of rows"
    elif shift > max(noise, _LEAST_CHANGE["shift"]):
        problem = f"its values have shifted: {shift:.0%} of rows lie elsewhere than in training"
    elif others > 0.02 and grew(commonest, 0.9 * others):
        problem = f"it has stopped varying: {1 - seen[commonest]:.1%} of rows differ, against {others:.1%} in training"
    return ColumnDrift(
        name=column.name,
        weight=known.weight,
        matters=matters,
        missing=float(seen[MISSING]),
        expected_missing=float(expected[MISSING]),
        unseen=float(seen[STRANGE]),
        shift=shift,
        problem=problem,
    )


def _gaps_have_gone(known: ColumnBaseline, counts: Floats, yardstick: _Yardstick) -> bool:
    """Whether gaps that told the classes apart are now a fraction of what they were, beyond chance."""
    of_negatives, of_positives = known.shares[:, MISSING]
    prevalence = yardstick.least_prevalence
    expected = (1 - prevalence) * of_negatives + prevalence * of_positives
    rows, gaps = counts.sum(), counts[MISSING]
    if abs(of_positives - of_negatives) < _LEAST_CHANGE["strange"] or gaps >= expected * rows / 3:
        return False
    trained = yardstick.trained
    least = special.betaincinv(expected * trained + 1, (1 - expected) * trained + 1, 0.01)
    return bool(special.betainc(rows - gaps, gaps + 1, 1 - least) < yardstick.risk)
