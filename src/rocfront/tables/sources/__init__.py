"""One module for each kind of file. ``open_sources`` tells the kinds apart by their first bytes."""

import re
import sys
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.packing import is_plain_zip, only_table, packing_of, spooled, unpacked
from rocfront.tables.sources.source import Source
from rocfront.tables.sources.text import TextFile

STANDARD_INPUT = "standard input"
_FIRST_BYTES = 4096

# Each format's signature, and its reader as "module:name". The module is imported only when such a file is met.
_BINARY_FORMATS = {
    rb"PAR1(?![ -~\t]*[\r\n])": "parquet:ParquetSource",  # A heading may begin with those letters too.
    rb"ARROW1\0\0": "feather:read_feather",
    rb"FEA1\0": "feather:read_first_feather",
    rb"(?s)\xff{4}...\0": "feather:read_arrow_stream",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "excel:read_workbook",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": "statistical:read_stata",
    rb"\$FL[23]": "statistical:read_spss",
    rb"\0{12}\xc2\xea\x81\x60": "statistical:read_sas",
    rb"HEADER RECORD\*{7}LIB": "statistical:read_sas_transport",
}
_TEXT_FORMATS = {
    rb"(?i)\s*(?:%[^\r\n]*[\r\n]\s*)*@(relation|attribute)\s": "arff:ArffSource",
    rb'\s*(\[\s*)?\{\s*"[^\r\n]*"\s*:': "json_lines:read_json_lines",
    rb"": "delimited:DelimitedSource",
}


def open_sources(path: Path, options: ReadOptions, scratch: ExitStack) -> list[Source]:
    """Open a file, a folder, or ``-`` for standard input. A pipe is first copied to a file that ``scratch`` removes."""
    name = str(path)
    if name == "-":
        path, name = spooled(sys.stdin.buffer, scratch), STANDARD_INPUT
    elif not path.exists():
        raise InputError(f"{path} does not exist.")
    elif path.is_dir():
        return resolve_name(f"{__name__}.folder:read_folder")(path, options)
    elif not path.is_file():
        path = spooled(scratch.enter_context(path.open("rb")), scratch)

    if _first_bytes(path, name).startswith(b"PK") and is_plain_zip(path):
        path, member = only_table(path, name, scratch)
        source = _open(path, name, options, scratch)
        source.details.insert(0, f"{member} in a zip")
        return [source]
    return [_open(path, name, options, scratch)]


def _open(path: Path, name: str, options: ReadOptions, scratch: ExitStack) -> Source:
    packing = packing_of(_first_bytes(path, name))
    first = _first_bytes(path, name, packing)
    if first.startswith(b"7z\xbc\xaf"):
        raise InputError(f"{name} is packed with 7z. Unpack it, or pack it with gzip.")

    for signature, reader in _BINARY_FORMATS.items():
        if re.match(signature, first):
            if packing is not None:
                with unpacked(path, name, packing) as stream:
                    path = spooled(stream, scratch, limits.MOST_UNPACKED_BYTES)
            return resolve_name(f"{__name__}.{reader}")(path, name, options)

    text = TextFile.open(path, name, packing, options)
    head = text.head.encode()
    reader = next(reader for signature, reader in _TEXT_FORMATS.items() if re.match(signature, head))
    return resolve_name(f"{__name__}.{reader}")(text, options)


def _first_bytes(path: Path, name: str, packing: str | None = None) -> bytes:
    with unpacked(path, name, packing) as stream:
        return stream.read(_FIRST_BYTES)
