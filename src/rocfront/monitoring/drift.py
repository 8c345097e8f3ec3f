"""Data drift: whether each column of new rows is distributed as it was in training.

A change of prevalence (label shift) moves every useful column, and is no fault. So each column is compared with a
mixture of the two training classes, at the one prevalence that fits all the columns best.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from scipy import special

from rocfront.columns.column import MISSING_BIN, STRANGE, Column
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding
from rocfront.model.drift_baseline import ColumnBaseline, DriftBaseline
from rocfront.model.saved_model import SavedModel

# A change must be significant at this level, Bonferroni-corrected for all columns, and of this size (a heuristic).
_SIGNIFICANCE = 0.001
_LEAST_CHANGE = {"missing": 0.15, "strange": 0.1, "shift": 0.2}


class ColumnDrift(Struct, frozen=True, kw_only=True):
    """How one column of new rows differs from training. ``problem`` is None unless the change is large and clear."""

    name: str
    weight: float
    matters: bool
    missing: float
    expected_missing: float
    unseen: float
    """The share with a level never seen, or a number outside the training range."""
    shift: float
    """The Kolmogorov-Smirnov distance from training; for levels, the total variation distance."""
    has_moved: bool
    """Whether there is a problem, or a smaller shift that is still beyond chance. It may explain a broken rule."""
    problem: Finding | None


def apparent_prevalence(reference: DriftBaseline, histograms: Sequence[Floats]) -> float:
    """Estimate the prevalence without labels, as the mixture of the classes' histograms nearest in L1 distance."""
    grid, misfit = np.linspace(0, 1, 201), np.zeros(201)
    for known, counts in zip(reference.columns, histograms, strict=True):
        usual = counts[:STRANGE].sum()
        if usual:
            mixed = np.outer(1 - grid, known.shares[0, :STRANGE]) + np.outer(grid, known.shares[1, :STRANGE])
            mixed /= np.maximum(mixed.sum(axis=1, keepdims=True), 1e-12)
            misfit += np.abs(mixed - counts[:STRANGE] / usual).sum(axis=1)
    return float(grid[np.argmin(misfit)])


@dataclass(frozen=True)
class _Expectation:
    """What the tests of all the columns share."""

    prevalence: float
    least_prevalence: float
    """The lowest prevalence that may explain a fall in missing values."""
    trained: float
    """The effective number of training rows behind the expected shares."""
    significance: float


def drift_of(
    model: SavedModel,
    reference: DriftBaseline,
    histograms: Sequence[Floats],
    prevalence: float | None,
    effective_share: float,
) -> tuple[float, list[ColumnDrift]]:
    """Measure each column's drift. Also return the prevalence, which is estimated if it was not given."""
    least = prevalence
    if prevalence is None:
        prevalence = apparent_prevalence(reference, histograms)
        least = max(prevalence, model.prevalence / 2)
    trained = 1 / ((1 - prevalence) ** 2 / reference.rows[0] + prevalence**2 / reference.rows[1])
    expectation = _Expectation(prevalence, least or 0.0, trained, _SIGNIFICANCE / (3 * len(histograms)))

    least_weight = min(0.05, 0.25 / len(histograms))
    drift = []
    for column, known, counts in zip(model.encoding.columns, reference.columns, histograms, strict=True):
        matters = known.weight >= least_weight or column.is_strict
        drift.append(_drift(column, known, counts * effective_share, expectation, matters=matters))
    return prevalence, drift


def _drift(
    column: Column, known: ColumnBaseline, counts: Floats, expectation: _Expectation, *, matters: bool
) -> ColumnDrift:
    prevalence, trained, significance = expectation.prevalence, expectation.trained, expectation.significance
    rows = counts.sum()
    seen, expected = counts / rows, known.shares_at(prevalence)

    def grew(place: int, least: float) -> bool:
        """Whether a bin's share rose by over ``least``, and significantly beyond its training share's upper bound."""
        most = special.betaincinv(expected[place] * trained + 1, (1 - expected[place]) * trained + 1, 0.99)
        chance = special.betainc(max(counts[place], 1e-9), rows - counts[place] + 1, most)
        return bool(seen[place] - expected[place] > least and chance < significance)

    # A column that is mostly one value, such as 0, acts through its other rows. Changes are measured against those.
    commonest = int(np.argmax(expected[:STRANGE]))
    others = 1 - expected[commonest]

    shift, noise = 0.0, np.inf
    usual = counts[:STRANGE].sum()
    share = expected[:STRANGE].sum()
    if usual and share:
        shift, by_chance = column.distance(counts[:STRANGE] / usual, expected[:STRANGE] / share)
        spread = np.sqrt(1 / usual + 1 / (trained * share))
        noise = spread * (np.sqrt(np.log(2 / significance) / 2) + by_chance)  # Dvoretzky, Kiefer and Wolfowitz (1956).

    problem = None
    if grew(MISSING_BIN, min(_LEAST_CHANGE["missing"], (1 - expected[MISSING_BIN]) / 2)):
        problem = Finding("more-gaps", {"share": float(seen[MISSING_BIN]), "expected": float(expected[MISSING_BIN])})
    elif _missing_values_have_gone(known, counts, expectation):
        problem = Finding("gaps-gone", {"share": float(seen[MISSING_BIN])})
    elif grew(STRANGE, np.clip(others / 2, 0.01, _LEAST_CHANGE["strange"])):
        problem = Finding(column.strange_code, {"share": float(seen[STRANGE])})
    elif shift > max(noise, _LEAST_CHANGE["shift"]):
        problem = Finding("shifted", {"share": shift})
    elif others > 0.02 and grew(commonest, 0.9 * others):
        problem = Finding("stopped-varying", {"share": float(1 - seen[commonest]), "expected": float(others)})

    return ColumnDrift(
        name=column.name,
        weight=known.weight,
        matters=matters,
        missing=float(seen[MISSING_BIN]),
        expected_missing=float(expected[MISSING_BIN]),
        unseen=float(seen[STRANGE]),
        shift=shift,
        has_moved=bool(problem is not None or shift > max(noise, _LEAST_CHANGE["shift"] / 2)),
        problem=problem,
    )


def _missing_values_have_gone(known: ColumnBaseline, counts: Floats, expectation: _Expectation) -> bool:
    """Whether missing values that told the classes apart have fallen to under a third, beyond chance."""
    of_negatives, of_positives = known.shares[:, MISSING_BIN]
    prevalence = expectation.least_prevalence
    expected = (1 - prevalence) * of_negatives + prevalence * of_positives
    rows, missing = counts.sum(), counts[MISSING_BIN]
    if abs(of_positives - of_negatives) < _LEAST_CHANGE["strange"] or missing >= expected * rows / 3:
        return False
    trained = expectation.trained
    least = special.betaincinv(expected * trained + 1, (1 - expected) * trained + 1, 0.01)
    return bool(special.betainc(rows - missing, missing + 1, 1 - least) < expectation.significance)
