"""JSON records: an object on each line, or one array of objects, bare or in a wrapper. The file is read whole."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.names import name_key
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.memory import MemorySource, arrow_column
from rocfront.tables.sources.nesting import flat_record, record_columns
from rocfront.tables.sources.text import TextFile, last_line_end

_NEXT_VALUE = re.compile(r"[^\s\ufeff]")


def read_json_lines(text: TextFile, options: ReadOptions) -> MemorySource:
    """Read JSON records into memory, with a column for each field."""
    options.refuse(f"{text.name}, which is JSON", "delimiter", "header", "sheet", "quotes")
    what = f"{text.name} is JSON of over {{}} bytes"
    way_out = "Save the table as CSV or Parquet, which have no such limit."
    limits.check(text.path.stat().st_size, limits.MOST_UNPACKED_BYTES, what, way_out)

    content = bytearray()
    for _, piece in text.pieces(0, last_line_end):
        content += text.as_text(piece)[0]
        limits.check(len(content), limits.MOST_UNPACKED_BYTES, what, way_out)
    try:
        records = _unwrapped(_records(content.decode()), options.expected)
        columns = record_columns(records, text.name)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{text.name} is cut off or damaged, as JSON: {error}.") from None

    source = MemorySource(list(columns), list(map(arrow_column, columns.values())), text.name, options)
    source.path = text.path
    first_line = text.head.strip().partition("\n")[0].rstrip()
    is_lines = first_line.startswith("{") and first_line.endswith("}")
    source.details = text.described_as("JSON Lines" if is_lines else "JSON", whole=True)
    return source


def _unwrapped(records: Iterator[Any], expected: Collection[str]) -> Iterable[Any]:
    """The rows of a file that is one object such as ``{"count": 2, "data": [...]}``; or else the records themselves.

    An object that has an ``expected`` column is a row, whatever lists it holds.
    """
    first = list(islice(records, 2))
    if len(first) != 1 or not isinstance(first[0], dict):
        return chain(first, records)

    fields = flat_record(first[0])
    tables = [value for value in fields.values() if _is_a_list_of_records(value)]
    is_a_row = not set(map(name_key, fields)).isdisjoint(map(name_key, expected))
    return tables[0] if len(tables) == 1 and not is_a_row else first


def _is_a_list_of_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _records(content: str) -> Iterator[Any]:
    """Yield the records. Unlike Arrow's, Python's parser keeps long integers and dates as written, and takes NaN."""
    decoder, place = json.JSONDecoder(), 0
    while start := _NEXT_VALUE.search(content, place):
        value, place = decoder.raw_decode(content, start.start())
        yield from value if isinstance(value, list) else [value]
