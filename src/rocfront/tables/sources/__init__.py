"""One module for each kind of file. ``open_source`` tells the kinds apart by their first bytes."""

import gzip
import re
import sys
import tempfile
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.source import Source
from rocfront.tables.sources.text import TextFile, unpacking

STANDARD_INPUT = "standard input"
_ARFF = re.compile(r"(\s*%[^\r\n]*[\r\n])*+\s*@(relation|attribute)\s", re.IGNORECASE)
_BINARY = (b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_source(path: Path, options: ReadOptions, expected: Collection[str], scratch: ExitStack) -> Source:
    """``-`` is standard input. What can be read only once is first copied to a file that ``scratch`` removes."""
    name = STANDARD_INPUT if str(path) == "-" else str(path)
    if str(path) == "-":
        path = _spooled(sys.stdin.buffer, scratch)
    elif path.is_dir():
        raise InputError(f"{path} is a folder. Name the files in it, as in {path / '*.csv'}.")
    elif not path.exists():
        raise InputError(f"{path} does not exist.")
    elif not path.is_file():
        path = _spooled(scratch.enter_context(path.open("rb")), scratch)
    with path.open("rb") as stream:
        magic = stream.read(4)
    packed = magic.startswith(b"\x1f\x8b")
    if packed:
        with unpacking(name), gzip.open(path) as unpacked:
            if (magic := unpacked.read(4)) in _BINARY:
                unpacked.seek(0)
                path = _spooled(unpacked, scratch, limits.MOST_WORKBOOK_BYTES)

    if magic == b"PAR1":
        from rocfront.tables.sources.parquet import ParquetSource

        return ParquetSource(path, name, options)
    if magic in _BINARY:
        from rocfront.tables.sources.excel import read_workbook

        return read_workbook(path, name, options, expected)
    text = TextFile.open(path, name, packed, options.encoding)
    if _ARFF.match(text.head):
        from rocfront.tables.sources.arff import ArffSource

        return ArffSource(text, options)
    from rocfront.tables.sources.delimited import DelimitedSource

    return DelimitedSource(text, options, expected)


def _spooled(stream: IO[bytes] | gzip.GzipFile, scratch: ExitStack, most: int = sys.maxsize) -> Path:
    path = Path(scratch.enter_context(tempfile.TemporaryDirectory(prefix="rocfront-"))) / "table"
    with path.open("wb") as copy:
        while block := stream.read(2**20):
            copy.write(block)
            limits.check(copy.tell(), most, "The file unpacks to over {} bytes", "Unpack it first.")
    return path
