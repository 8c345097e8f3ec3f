"""Stata, SPSS and SAS files, read whole, with their value labels and declared gaps."""

from collections.abc import Collection
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.memory import MemorySource, arrow_column

_CARD_BYTES = 80
_WAY_OUT = "Save the table as CSV or Parquet."


def _read(
    package: str, function: str, path: Path, name: str, options: ReadOptions, expected: Collection[str]
) -> MemorySource:
    options.refuse(f"{name}, which is a {package} file", "delimiter", "header", "sheet", "quotes")
    try:
        pyreadstat = import_module("pyreadstat")
    except ImportError:
        raise InputError(
            f"{name} is a {package} file, which takes rocfront's extra `stats`. Run: pip install pyreadstat"
        ) from None

    read = partial(getattr(pyreadstat, function), str(path), output_format="dict", encoding=options.encoding)
    try:
        shape = read(metadataonly=True)[1]
        limits.check(shape.number_columns, limits.MOST_COLUMNS, f"{name} has {{}} columns", "Leave some out.")
        what = f"{name} has {{}} cells or more"
        limits.check((shape.number_rows or 0) * shape.number_columns, limits.MOST_SHEET_CELLS, what, _WAY_OUT)
        # Not every format states its length.
        cells, facts = read(row_limit=limits.MOST_SHEET_CELLS // max(shape.number_columns, 1) + 1)
        limits.check(sum(map(len, cells.values())), limits.MOST_SHEET_CELLS, what, _WAY_OUT)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise InputError(
            f"{name} is cut off or damaged ({error}). If its text is the trouble, pass --encoding."
        ) from None

    labels = facts.variable_value_labels
    columns = [_labelled(arrow_column(values), labels.get(column, {})) for column, values in cells.items()]
    source = MemorySource(list(cells), columns, name, options)
    source.path, source.details = path, [package]
    return source


def _labelled(column: Any, labels: dict[Any, str]) -> Any:
    """Levels if every value has a label of its own. A scale that labels only some, such as its ends, stays numbers."""
    if not labels or pa.types.is_null(column.type):
        return column
    coded = column.dictionary_encode()
    names = [labels.get(value) for value in coded.dictionary.to_pylist()]
    if None in names or len(set(names)) < len(names):
        return column
    return pa.DictionaryArray.from_arrays(coded.indices, pa.array(names, pa.string()))


read_stata = partial(_read, "Stata", "read_dta")
read_spss = partial(_read, "SPSS", "read_sav")
read_sas = partial(_read, "SAS", "read_sas7bdat")


def read_sas_transport(path: Path, name: str, options: ReadOptions, expected: Collection[str]) -> MemorySource:
    """The format does not state its number of rows, but it is made of whole cards."""
    if path.stat().st_size % _CARD_BYTES:
        raise InputError(f"{name} is cut off or damaged: its last record is not whole.")
    return _read("SAS transport", "read_xport", path, name, options, expected)
