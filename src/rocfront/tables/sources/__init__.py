"""One module for each kind of file. ``open_sources`` tells the kinds apart by their first bytes."""

import re
import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.packing import is_plain_zip, only_table, packing_of, spooled, unpacked
from rocfront.tables.sources.source import Source
from rocfront.tables.sources.text import TextFile

STANDARD_INPUT = "standard input"
_FIRST_BYTES = 4096


@dataclass(frozen=True)
class Format:
    """Files that begin with ``signature`` are opened by a function in a module here, which loads only then."""

    signature: bytes
    module: str
    function: str


_BINARY_FORMATS = [
    Format(rb"PAR1(?![ -~\t]*[\r\n])", "parquet", "read_parquet"),  # A heading may begin with those letters too.
    Format(rb"ARROW1\0\0", "feather", "read_feather"),
    Format(rb"FEA1\0", "feather", "read_first_feather"),
    Format(rb"(?s)\xff{4}...\0", "feather", "read_arrow_stream"),
    Format(rb"PK\x03\x04|\xd0\xcf\x11\xe0", "excel", "read_workbook"),
    Format(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", "statistical", "read_stata"),
    Format(rb"\$FL[23]", "statistical", "read_spss"),
    Format(rb"\0{12}\xc2\xea\x81\x60", "statistical", "read_sas"),
    Format(rb"HEADER RECORD\*{7}LIB", "statistical", "read_sas_transport"),
]
_TEXT_FORMATS = [
    Format(rb"(?i)\s*(?:%[^\r\n]*[\r\n]\s*)*@(relation|attribute)\s", "arff", "ArffSource"),
    Format(rb'\s*(\[\s*)?\{\s*"[^\r\n]*"\s*:', "json_lines", "read_json_lines"),
    Format(rb"", "delimited", "DelimitedSource"),
]


def open_sources(path: Path, options: ReadOptions, expected: Collection[str], scratch: ExitStack) -> list[Source]:
    """``-`` is standard input. What can be read only once is first copied to a file that ``scratch`` removes."""
    if str(path) == "-":
        return [_open(spooled(sys.stdin.buffer, scratch), STANDARD_INPUT, options, expected, scratch)]
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        return list(import_module(f"{__name__}.folder").read_folder(path, options))
    if not path.is_file():
        return [_open(spooled(scratch.enter_context(path.open("rb")), scratch), str(path), options, expected, scratch)]
    return [_open(path, str(path), options, expected, scratch)]


def _open(path: Path, name: str, options: ReadOptions, expected: Collection[str], scratch: ExitStack) -> Source:
    member = None
    if _first_bytes(path, name).startswith(b"PK") and is_plain_zip(path):
        path, member = only_table(path, name, scratch)
    source = _read(path, name, options, expected, scratch)
    if member is not None:
        source.details.insert(0, f"{member} in a zip")
    return source


def _read(path: Path, name: str, options: ReadOptions, expected: Collection[str], scratch: ExitStack) -> Source:
    packing = packing_of(_first_bytes(path, name))
    first = _first_bytes(path, name, packing)
    if first.startswith(b"7z\xbc\xaf"):
        raise InputError(f"{name} is packed with 7z. Unpack it, or pack it with gzip.")

    for kind in _BINARY_FORMATS:
        if re.match(kind.signature, first):
            if packing is not None:
                with unpacked(path, name, packing) as stream:
                    path = spooled(stream, scratch, limits.MOST_UNPACKED_BYTES)
            return _reader(kind)(path, name, options, expected)

    text = TextFile.open(path, name, packing, options)
    head = text.head.encode()
    kind = next(kind for kind in _TEXT_FORMATS if re.match(kind.signature, head))
    return _reader(kind)(text, options, expected)


def _first_bytes(path: Path, name: str, packing: str | None = None) -> bytes:
    with unpacked(path, name, packing) as stream:
        return stream.read(_FIRST_BYTES)


def _reader(kind: Format) -> Callable[..., Source]:
    return getattr(import_module(f"{__name__}.{kind.module}"), kind.function)
