"""Stata, SPSS and SAS files, read whole, with their value labels, dates and declared missing values."""

import re
from collections.abc import Collection, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.memory import MemorySource, arrow_column, cell_text
from rocfront.tables.sources.source import Wanted

_CARD_BYTES = 80
_WAY_OUT = "Save the table as CSV or Parquet."
# SPSS's and SAS's formats for months, quarters and weeks, which the library would leave as numbers.
_PERIODS = re.compile(r"(MOYR|QYR|WKYR|MONYY|YYMON|YYQ|MMYY|YYMM)[\d.]*")
_STATA_DATE_FORMAT = re.compile(r"%-?(?:t(?P<unit>[cCdwmqh])|d)")
_MONTHS_IN = {"m": 1, "q": 3, "h": 6}
_WEEKS_IN_A_YEAR = 52


class LabelledSource(MemorySource):
    """A table with value labels. Its codes arrive as numbers where numbers are asked for, and as labels where text is.

    So a model reads a column as it did in training, whichever codes a later file happens to hold. A column is declared
    categorical if every value in it has a label. A scale that labels only some, such as its ends, is not.
    """

    def __init__(
        self,
        columns: Mapping[str, Any],
        labels: Mapping[str, Mapping[Any, str]],
        ordinal: Collection[str],
        name: str,
        options: ReadOptions,
    ) -> None:
        super().__init__(list(columns), list(columns.values()), name, options)
        self._labels = [_usable(labels.get(column, {}), cells) for column, cells in columns.items()]

        levels = [place for place, cells in enumerate(self.columns) if _all_labelled(cells, self._labels[place])]
        self.categorical = frozenset(self.names[place] for place in levels)

        stored_names = list(columns)
        self.ordered = {self.names[place]: self._rising(place) for place in levels if stored_names[place] in ordinal}

    def _rising(self, place: int) -> list[str]:
        labels = self._labels[place]
        return self._spelt(place, pa.array([labels[code] for code in sorted(labels)], pa.string()))

    def _cells(self, want: Wanted, start: int) -> Any:
        cells, labels = super()._cells(want, start), self._labels[want.place]
        is_text = want.as_text or want.verbatim or pa.types.is_string(cells.type)
        if not labels or not is_text:
            return cells

        coded = cells.dictionary_encode()
        texts = [labels.get(code, cell_text(code)) for code in coded.dictionary.to_pylist()]
        return pa.array(texts, pa.string()).take(coded.indices)


def _usable(labels: Mapping[Any, str], cells: Any) -> dict[Any, str]:
    """The labels of a column's values. There are none if two codes share one, which would merge them."""
    if pa.types.is_null(cells.type):
        return {}

    # Stata labels its missing values .a to .z by their letters.
    own = {code: label for code, label in labels.items() if isinstance(code, str) == pa.types.is_string(cells.type)}
    return own if len(set(own.values())) == len(own) else {}


def _all_labelled(cells: Any, labels: Mapping[Any, str]) -> bool:
    return bool(labels) and set(cells.drop_null().unique().to_pylist()) - {""} <= labels.keys()


def _read(package: str, function: str, path: Path, name: str, options: ReadOptions) -> MemorySource:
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
        columns = {column: _stata_dates(values, formats[column]) for column, values in columns.items()}

    labels = {
        column: _without_missing(declared, shape.missing_ranges.get(column, []))
        for column, declared in facts.variable_value_labels.items()
    }
    ordinal = [column for column, measure in facts.variable_measure.items() if measure == "ordinal"]
    source = LabelledSource(columns, labels, ordinal, name, options)
    source.path, source.details = path, [package]
    return source


def _without_missing(labels: dict[Any, str], ranges: list[dict[str, Any]]) -> dict[Any, str]:
    """Drop the labels of codes that are declared missing, such as 9 for "refused", which are not levels."""
    missing = {code for code in labels for bounds in ranges if bounds["lo"] <= code <= bounds["hi"]}
    return {code: label for code, label in labels.items() if code not in missing}


read_stata = partial(_read, "Stata", "read_dta")
read_spss = partial(_read, "SPSS", "read_sav")
read_sas = partial(_read, "SAS", "read_sas7bdat")


def read_sas_transport(path: Path, name: str, options: ReadOptions) -> MemorySource:
    """Read a SAS transport file. It does not state its number of rows, but an intact one has whole 80-byte records."""
    if path.stat().st_size % _CARD_BYTES:
        raise InputError(f"{name} is cut off or damaged: its last record is not whole.")
    return _read("SAS transport", "read_xport", path, name, options)


def _stata_dates(column: Any, display_format: str) -> Any:
    """Convert a column that Stata displays as dates from its counts since 1960. A period becomes its first day."""
    match = _STATA_DATE_FORMAT.match(display_format)
    if match is None or pa.types.is_string(column.type):
        return column

    values = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    missing = np.isnan(values)
    counts = np.floor(np.where(missing, 0, values)).astype(np.int64)

    unit = match["unit"] or "d"
    if unit in "cC":
        return pa.array(np.datetime64("1960", "ms") + counts.astype("timedelta64[ms]"), mask=missing)
    return pa.array(_days(counts, unit), mask=missing)


def _days(counts: Any, unit: str) -> Any:
    if unit == "d":
        return np.datetime64("1960", "D") + counts.astype("timedelta64[D]")
    if unit == "w":
        years, weeks = np.divmod(counts, _WEEKS_IN_A_YEAR)
        new_year = np.datetime64("1960", "Y") + years.astype("timedelta64[Y]")
        return new_year.astype("datetime64[D]") + (7 * weeks).astype("timedelta64[D]")

    months = (counts * _MONTHS_IN[unit]).astype("timedelta64[M]")
    return (np.datetime64("1960", "M") + months).astype("datetime64[D]")
