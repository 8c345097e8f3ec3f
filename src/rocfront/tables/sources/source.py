"""What every source offers: column names, and chunks of rows that can be parsed side by side."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Bools
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.tables.digests import Digests
from rocfront.tables.lists import is_number_list
from rocfront.tables.names import distinct_names, name_key
from rocfront.tables.numbers import (
    CellError,
    NumberStyle,
    Readings,
    differ_in_last_zeros,
    flags,
    matches,
    missing_sentinels,
    missing_words,
    trimmed,
    typed,
    written_signs,
)
from rocfront.tables.options import ReadOptions, missing_spellings
from rocfront.tables.sparse_rows import is_sparse_rows

_LARGEST = 1e150
Span: TypeAlias = tuple[int, int] | None
"""A run of a source that a worker can read by itself; None for all of it."""


@dataclass(frozen=True)
class Wanted:
    """A column to read, by its index. With ``as_text`` its cells keep their spelling even if they are numbers."""

    place: int
    name: str
    as_text: bool = False
    verbatim: bool = False
    """Whether the text is passed through unchanged, so that no spelling in it is taken for a missing value."""
    keeps_na: bool = False
    """Whether the text NA is a level, as it may be for North America."""


@dataclass(eq=False)
class Chunk:
    """Columns of float64, text, lists of float64 or sparse rows, with null for missing."""

    columns: dict[str, Any]
    rows: int
    dressed: set[str] = field(default_factory=set)
    """The columns of numbers in which some are not written plainly, as 1,234 and 07 are not."""
    maybe_identifiers: set[str] = field(default_factory=set)
    """The columns that may be identifiers, as they have leading or trailing zeros: 0117, or 250.10 beside 250.1."""
    codes: set[str] = field(default_factory=set)
    """The columns that surely hold codes, as 0117 beside 117 is one, and 1,4 among ticked choices."""
    respelt: set[str] = field(default_factory=set)
    """Columns in which some text was read as a number, and lost its spelling."""
    signs: dict[str, set[str]] = field(default_factory=dict)
    """The currencies and percent signs that were taken off each of those, with "" for none."""
    blank_rows: int = 0
    encoding: str = "utf-8"
    findings: list[Finding] = field(default_factory=list)
    too_large: dict[str, str] = field(default_factory=dict)
    """The location of the first number in each column that is so large that its square could overflow."""


class Source:
    """The base class for one file or one table in memory: its column names, and its rows in chunks."""

    name: str
    names: list[str]
    headings: dict[str, str]
    """The names that lost stray spaces, as they were written."""
    details: list[str]
    """How it is read, in words: format, encoding, delimiter, header."""
    options: ReadOptions
    path: Path | None = None
    chosen: str | None = None
    """Which table was read, if the file holds several and the user named none."""
    categorical: frozenset[str] = frozenset()
    """Columns that the source itself declares to be categories."""
    unused: Mapping[str, str] = MappingProxyType({})
    """Columns that the source itself shows to be no features, and why."""
    partitions: Sequence[str] = ()
    """Columns that come from the names of its folders."""
    findings: Sequence[Finding] = ()
    """The findings from opening the source."""
    has_nulls: bool = False
    """Whether the format has nulls of its own, so that it need not write missing values as text."""
    styles: Sequence[NumberStyle] = ()
    types: Sequence[Any] = ()
    """The Arrow type of each column, if the source has types."""

    @cached_property
    def ordered(self) -> Mapping[str, Sequence[str]]:
        """The columns whose levels the source declares an order for, with the levels rising, spelt as they arrive."""
        return {}

    @cached_property
    def numbers_per_row(self) -> int:
        """About how many numbers a row holds: one for each column, but its mean length for a column of lists."""
        return len(self.names)

    @cached_property
    def missing_is_empty(self) -> bool:
        """Whether a format without nulls writes missing values as empty cells, so that its NA may be a level."""
        return False

    def keep_blank_rows(self) -> None:
        """Read later blank rows as rows of missing values. Only text files and sheets would otherwise skip them."""

    def name_columns(self, header: Sequence[str]) -> None:
        """Set ``names`` from a header, made distinct, and keep in ``headings`` any that lost stray spaces."""
        self.names = distinct_names(header)
        pairs = zip(self.names, header, strict=True)
        self.headings = {name: written for name, written in pairs if name == " ".join(written.split()) != written}

    def chunks(self, wanted: Sequence[Wanted], span: Span = None) -> Iterator[Callable[[], Chunk]]:
        """A function for each chunk, which parses it when called, on any thread. Iterating is cheap."""
        raise NotImplementedError

    def spans(self) -> list[Span]:
        """The runs of rows that workers can read independently. By default there is one, the whole source."""
        return [None]

    def portable(self, span: Span) -> tuple[Any, Span]:
        """What to send to a worker that is to read ``span``: a source, or a Dask recipe for one; and its span."""
        return self, span

    def expected_chunks(self) -> int | None:
        """About how many chunks there are, for a progress bar; None if that is unknown."""
        return None

    def digest(self, files: Digests) -> str | None:
        """A SHA-256 that identifies the source's rows; None if it has no file to hash."""
        return files.of(self.path) if self.path else None

    def learn_styles(self, columns: Sequence[Sequence[str]], delimiter: str | None = None) -> None:
        """Settle each column's decimal mark from its first cells, and the file's from all of them."""
        if self.options.decimal:
            self.styles = [NumberStyle(self.options.decimal)] * len(columns)
            return
        marks: list[str | None] = []
        readings = Readings.of(trimmed(pa.array([cell for cells in columns for cell in cells], pa.string())))
        rows = len(readings.bare) // len(columns)
        for place in range(len(columns)):
            part = readings[place * rows : (place + 1) * rows]
            is_numeric = 2 * part.numeric.sum() > rows - part.bare.null_count
            marks.append(part.mark() if is_numeric else None)
        found = set(marks) - {None}
        file_mark = next(iter(found)) if len(found) == 1 else None
        self.styles = [NumberStyle(mark, file_mark, delimiter, self.options.usual_decimal) for mark in marks]
        if "," in found:
            self.details.append("decimal commas")

    @property
    def decimal_mark(self) -> str:
        """The file's decimal mark: a comma if any column has one, and otherwise a point."""
        return "," if any(style.mark == "," for style in self.styles) else "."

    def _finish(
        self, wanted: Sequence[Wanted], columns: Sequence[Any], rows: int, locate: Callable[[int], str]
    ) -> Chunk:
        """Type raw columns of floats or text. ``locate`` says where a row is, for a message."""
        chunk = Chunk({}, rows)
        for want, column in zip(wanted, columns, strict=True):
            try:
                chunk.columns[want.name] = self._column(want, column, chunk, locate)
            except CellError as error:
                raise InputError(f"{self.name}, {locate(error.row)}, column {want.name!r}: {error}.") from None
        return chunk

    def _column(self, want: Wanted, column: Any, chunk: Chunk, locate: Callable[[int], str]) -> Any:
        if want.verbatim:
            return column.cast(pa.string())

        na = missing_spellings(want.name, self.options.na)
        if is_number_list(column.type):
            starts = column.offsets.to_numpy()
            values = self._checked(want.name, column.values, na, chunk, locate, starts)
            return pa.LargeListArray.from_arrays(column.offsets, values, mask=column.is_null())
        if is_sparse_rows(column.type):
            return column
        if want.as_text:
            coded = column.cast(pa.string()).dictionary_encode()  # Levels repeat, so each is trimmed once.
            levels = trimmed(coded.dictionary, na)
            return _with_na(want, coded.dictionary, levels, na).take(coded.indices)

        if not pa.types.is_floating(column.type):
            written = column
            declared = NumberStyle(self.options.decimal, usual=self.options.usual_decimal)
            style = self.styles[want.place] if self.styles else declared
            cells = trimmed(written, na)
            column, respelt = typed(cells, style)
            if not (respelt or pa.types.is_floating(column.type)):
                return _with_na(want, written, column, na)
            self._note_spellings(want.name, written, chunk)
            chunk.signs[want.name] = written_signs(cells)

        chunk.respelt.add(want.name)
        if not pa.types.is_floating(column.type):
            return column
        return self._checked(want.name, column, na, chunk, locate)

    def _checked(
        self, name: str, numbers: Any, na: Sequence[str], chunk: Chunk, locate: Callable[[int], str], starts: Any = None
    ) -> Any:
        """The numbers with null for NaN and for ``--na`` sentinels. Infinity is refused, and huge values are noted.

        If the numbers are the entries of lists, ``starts`` has the offset of each row's list.
        """
        infinities = [float(word) for word in ("inf", "-inf") if na and word in missing_words(na)]
        sentinels = missing_sentinels(na) + infinities
        sizes = np.abs(numbers.to_numpy(zero_copy_only=False))
        if not sentinels and np.count_nonzero(sizes < _LARGEST) + numbers.null_count == len(numbers):
            return numbers

        def first_row(mask: Bools) -> int:
            entry = int(mask.argmax())
            return entry if starts is None else int(np.searchsorted(starts, entry, side="right")) - 1

        is_missing = flags(pc.or_(pc.is_nan(numbers), pc.is_in(numbers, pa.array(sentinels, pa.float64()))))
        sizes[is_missing] = 0
        if np.isinf(sizes).any():
            problem = "the value is infinity. Correct it, or pass inf and -inf to --na, to read them as missing"
            raise CellError(first_row(np.isinf(sizes)), problem)
        if (sizes >= _LARGEST).any():
            chunk.too_large[name] = f"{self.name}, {locate(first_row(sizes >= _LARGEST))}"
        return pc.if_else(is_missing, None, numbers)

    def _note_spellings(self, name: str, written: Any, chunk: Chunk) -> None:
        """Record in ``chunk`` the signs that text read as numbers may be identifiers, such as leading zeros."""
        some = pc.unique(trimmed(written[:2000]).drop_null())
        if not matches(some, r"^-?(0|[1-9]\d*)(\.0*)?$").all():
            chunk.dressed.add(name)

        spellings = set(some.to_pylist())
        padded = some.filter(pc.match_substring_regex(some, r"^0\d+(\.\d+)?$")).to_pylist()
        bare = {_without_last_zeros(code) for code in spellings if not code.startswith("0")}
        twins = [code for code in padded if _without_last_zeros(code).lstrip("0") in bare]
        has_leading_zeros = bool(twins) or any(code.isdecimal() and len(code) > 3 for code in padded)
        if any(len(code.partition(".")[0]) > 2 for code in twins):
            chunk.codes.add(name)
        if has_leading_zeros:
            chunk.findings.append(Finding("leading-zeros", {"column": name}, "note"))
        if has_leading_zeros or differ_in_last_zeros(spellings):
            chunk.maybe_identifiers.add(name)

        if matches(some, r"^\d+:\d\d$").any() and matches(some, r"^\d+:\d\d:[\d.]+$").any():
            chunk.findings.append(Finding("two-clock-forms", {"column": name}))

        has_commas = matches(some, r"^\d{1,2},\d{1,2}$").any()
        if has_commas and not self.options.decimal and self._uses_points():
            if _are_ticked_choices(spellings):
                chunk.codes.add(name)
            else:
                chunk.findings.append(Finding("lone-decimal-comma", {"column": name}, "note"))

    def _uses_points(self) -> bool:
        return any(style.mark == "." for style in self.styles) or any(map(pa.types.is_floating, self.types))


def _without_last_zeros(number: str) -> str:
    return number.rstrip("0").removesuffix(".") if "." in number else number


def _are_ticked_choices(spellings: set[str]) -> bool:
    """Whether cells such as 1,4 list choices: the numbers rise, and most choices also come first in some cell."""
    if not all(re.fullmatch(r"[1-9]\d?(,[1-9]\d?)*", cell) for cell in spellings):
        return False
    lists = [list(map(int, cell.split(","))) for cell in spellings]
    firsts, others = {each[0] for each in lists}, {choice for each in lists for choice in each[1:]}
    are_halves = others == {5}
    return all(each == sorted(set(each)) for each in lists) and len(others - firsts) <= 1 and not are_halves


def _with_na(want: Wanted, written: Any, levels: Any, na: Sequence[str]) -> Any:
    """Put the text NA back as a level, where ``trimmed`` made it null, if the column is to keep it."""
    if not want.keeps_na or "na" in map(name_key, na) or not levels.null_count:
        return levels
    return pc.if_else(flags(pc.equal(pc.utf8_trim_whitespace(written), "NA")), "NA", levels)
