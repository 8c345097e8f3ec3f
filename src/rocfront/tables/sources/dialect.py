"""Splitting delimited text into cells, slowly and exactly; and finding its delimiter."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.header import Row
from rocfront.tables.names import name_key
from rocfront.tables.numbers import Readings, matches
from rocfront.tables.options import DELIMITERS
from rocfront.tables.sources.text import BARE_QUOTE, last_line_end

_WORDS = {character: word for word, character in DELIMITERS.items()}
_LINE_END = re.compile(rb"[\r\n]")
_TWO_LINES = re.compile(rb"([^\r\n]*)[\r\n]*([^\r\n]*)")
# Possessive quantifiers match wrongly on Python 3.11.2. Each of these can match in only one way, so takes linear time.
_QUOTED = rb'"[^"]*"(?:"[^"]*")*(?!")'
CLOSED = re.compile(_QUOTED)
_UNCLOSED_IN_ITS_LINE = re.compile(rb'"(?<![^\t\r\n]")(?![^"\r\n]*"(?:"[^"\r\n]*")* *(?:[\t\r\n]|\Z))')
_QUOTES_WITHIN_LINES = re.compile(rb'[^"]*(?:"[^"\r\n]*"[^"]*){0,256}')


def delimiter_name(delimiter: str) -> str:
    """A delimiter's name, such as "comma", or else the character in quotes."""
    return _WORDS.get(delimiter, repr(delimiter))


class LongCellError(Exception):
    """A cell is longer than the limit. The argument is its line number."""


def split_rows(text: str, delimiter: str) -> Iterator[Row]:
    """Each row with the line on which it begins. Spaces as the delimiter means any run of spaces and tabs."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MOST_CELL_CHARACTERS))
    lines: Iterator[str] = io.StringIO(text, newline="")
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise LongCellError(line) from None


def _end_of_matches(pattern: re.Pattern[bytes], data: bytes) -> int:
    """The offset that consecutive matches reach. Each is kept short, because ``re`` holds memory for every repeat."""
    end = 0
    while (match := pattern.match(data, end)) and match.end() > end:
        end = match.end()
    return end


@cache
def _well_quoted(delimiter: str) -> re.Pattern[bytes]:
    """A pattern for a run of text that stops at a quote which opens a cell and is not closed at that cell's end."""
    edge = re.escape(delimiter.encode()) + (rb"\t" if delimiter == " " else b"") + rb"\r\n"
    # A quote inside an unquoted cell, as in 5" disk, is just a character.
    literal = rb'(?:(?<=[^%s ]")|(?<=[^%s ] "))[^%s]*' % (edge, edge, edge)
    quoted = rb'[^"]*"(?:"[^"]*")* *(?![^%s])' % edge
    return re.compile(rb'[^"]*(?:"(?:%s|%s)[^"]*){0,256}' % (literal, quoted))


def open_quote(data: bytes, delimiter: str) -> int | None:
    """The offset of the first quote that is not properly closed within ``data``; None if they all are."""
    if b'"' not in data:
        return None
    end = _end_of_matches(_well_quoted(delimiter), data)
    return end if end < len(data) else None


def with_bare_strays(data: bytes, tabs: int, *, final: bool) -> bytes:
    """Replace each stray quote at the start of a tab-separated cell by ``BARE_QUOTE``.

    Many programs write such text with no quoting. A quote is a stray if it does not close within its line, while that
    line and the next each have a row's ``tabs``. The last line is judged only if it is ``final``.
    """
    strays, place = [], 0
    while quote := _UNCLOSED_IN_ITS_LINE.search(data, place):
        line_start = last_line_end(data, quote.start())
        line, following = next(_TWO_LINES.finditer(data, line_start)).groups()
        ends_a_row = following.count(b"\t") == tabs if following else final
        if line.count(b"\t") == tabs and ends_a_row:
            strays.append(quote.start())
            place = quote.end()
        elif cell := CLOSED.match(data, quote.start()):
            place = cell.end()
        else:
            break

    if not strays:
        return data
    mended = bytearray(data)
    for stray in strays:
        mended[stray] = ord(BARE_QUOTE)
    return bytes(mended)


def swallowing_quote(data: bytes, delimiter: str, length: int) -> int | None:
    """The offset of the first quoted cell that may be two stray quotes, with rows of ``length`` cells between them.

    A tab is rare within a cell. Another delimiter is not, so each line must then have just a row's share of them.
    """
    mark = delimiter.encode()
    if _end_of_matches(_QUOTES_WITHIN_LINES, data) == len(data):
        return None

    for cell in re.finditer(rb"(?<![^%s\r\n])%s" % (re.escape(mark), _QUOTED), data):
        if mark not in cell[0] or len(cell[0].splitlines()) == 1:
            continue
        start = last_line_end(data, cell.start())
        end = _LINE_END.search(data, cell.end())
        lines = data[start : end.start() if end else None].splitlines()
        if delimiter == "\t" or all(line.count(mark) == length - 1 for line in lines if line):
            return cell.start()
    return None


def find_delimiter(head: str, source: str, expected: Collection[str]) -> str:
    """Detect the delimiter: the one that best gives rows of one length, and cells that hold no other delimiter."""
    first = head.lstrip().splitlines()[0] if head.strip() else ""
    declared = re.fullmatch(r'"?sep=(.)"?', first)
    if declared:
        return declared[1]
    if [name_key(name) for name in expected] == [name_key(first.strip('"'))]:
        return ";"  # A single column: any commas in it are decimal.
    scores = {delimiter: _fitness(head, delimiter) for delimiter in DELIMITERS.values()}
    ranked = sorted(filter(scores.get, scores), key=scores.__getitem__, reverse=True)
    if len(ranked) > 1 and scores[ranked[0]] - scores[ranked[1]] < 0.02:
        best, second = map(delimiter_name, ranked[:2])
        raise InputError(
            f"{source} splits equally well at {best} and at {second}. Pass --delimiter {best} or --delimiter {second}."
        )
    return ranked[0] if ranked else ","


def _fitness(head: str, delimiter: str) -> float:
    """A heuristic score for a delimiter, which rewards rows of equal length, clean cells and numbers."""
    rows: list[list[str]] = []
    if delimiter in head:
        with suppress(LongCellError):
            rows.extend(islice((row.cells for row in split_rows(head, delimiter) if row.extent), 100))
    if not rows:
        return 0.0
    length, count = max(Counter(map(len, rows)).items(), key=lambda item: (item[1] * (item[0] > 1), item[0]))
    if length < 2 or 4 * count < len(rows):
        return 0.0
    regular = [row[:200] for row in rows if len(row) == length]
    cells = pc.utf8_trim_whitespace(pa.array([cell for row in regular for cell in row], pa.string()))
    numbers = Readings.of(cells).numeric
    clean = numbers | ~matches(cells, '[,;|\t]|^"|"$')
    # Spaces are common inside cells, so they must split clearly better than anything else does.
    return float(count / len(rows) + clean.mean() / 2 + numbers.mean() / 4 - 0.3 * (delimiter == " "))
