"""JSON records: an object on each line, or one array of objects. The file is read whole."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.memory import MemorySource, arrow_column
from rocfront.tables.sources.nesting import record_columns
from rocfront.tables.sources.text import TextFile, last_line_end

_NEXT_VALUE = re.compile(r"[^\s\ufeff]")


def read_json_lines(text: TextFile, options: ReadOptions, expected: Collection[str]) -> MemorySource:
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
        columns = record_columns(_records(content.decode()), text.name)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{text.name} is cut off or damaged, as JSON: {error}.") from None

    source = MemorySource(list(columns), list(map(arrow_column, columns.values())), text.name, options)
    source.path = text.path
    source.details = text.described_as("JSON" if text.head.lstrip().startswith("[") else "JSON Lines", whole=True)
    return source


def _records(content: str) -> Iterator[Any]:
    """Python's parser keeps long integers and dates as they are written, and takes NaN. Arrow's does not."""
    decoder, place = json.JSONDecoder(), 0
    while start := _NEXT_VALUE.search(content, place):
        value, place = decoder.raw_decode(content, start.start())
        yield from value if isinstance(value, list) else [value]
