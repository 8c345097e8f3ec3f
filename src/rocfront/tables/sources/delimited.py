"""Delimited text. Arrow parses a piece when it is regular; anything else goes to a slower, forgiving parser."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, islice, pairwise
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import plural
from rocfront.tables import limits
from rocfront.tables.header import Row, commonest, find_start, padded_cells
from rocfront.tables.numbers import MISSING, differ_in_last_zeros, empty_cells, missing_values_are_empty
from rocfront.tables.options import ReadOptions
from rocfront.tables.sifting import ENDS_A_TABLE, FOOTER_LINES, LAST_ROWS, Sifted, ends_in_sums, sift, summed_places
from rocfront.tables.sources.dialect import (
    CLOSED,
    LongCellError,
    delimiter_name,
    find_delimiter,
    open_quote,
    split_rows,
    swallowing_quote,
    with_bare_strays,
)
from rocfront.tables.sources.source import Chunk, Source, Span, Wanted
from rocfront.tables.sources.text import BARE_QUOTE, TextFile, last_line_end, line_ends

_NULLS = sorted({spelling for word in MISSING for spelling in (word, word.upper(), word.title())} | {"NaN"})
_PIECES_PER_SPAN = 8
_PIECES_TO_FIND_NA = 16
_TAIL_BYTES = 2**18


class DelimitedSource(Source):
    """A CSV or similar file, whose delimiter, header and decimal mark are detected from its first lines."""

    def __init__(self, text: TextFile, options: ReadOptions) -> None:
        options.refuse(f"{text.name}, which is delimited text", "sheet")
        self.name, self.path, self.options, self._text = text.name, text.path, options, text
        self._delimiter = options.delimiter or find_delimiter(text.head, text.name, options.expected)
        self._tabs = max((line.count("\t") for line in re.split("[\r\n]+", text.head, maxsplit=100)[:100]), default=0)
        rows = self._first_rows()
        head = find_start(rows, self.name, options)
        self.name_columns([name.replace(BARE_QUOTE, '"') for name in head.names])
        self.findings = head.findings("line")
        self._length = commonest([len(row.cells) for row in head.body or rows[-1:]])
        self._start = text.offset_of(head.first_line)
        self._header = [] if head.header is None else head.header.filled
        self._header_line = text.head.encode().splitlines()[head.header.line - 1].rstrip() if head.header else b""

        # Some programs end only some rows in a delimiter. That is ambiguous if a last cell may be empty.
        longer = sum(len(row.cells) > self._length for row in head.body)
        self._longer_rows_are_usual = longer >= 3 and all(row.extent >= len(self.names) for row in head.body)

        separated = f"{delimiter_name(self._delimiter)} between cells"
        self.details = [*text.described_as("delimited text"), separated, *head.describe("line")]
        width = len(self.names)
        flat = padded_cells(head.body, width)
        columns = [flat[place::width] for place in range(width)]
        self.learn_styles(columns, self._delimiter)
        self._mark = self.decimal_mark  # Kept, since finding it visits every column.
        self._plain = [self._is_plain(place, cells) for place, cells in enumerate(columns)]
        self._first_missing_are_empty = missing_values_are_empty(
            pa.array(cells, pa.string()) for cells in columns if {"", "NA"} & set(map(str.strip, cells))
        )
        self._first_rows_have_na = any("NA" in cells for cells in columns)
        self._text = text.without_head()
        self._keeps_blank_rows = False
        self._end: int | None = None
        """Where the last span ends, once there are spans."""
        self._ends_in_sums: bool | None = None

    def keep_blank_rows(self) -> None:
        """Read a line of delimiters alone as a row; and, in a table of one column, an empty line."""
        self._keeps_blank_rows = True

    @cached_property
    def missing_is_empty(self) -> bool:
        """Whether the first missing values are empty cells. Later rows are searched only if the file has an NA."""
        if self._first_missing_are_empty is not None:
            return self._first_missing_are_empty
        if all(self._plain) and not self._first_rows_have_na:
            return False
        first_pieces = islice(self._text.pieces(self._start, last_line_end), _PIECES_TO_FIND_NA)
        if not any(b"NA" in data for _, data in first_pieces):
            return False

        wanted = [Wanted(place, name, verbatim=True) for place, name in enumerate(self.names)]
        styles = (missing_values_are_empty(chunk().columns.values()) for chunk in self.chunks(wanted))
        return next((style for style in styles if style is not None), False)

    def _first_rows(self) -> list[Row]:
        """Split the start of the file into enough rows to detect its header and the style of its numbers."""
        head = self._without_strays(self._text.head.encode(), final=self._text.whole).decode()
        rows = list[Row]()
        # A title may hold an odd quote, and must not swallow the table.
        while (place := open_quote(data := head.encode(), self._delimiter)) is not None:
            start = last_line_end(data, place)
            line = data[start:].splitlines()[0]
            if line_ends(data[:start]) > 10 or self._delimiter.encode() in line.rstrip(self._delimiter.encode()):
                self._refuse_broken_quote(data, 0, final=self._text.whole)
                head = data[:start].decode()
            else:
                head = (data[:start] + line.replace(b'"', b"'") + data[start + len(line) :]).decode()
        try:
            cells = 0
            for row in islice(split_rows(head, self._delimiter), 5000):
                rows.append(row)
                cells = cells + len(row.cells)
                if cells > 100_000 and len(rows) > 20:
                    break
        except LongCellError as error:
            self._refuse_long_cell(error.args[0])
        return [row for row in rows if not (row.line == 1 and row.cells and row.cells[0].startswith("sep="))]

    def _without_strays(self, data: bytes, *, final: bool) -> bytes:
        """Mask the stray quotes of a tab-separated file, so that they are read as ordinary characters."""
        if self._delimiter != "\t" or self.options.quotes is not None:
            return data
        return with_bare_strays(data, self._tabs, final=final)

    def _is_plain(self, place: int, cells: Sequence[str]) -> bool:
        """Whether Arrow's own number parser may be tried on a column."""
        style = self.styles[place]
        mark = style.mark or style.file_mark or (None if self._delimiter == ";" else ".")
        pattern = rf"(?! *0\d)[-+\deE {self._mark}]*" if mark == self._mark else r"(?! *0\d)[-+\d ]*"
        if (mark == "," and self._uses_points()) or differ_in_last_zeros(set(cells)):
            return False
        judged = set(cells[:50] if mark == self._mark else cells).difference(_NULLS)
        return all(map(re.compile(pattern).fullmatch, judged))

    def _cut(self, data: bytes) -> int:
        """The length of the whole rows at the start of ``data``. A line end within quotes does not end a row."""
        end = last_line_end(data)
        data = self._without_strays(data[:end], final=False)
        while end and (place := open_quote(data[:end], self._delimiter)) is not None:
            if CLOSED.match(data, place, end):  # It closes, in the wrong place. Parsing will say so.
                break
            end = last_line_end(data, place)
        return end

    def chunks(self, wanted: Sequence[Wanted], span: Span = None) -> Iterator[Callable[[], Chunk]]:
        """A chunk for each block of text, cut at a line end that is outside quotes."""
        reaches_the_end = span is None or span[1] == self._end
        pieces = self._text.pieces(self._start, self._cut, span)
        for piece, following in pairwise(chain(pieces, [None])):
            if piece is not None:
                yield partial(self._parse, wanted, *piece, is_last=reaches_the_end and following is None)

    def spans(self) -> list[Span]:
        """Byte ranges of a few blocks each; or one span for a file that must be read from its start."""
        if not self._text.seekable:
            return [None]
        pieces = [(offset, offset + len(data)) for offset, data in self._text.pieces(self._start, self._cut)]
        self._end = pieces[-1][1] if pieces else None
        groups = [pieces[i : i + _PIECES_PER_SPAN] for i in range(0, len(pieces), _PIECES_PER_SPAN)]
        return [(group[0][0], group[-1][1]) for group in groups]

    def expected_chunks(self) -> int | None:
        """An estimate from the file's size; None if the file is packed or must be decoded from its start."""
        return self._text.expected_pieces()

    def _parse(self, wanted: Sequence[Wanted], offset: int, data: bytes, *, is_last: bool = False) -> Chunk:
        data, encoding = self._text.as_text(data)
        data = self._without_strays(data, final=True)
        quoted = b'"' in data
        if quoted:
            self._refuse_broken_quote(data, offset, final=True)
        zero = data.find(b"\0")
        if zero >= 0:
            line = self._text.line_at(offset) + line_ends(data[:zero])
            raise InputError(f"{self.name}, line {line} holds a zero byte. The file is damaged, or partly binary.")

        may_be_text = quoted and self.options.quotes is None
        if may_be_text and self._delimiter == "\t":
            self._refuse_swallowed_rows(data, offset)

        def locate(row: int) -> str:
            return f"line {self._text.line_at(offset) - 1 + self._rows(data, offset).kept[row].line}"

        sifted = Sifted()
        has_sums = is_last and self._has_sums(data)
        is_irregular = has_sums or self._may_hold_other_lines(data, FOOTER_LINES if is_last else 1)
        columns = None if is_irregular else self._with_arrow(wanted, data, quoted=quoted)
        if columns is None:
            sifted = self._rows(data, offset, has_sums=has_sums)
            columns = [pa.array([row.cells[want.place] for row in sifted.kept], pa.string()) for want in wanted]
        if may_be_text and self._delimiter not in "\t " and _line_count(data) > len(columns[0]):
            self._refuse_swallowed_rows(data, offset)
        if self.options.quotes == "none" or (self._delimiter == "\t" and BARE_QUOTE.encode() in data):
            columns = [pc.replace_substring(c, BARE_QUOTE, '"') if pa.types.is_string(c.type) else c for c in columns]

        chunk = self._finish(wanted, columns, len(columns[0]), locate)
        chunk.blank_rows, chunk.encoding = len(sifted.blank), encoding
        chunk.findings += sifted.findings
        return chunk

    def _has_sums(self, last_piece: bytes) -> bool:
        """Whether the file ends in a row of its columns' sums that is not named as totals."""
        if self._ends_in_sums is None:
            lines = last_piece[-_TAIL_BYTES:].splitlines(keepends=True)
            whole_lines = lines[1:] if len(last_piece) > _TAIL_BYTES else lines
            tail = b"".join(whole_lines[-LAST_ROWS:]).decode()
            sifted = sift(split_rows(tail, self._delimiter), self._header, len(self.names))
            places = [] if sifted.had_totals else summed_places(sifted.kept, self._mark)

            wanted = [Wanted(place, self.names[place]) for place in places if place < len(self.names)]
            chunks = (self._parse(wanted, *piece).columns for piece in self._text.pieces(self._start, self._cut))
            self._ends_in_sums = bool(wanted) and ends_in_sums(chunks)
        return self._ends_in_sums

    def _may_hold_other_lines(self, data: bytes, footer_lines: int) -> bool:
        """Whether some line may be a header, a comment or a footer. Arrow would take it for a row."""
        last_lines = data[-(2**16) :].rstrip().splitlines()[-footer_lines:]
        if any(ENDS_A_TABLE.match(line.decode(errors="replace").lstrip('"')) for line in last_lines):
            return True
        if len(self.names) > 1 and self._header_line and self._header_line in data:
            return True

        padded_comment = rb"(?m)^#[^%s\n]*%s*\r?$" % ((re.escape(self._delimiter.encode()),) * 2)
        return b"#" in data and re.search(padded_comment, data) is not None

    def _with_arrow(self, wanted: Sequence[Wanted], data: bytes, *, quoted: bool) -> list[Any] | None:
        """Parse the wanted columns with Arrow; None if the piece is irregular and needs the slower parser."""
        if self._delimiter == " " or self._length < len(self.names) or (quoted and b' "' in data):
            return None
        extra = list(range(len(self.names), self._length))
        places = [*dict.fromkeys(want.place for want in wanted), *extra]
        plain = {w.place for w in wanted if self._plain[w.place]} - {w.place for w in wanted if w.as_text or w.verbatim}
        names = list(map(str, range(self._length)))
        blocks = csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names)
        dialect = csv.ParseOptions(
            delimiter=self._delimiter,
            quote_char='"' if quoted else False,
            newlines_in_values=quoted,
            ignore_empty_lines=self._length > 1,
        )
        for numbers in (plain, set()) if plain else (plain,):
            types = {str(place): pa.float64() if place in numbers else pa.string() for place in places}
            cells = csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=_NULLS,
                decimal_point=self._mark,
                check_utf8=False,
            )
            try:
                table = csv.read_csv(pa.BufferReader(data), blocks, dialect, cells)
            except pa.ArrowInvalid:
                continue
            columns = {place: _one_array(column) for place, column in zip(places, table.columns, strict=True)}
            regular = all(empty_cells(columns[place]).all() for place in extra) and _is_regular(list(columns.values()))
            return [columns[want.place] for want in wanted] if regular else None
        return None

    def _rows(self, data: bytes, offset: int, *, has_sums: bool = False) -> Sifted:
        """Parse a piece with the slower parser, skip the lines that are not data, and refuse ragged rows."""
        width = len(self.names)
        try:
            sifted = sift(split_rows(data.decode(), self._delimiter), self._header, width)
        except LongCellError as error:
            self._refuse_long_cell(self._text.line_at(offset) - 1 + error.args[0])
        if has_sums:
            sifted.drop_totals()
        if self._keeps_blank_rows:
            sifted.keep_blank(width)

        for row in sifted.kept:
            is_longer = len(row.cells) > max(self._length, width) and not self._longer_rows_are_usual
            if len(row.cells) < width or row.extent > width or is_longer:
                self._refuse_ragged(row, self._text.line_at(offset) - 1 + row.line)
        return sifted

    def _refuse_ragged(self, row: Row, line: int) -> NoReturn:
        found, width = len(row.cells), len(self.names)
        if found < width:
            where = f"column {self.names[found]!r} is the first without one"
        else:
            where = f"column {width + 1} has no name"
        raise InputError(
            f"{self.name}, line {line} has {plural(found, 'cell')} where the table has {width}: {where}. "
            "Correct the row, or pass --delimiter or --header."
        )

    def _refuse_broken_quote(self, data: bytes, offset: int, *, final: bool) -> None:
        place = open_quote(data, self._delimiter)
        if place is not None and (final or CLOSED.match(data, place)):
            before = list(split_rows(data[last_line_end(data, place) : place].decode() + "x", self._delimiter))
            line = self._text.line_at(offset) + line_ends(data[:place])
            raise InputError(
                f"{self.name}, line {line}, column {len(before[-1].cells)}: "
                'a quote opens and is not closed at the end of the cell. Close it, and double any "" within it; '
                "or pass --quotes backslash, or --quotes none."
            )

    def _refuse_swallowed_rows(self, data: bytes, offset: int) -> None:
        place = swallowing_quote(data, self._delimiter, self._length)
        if place is not None:
            line = self._text.line_at(offset) + line_ends(data[:place])
            raise InputError(
                f"{self.name}, line {line}: a quoted cell runs over delimiters and lines, and may have swallowed rows. "
                "If quotes are just text, pass --quotes none; if not, --quotes double."
            )

    def _refuse_long_cell(self, line: int) -> NoReturn:
        raise InputError(
            f"{self.name}, line {line} has a cell beyond the limit of {limits.MOST_CELL_CHARACTERS:,} characters."
        )


def _line_count(data: bytes) -> int:
    ends = data.count(b"\n") or data.count(b"\r")
    return ends if data.endswith((b"\n", b"\r")) else ends + 1


def _one_array(column: Any) -> Any:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _is_regular(columns: list[Any]) -> bool:
    """Whether no row may be blank, and no cell too long. Arrow cannot tell either."""
    for column in columns:
        longest = pc.max(pc.binary_length(column)).as_py() if pa.types.is_string(column.type) else 0
        if (longest or 0) > limits.MOST_CELL_CHARACTERS:
            return False
    candidates = np.flatnonzero(empty_cells(columns[0]))
    for column in columns[1:]:
        candidates = candidates[empty_cells(column.take(candidates))] if candidates.size else candidates
    return not candidates.size
