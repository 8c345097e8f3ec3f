"""How a file of text writes its gaps, which tells whether its NA is a gap or a level such as North America."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rocfront.tables.numbers import Readings, flags, trimmed

_CELLS_TO_KNOW_NUMBERS = 300


def gaps_are_empty(columns: Iterable[Any]) -> bool | None:
    """Whether some rows, as they are written, leave their gaps empty. None if they have no gap that tells.

    NA among numbers can only be a gap, so it settles the matter. A column with nothing in it tells nothing.
    """
    has_empty_cells = False
    for column in columns:
        if pa.types.is_floating(column.type):
            empty = flags(column.is_null())
        else:
            cells = pc.utf8_trim_whitespace(column)
            if flags(pc.equal(cells, "NA")).any() and _holds_numbers(cells):
                return False
            empty = flags(pc.equal(cells, ""))
        has_empty_cells |= bool(empty.any() and not empty.all())
    return True if has_empty_cells else None


def _holds_numbers(cells: Any) -> bool:
    filled = trimmed(cells).drop_null()[:_CELLS_TO_KNOW_NUMBERS]
    return bool(2 * Readings.of(filled).numeric.sum() > len(filled))
