"""Whether the levels of a column will be met again in new rows."""

from collections.abc import Iterable

from rocfront.infer.names import names_things
from rocfront.options.request import Request


def not_known_to_recur(names: Iterable[str], request: Request) -> frozenset[str]:
    """Those of some columns whose levels may all be new in use, as patient numbers would be.

    Levels are known to recur if the user has said that the column is categorical, or if it is named for things such as
    merchants or products. Nothing in the cells can show it, so for any other column a limit must hold both ways.
    """
    return frozenset(name for name in names if name not in request.categorical and not names_things(name))
