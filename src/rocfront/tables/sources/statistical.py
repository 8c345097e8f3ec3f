"""Stata, SPSS and SAS files, read whole, with their value labels and declared gaps."""

import re
from collections.abc import Collection
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.labelled import LabelledSource
from rocfront.tables.sources.memory import MemorySource, arrow_column
from rocfront.tables.sources.stata_dates import as_dates

_CARD_BYTES = 80
_WAY_OUT = "Save the table as CSV or Parquet."
# SPSS's and SAS's formats for months, quarters and weeks, which the library would leave as numbers.
_PERIODS = re.compile(r"(MOYR|QYR|WKYR|MONYY|YYMON|YYQ|MMYY|YYMM)[\d.]*")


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
        shape = read(metadataonly=True, **({"user_missing": True} if package == "SPSS" else {}))[1]
        limits.check(shape.number_columns, limits.MOST_COLUMNS, f"{name} has {{}} columns", "Leave some out.")
        what = f"{name} has {{}} cells or more"
        limits.check((shape.number_rows or 0) * shape.number_columns, limits.MOST_SHEET_CELLS, what, _WAY_OUT)
        formats = {column: written or "" for column, written in shape.original_variable_types.items()}
        most_rows = limits.MOST_SHEET_CELLS // max(shape.number_columns, 1)
        cells, facts = read(
            row_limit=most_rows + 1,  # Not every format states its length.
            disable_datetime_conversion=package == "Stata",
            extra_date_formats=list(filter(_PERIODS.fullmatch, formats.values())),
        )
        limits.check(sum(map(len, cells.values())), limits.MOST_SHEET_CELLS, what, _WAY_OUT)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise InputError(
            f"{name} is cut off or damaged ({error}). If its text is the trouble, pass --encoding."
        ) from None

    columns = {column: arrow_column(values) for column, values in cells.items()}
    if package == "Stata":
        columns = {column: as_dates(values, formats[column]) for column, values in columns.items()}

    labels = {
        column: _without_gaps(declared, shape.missing_ranges.get(column, []))
        for column, declared in facts.variable_value_labels.items()
    }
    ordinal = [column for column, measure in facts.variable_measure.items() if measure == "ordinal"]
    source = LabelledSource(columns, labels, ordinal, name, options)
    source.path, source.details = path, [package]
    return source


def _without_gaps(labels: dict[Any, str], ranges: list[dict[str, Any]]) -> dict[Any, str]:
    """The labels of real values. A code that is declared missing, such as 9 for "refused", is no level."""
    return {code: label for code, label in labels.items() if not any(gap["lo"] <= code <= gap["hi"] for gap in ranges)}


read_stata = partial(_read, "Stata", "read_dta")
read_spss = partial(_read, "SPSS", "read_sav")
read_sas = partial(_read, "SAS", "read_sas7bdat")


def read_sas_transport(path: Path, name: str, options: ReadOptions, expected: Collection[str]) -> MemorySource:
    """The format does not state its number of rows, but it is made of whole cards."""
    if path.stat().st_size % _CARD_BYTES:
        raise InputError(f"{name} is cut off or damaged: its last record is not whole.")
    return _read("SAS transport", "read_xport", path, name, options, expected)
