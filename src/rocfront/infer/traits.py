"""Clusters that no identifier names, found from a fraction that is fixed for each, such as a household's income.

Two strangers seldom have the very same fraction. If the rows that share one also agree in another column, or in their
label, and the rows with the next fraction do not, then they are one person's. The column may be an identifier with a
decimal point, or a true measurement. So it stays a feature, which cross-validation by clusters judges fairly.
"""

from dataclasses import replace

import numpy as np

from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.keys import LAST_KEY
from rocfront.core.splitting.examples import Examples, InMemory
from rocfront.infer.identifiers import MANY_VALUES
from rocfront.infer.identities import SMALL_CLUSTER, Likeness, are_sizes_planned, rows_to_compare, typical_size

# These two bound the time on wide tables.
_MOST_COLUMNS, _MOST_CANDIDATES = 50, 3
# Smaller clusters than this cannot widen a bound by a quarter, and larger ones suggest places, unless planned.
_SMALLEST, _LARGEST = 1.5, 3 * SMALL_CLUSTER
_CLEAR_Z, _SETTLED = 5.0, 0.8


def with_traits_grouped(examples: Examples) -> Examples:
    """The examples in the clusters that a fixed trait shows; or just as they are, if they have groups or none does."""
    if examples.weights is not None and examples.groups is None:  # Counts say how often each row occurred.
        return examples
    if examples.sampling.is_clustered:
        return examples

    X = examples.source.raw(examples.places)
    values = _fixed_trait(X[:, :: X.shape[1] // _MOST_COLUMNS + 1].astype(float), examples.codes) if X.size else None
    if values is None:
        return examples

    lowest = np.full(values.max() + 1, LAST_KEY, np.uint64)
    np.minimum.at(lowest, values[values >= 0], examples.units[values >= 0])
    groups = np.where(values >= 0, lowest[values], examples.units)
    # The clusters are known only among these rows, so no others may be fitted.
    return replace(examples, groups=groups, source=InMemory(examples.source), share_traits=True)


def _fixed_trait(X: Floats, codes: Array) -> Ints | None:
    """Number the values of the finest column of fractions whose rows agree elsewhere, with -1 for a missing one."""
    numbered = {
        place: _numbered(column)
        for place, column in enumerate(X.T)
        if (column != np.floor(column))[np.isfinite(column)].any()
    }
    candidates = [place for place, values in numbered.items() if _repeats_like_people(values)]
    candidates.sort(key=lambda place: -numbered[place].max())
    for place in candidates[:_MOST_CANDIDATES]:
        rows = rows_to_compare(numbered[place])
        others = np.nan_to_num(np.delete(X[rows], place, axis=1), nan=np.finfo(float).max)
        likeness = Likeness.of(numbered[place][rows], np.column_stack([others, codes[rows]]))
        is_alike = likeness.z >= _CLEAR_Z
        is_settled = (is_alike & (likeness.correlation >= _SETTLED)).any()
        # A ratio fixes its two terms too, so it takes more than that.
        is_more = is_alike[-1] or np.count_nonzero(is_alike) > 2 or are_sizes_planned(_sizes(numbered[place]))
        if is_settled and is_more:
            return numbered[place]
    return None


def _numbered(column: Floats) -> Ints:
    return np.where(np.isnan(column), -1, np.unique(column, return_inverse=True)[1])


def _sizes(values: Ints) -> Ints:
    return np.bincount(values[values >= 0])


def _repeats_like_people(values: Ints) -> bool:
    sizes = _sizes(values)
    if np.count_nonzero(sizes > 1) < MANY_VALUES or typical_size(sizes) < _SMALLEST:
        return False
    return typical_size(sizes) <= _LARGEST or are_sizes_planned(sizes)
