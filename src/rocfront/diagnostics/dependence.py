"""Signs that rows are not independent, as a guarantee assumes: copies, and neighbours that are alike."""

import math

import numpy as np

from rocfront.core.ground.arrays import Array, Ints, midranks
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.keys import content_keys
from rocfront.core.learning.fit_rule import FittedRule
from rocfront.core.learning.sampling import LEADING_ROWS

_LEAST_COPIED_SHARE = 0.15


def check_copies(rule: FittedRule) -> list[Finding]:
    """Whether rows recur, in different groups, as only copying would make them.

    Tables of a few discrete answers repeat their rows by nature, so it is the pattern of repeats that tells.
    """
    examples = rule.scores.examples
    if examples.weights is not None:
        return []

    raw = examples.source.raw(examples.places)
    X = np.asarray(raw) if hasattr(raw, "__array__") else np.empty(0)
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        return []

    hashes = content_keys(X) + examples.codes.astype(np.uint64)
    _, distinct = np.unique(hashes ^ examples.units, return_index=True)
    _, first, counts = np.unique(hashes[distinct], return_index=True, return_counts=True)

    # One common row, such as all zeros, is nature's.
    few = counts <= max(len(distinct) // 100, 10)
    copied = float((counts[few] - 1).sum() / len(distinct))
    if copied < _LEAST_COPIED_SHARE or np.count_nonzero(few) < 20:
        return []
    if not (_has_a_peak(counts) or _has_a_fine_column(X[distinct[first[few]]])):
        return []
    return [Finding("copies", {"share": copied}, "caveat")]


def _has_a_peak(counts: Ints) -> bool:
    """With ``f[k]`` rows seen ``k`` times, independent draws have ``k f[k]² <= (k + 1) f[k - 1] f[k + 1]``."""
    f = np.bincount(counts, minlength=counts.max() + 2).astype(float)
    least = np.maximum(f - 3 * np.sqrt(f), 0)
    most = f + 3 * np.sqrt(f) + 5
    k = np.arange(2, len(f) - 1)
    return bool((k * least[k] ** 2 > (k + 1) * most[k - 1] * most[k + 1]).any())


def _has_a_fine_column(distinct_rows: Array) -> bool:
    """Whether some column all but tells these rows apart by itself, so that no two would agree by chance."""
    some = np.sort(distinct_rows[:: len(distinct_rows) // 1000 + 1], axis=0)
    varying = np.count_nonzero(some[0] != some[-1])
    finest = (some[1:] != some[:-1]).mean(axis=0).max()
    return bool(varying > 2 and finest > 0.9)


def check_neighbours(rule: FittedRule) -> list[Finding]:
    """Warn if a class's scores, in the order of their rows, are more autocorrelated than chance allows."""
    examples = rule.scores.examples
    if rule.certificate is None or examples.times is not None:
        return []

    independent = examples[examples.independent(rule.objective.only_class)]
    for code in np.unique(independent.codes):
        leading = independent[np.flatnonzero(independent.codes == code)[:LEADING_ROWS]]
        ranks = midranks(rule.score.scorer(leading.encoded(rule.task.fitting))) - len(leading) / 2
        if not ranks.any():
            continue

        correlation = float(ranks[1:] @ ranks[:-1] / (ranks @ ranks))
        if correlation >= max(0.2, 4 / math.sqrt(len(leading))):
            return [Finding("neighbours-alike", {"correlation": correlation}, "caveat")]
    return []
