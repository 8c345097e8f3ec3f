"""JSON Lines: an object on each line. The file is read whole."""

from collections.abc import Collection

import pyarrow as pa
from pyarrow import json

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.memory import MemorySource
from rocfront.tables.sources.text import TextFile, last_line_end


def read_json_lines(text: TextFile, options: ReadOptions, expected: Collection[str]) -> MemorySource:
    """Read a JSON Lines file into memory, with a column for each field."""
    options.refuse(f"{text.name}, which is JSON Lines", "delimiter", "header", "sheet", "quotes")
    what = f"{text.name} is JSON Lines of over {{}} bytes"
    way_out = "Save the table as CSV or Parquet, which have no such limit."
    limits.check(text.path.stat().st_size, limits.MOST_UNPACKED_BYTES, what, way_out)

    content = bytearray()
    for _, piece in text.pieces(0, last_line_end):
        content += text.as_text(piece)[0]
        limits.check(len(content), limits.MOST_UNPACKED_BYTES, what, way_out)
    try:
        blocks = json.ReadOptions(use_threads=False, block_size=len(content) + 1)
        table = json.read_json(pa.BufferReader(content), blocks)
    except pa.ArrowException as error:
        raise InputError(f"{text.name} is damaged, or has a field of two types: {error}") from None

    source = MemorySource(table.column_names, table.columns, text.name, options)
    source.path, source.details = text.path, text.described_as("JSON Lines")
    return source
