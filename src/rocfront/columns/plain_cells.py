"""One cell at a time, with only the standard library. A Python export carries copies of these functions."""

from typing import Any

from rocfront.tables.names import level_key, name_key
from rocfront.tables.numbers import MISSING


def cell_key(cell: Any) -> str:
    """A cell's normalised text, by which it is matched to a level or to a spelling of a missing value."""
    text = name_key("" if cell is None else str(cell))
    return text if text in MISSING else level_key(text)


def is_missing(cell: Any, na: list[Any]) -> bool:
    """Whether a cell is one of the usual spellings of a missing value, or one of the user's own."""
    return cell_key(cell) in MISSING or cell_key(cell) in na


def cell_of(row: dict[str, Any], name: str) -> Any:
    """A row's cell. Its column is found by its exact name, or else without regard to case and spacing."""
    if name not in row:
        name = next((given for given in row if cell_key(given) == cell_key(name)), name)
    return row[name]


def as_written(cell: Any) -> str | None:
    """A cell as a table's reader would spell it, or None for a missing value."""
    if cell is None or cell != cell:
        return None
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def cell_words(cell: Any, na: list[Any], has_na_level: bool) -> str | None:
    """A cell as it was written, for a reason; or None for a missing value."""
    if is_missing(cell, na) and not (cell == "NA" and has_na_level):
        return None
    return (as_written(cell) or "").strip()


def level_slot(cell: Any, slots: dict[str, int], other: Any, missing: Any, cased: bool, na: list[Any]) -> Any:
    """The slot of a cell's level; or ``other`` for a level that has none, and ``missing`` for a missing value."""
    level = str(cell).strip() if cased else cell_key(cell)
    if is_missing(cell, na) and not (cell == "NA" and level in slots):
        return missing
    return slots.get(level, other)
