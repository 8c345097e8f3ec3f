"""Everything that makes rows worth less than their number, found in one call."""

from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.examples import Examples
from rocfront.infer.autocorrelation import with_order
from rocfront.infer.copies import with_copies_grouped
from rocfront.infer.traits import with_traits_grouped


def with_unnamed_clusters(examples: Examples) -> Examples:
    """The examples in the clusters that no column names: copies of a row, or else rows that share a fixed trait."""
    return with_traits_grouped(with_copies_grouped(examples))


def with_dependence(
    examples: Examples, given: Scorer | None = None, *, copies: bool = True, neighbours: bool = True
) -> Examples:
    """The examples with ``copies`` and other unnamed clusters grouped, and in order if ``neighbours`` are alike."""
    if copies:
        examples = with_unnamed_clusters(examples)
    return with_order(examples, given) if neighbours else examples
