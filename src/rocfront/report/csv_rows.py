"""Arrow columns as CSV lines that a spreadsheet will not take for formulas."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rocfront.tables.csv_cells import escaped


def csv_lines(columns: Sequence[Any]) -> bytes:
    """Arrow columns as UTF-8 CSV, with a line for each row."""
    lines = pc.binary_join_element_wise(*map(_cells, columns), ",", null_handling="replace")
    lines = pc.binary_join_element_wise(lines, "", "\n")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer().to_pybytes()


def csv_header(names: Sequence[str]) -> bytes:
    """The header line of a CSV file, escaped as its cells are."""
    return csv_lines([pa.array([name]) for name in names])


def _cells(column: Any) -> Any:
    if pa.types.is_dictionary(column.type):
        return _cells(column.dictionary).take(column.indices)
    if pa.types.is_floating(column.type):
        return column.cast(pa.string())  # The shortest digits that read back as the same float.
    return escaped(column)
