"""The ways to place a fitted score's threshold: on held-out rows, on out-of-fold scores, or with no promise."""

import math
import numbers
from dataclasses import dataclass
from typing import Literal, TypeAlias

import msgspec
import numpy as np

from rocfront.core.arrays import Bools, Floats, Ints
from rocfront.core.certificate import Certificate, allowed_errors, certify_scores, lacking, rows_needed
from rocfront.core.errors import InputError, proportion, whole
from rocfront.core.intervals import Estimate, share_of
from rocfront.core.objectives import Cap
from rocfront.core.splits import Keys, lowest, scramble
from rocfront.core.validation import Scale, Validation

Guarantee: TypeAlias = Literal["exact", "cross-validated", "none"]
GUARANTEES: tuple[Guarantee, ...] = ("exact", "cross-validated", "none")

LEAST_TO_FIT = 2
# With this many errors allowed, the expected rate is within a tenth of the cap: more rows buy nothing.
_ENOUGH_ERRORS = 270


def holdout_size(rows: int, objective: Cap, confidence: float, asked: float | None = None, unit: str = "") -> int:
    """How many of the capped class's ``rows`` to hold out.

    Only sizes at which one more error becomes allowed are worth their rows. The default is the one nearest
    to half the class; ``asked`` is a number of rows or a share, and is taken as it is.
    """
    cap = objective.cap
    if rows < rows_needed(0, cap, confidence) + LEAST_TO_FIT:
        raise lacking(objective, confidence, rows, ", and more to fit", unit)
    if asked is None:
        errors = min(allowed_errors(rows // 2, cap, confidence), _ENOUGH_ERRORS - 1)
        sizes = [rows_needed(j, cap, confidence) for j in (max(errors, 0), errors + 1)]
        return min((n for n in sizes if n <= rows - LEAST_TO_FIT), default=sizes[0], key=lambda n: abs(n - rows / 2))
    size = (
        whole("holdout", asked) if isinstance(asked, numbers.Integral) else round(proportion("holdout", asked) * rows)
    )
    if size < rows_needed(0, cap, confidence):
        raise lacking(objective, confidence, size, f", more than holdout={asked} gives", unit)
    if size > rows - LEAST_TO_FIT:
        raise InputError(f"holdout={asked} leaves {rows - size} of {rows} rows to fit; {LEAST_TO_FIT} are needed.")
    return size


def representatives(members: Bools, keys: Keys) -> Ints:
    """One of the ``members`` for each key, chosen at random, in the order of the rows."""
    rows = np.flatnonzero(members)
    rows = rows[np.argsort(scramble(keys[rows] + rows.astype(np.uint64), 0), kind="stable")]
    return np.sort(rows[np.unique(keys[rows], return_index=True)[1]])


@dataclass(frozen=True, eq=False)
class Holdout:
    """The rows that certify, and the rows left to fit: those that share no key with them."""

    certifying: Ints
    fitting: Ints

    @classmethod
    def of(cls, candidates: Ints, keys: Keys, size: int) -> "Holdout":
        certifying = candidates[lowest(keys[candidates], size)]
        return cls(certifying, np.flatnonzero(~np.isin(keys, keys[certifying])))


def exact(
    scores: Floats, objective: Cap, confidence: float, validation: Validation | None, scale: Scale
) -> Certificate:
    """Certify on held-out ``scores``, and estimate the other rate from the fitting rows' out-of-fold scores."""
    certificate = certify_scores(scores, objective, confidence)
    return _with_other_rate(certificate, objective, validation, scale) if validation else certificate


def cross_validated(validation: Validation, objective: Cap, confidence: float, scale: Scale) -> Certificate:
    """The same order statistic on the out-of-fold scores, carried over to the final fit."""
    rows = representatives(validation.codes == objective.capped_class, validation.keys)
    certificate = certify_scores(validation.scores[rows], objective, confidence)
    certificate = msgspec.structs.replace(
        certificate,
        guarantee="cross-validated",
        threshold=scale.original(certificate.threshold),
        assumption=f"{certificate.assumption[:-1]}; and the final fit behaves as the folds' fits did.",
    )
    return _with_other_rate(certificate, objective, validation, scale)


def _with_other_rate(certificate: Certificate, objective: Cap, validation: Validation, scale: Scale) -> Certificate:
    """Count the other class's out-of-fold scores above the threshold.

    The folds' fits are not the final one, and where the curve is steep that matters more than the count's own
    error. So the interval also allows for the threshold being off by a standard error of the capped rate.
    """
    capped = validation.codes == objective.capped_class
    own, others = validation.scores[capped], validation.scores[~capped]
    threshold = scale.standard(certificate.threshold)
    counted, below = share_of(others > threshold), float(np.mean(own <= threshold))
    slip = math.sqrt(objective.cap * (1 - objective.cap) / len(own))
    looser, stricter = np.quantile(own, np.clip([below - slip, below + slip], 0, 1))
    gained, lost = (np.mean(others > cut) - counted.value for cut in (min(looser, threshold), max(stricter, threshold)))
    low, high = (
        counted.value - math.hypot(counted.value - counted.low, lost),
        counted.value + math.hypot(counted.high - counted.value, gained),
    )
    other = Estimate(counted.value, max(low, 0.0), min(high, 1.0))
    return msgspec.structs.replace(certificate, other=other, other_source="cross-validated")
