"""Credit scoring's monitoring tables: the population stability index (PSI), and the gains table by decile."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec import Struct

from rocfront.core.deciding.decision import Decision
from rocfront.core.ground.arrays import Floats
from rocfront.core.measuring.cases import UNLABELLED
from rocfront.core.measuring.roc import Roc
from rocfront.dataset.observed import Observed
from rocfront.dataset.totals import Totals
from rocfront.model.drift_baseline import DriftBaseline
from rocfront.model.saved_model import SavedModel

# A bin that is empty on one side counts as holding this many rows there.
_IF_EMPTY = 0.5


class Stability(Struct, frozen=True):
    """Population stability indices. By custom (Siddiqi, 2006), under 0.1 is stable and over 0.25 is a large shift."""

    score: float | None
    """The PSI of the score, if the model stores its deciles."""
    columns: dict[str, float]


class Decile(Struct, frozen=True, kw_only=True):
    """About a tenth of the labelled rows. Tied scores stay together."""

    decile: int
    """Numbered from 1, which is the riskiest."""
    rows: int
    positives: int
    positive_rate: float
    lift: float
    """The positive rate divided by that of all the rows."""
    tpr: float
    fpr: float
    """The tpr and fpr of flagging this decile and every riskier one."""


def psi(counts: Floats, expected: Floats, trained: float) -> float:
    """The PSI, ``sum (a - e) ln(a / e)``, of ``counts`` against the ``expected`` shares of ``trained`` rows."""
    used = (counts > 0) | (expected > 0)
    actual = np.where(counts > 0, counts, _IF_EMPTY)[used] / counts.sum()
    expected = np.where(expected > 0, expected, _IF_EMPTY / trained)[used]
    return float((actual - expected) @ np.log(actual / expected))


def stability_of(model: SavedModel, reference: DriftBaseline, observed: Observed) -> Stability:
    """The PSI of the score and of each column. Numbers are binned by training decile, and the rest as for drift."""
    trained, columns = sum(reference.rows), {}
    for name, known, counts in zip(model.score_columns, reference.columns, observed.totals.histograms, strict=True):
        expected = known.shares_at(model.prevalence) if known.table_shares is None else known.table_shares
        if known.deciles is not None:
            counts, expected = observed.by_decile[name], known.deciles.shares
        columns[name] = psi(counts, expected, trained)

    return Stability(score_psi(model, observed.totals), columns)


def score_psi(model: SavedModel, totals: Totals) -> float | None:
    """The PSI of the scores of some rows, if they have any and the model stores its deciles."""
    reference, counts = model.reference, totals.score_deciles
    if reference is None or reference.score_deciles is None or not counts.any():
        return None
    return psi(counts, reference.score_deciles.shares, sum(reference.rows))


def ranking_of(observed: Observed, decision: Decision) -> dict[str, Any]:
    """How well the labelled rows are ranked: an evaluation's ``gini``, ``ks`` and ``deciles``."""
    rows = observed.as_the_table()
    roc = replace(rows, scores=decision.margins(rows.scores, rows.segments))[rows.codes != UNLABELLED].roc()
    return {"gini": 2 * roc.auc - 1, "ks": roc.ks, "deciles": _gains_table(roc)}


def _gains_table(roc: Roc) -> list[Decile]:
    flagged = roc.tp + roc.fp
    # Each decile ends at the cut that is nearest to its tenth.
    ends = np.abs(flagged - np.arange(11)[:, None] / 10 * flagged[-1]).argmin(axis=1)

    table = []
    for decile, (start, end) in enumerate(pairwise(ends), 1):
        count, positives = flagged[end] - flagged[start], roc.tp[end] - roc.tp[start]
        if count:
            table.append(
                Decile(
                    decile=decile,
                    rows=round(count),
                    positives=round(positives),
                    positive_rate=float(positives / count),
                    lift=float(positives / count / roc.prevalence),
                    tpr=float(roc.tpr[end]),
                    fpr=float(roc.fpr[end]),
                )
            )
    return table
