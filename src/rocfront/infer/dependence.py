"""Everything that makes rows worth less than their number, found in one call."""

from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.examples import Examples
from rocfront.infer.autocorrelation import with_order
from rocfront.infer.copies import with_copies_grouped


def with_dependence(
    examples: Examples, given: Scorer | None = None, *, copies: bool = True, neighbours: bool = True
) -> Examples:
    """The examples with their ``copies`` grouped, and in order if their ``neighbours`` are alike."""
    if copies:
        examples = with_copies_grouped(examples)
    return with_order(examples, given) if neighbours else examples
