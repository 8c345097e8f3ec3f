"""Compressed files and zip archives, and temporary copies of streams that can be read only once."""

import bz2
import errno
import gzip
import io
import lzma
import re
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import listed
from rocfront.tables import limits

_OPENERS: dict[str, Callable[[Path], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
    "zstd": lambda path: io.BufferedReader(pa.input_stream(str(path), compression="zstd")),
}
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9]1AY",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd begins with a skippable frame.
}
_HIDDEN = re.compile(r"(^|/)(__MACOSX/|\.(?!\.?/))|/$|(^|/)(Thumbs\.db|desktop\.ini)$")
_DOCUMENT = re.compile(r"(?i)\.(md|rst|pdf|names|html?|docx?)$")
_NOTICE = re.compile(r"(?i)(^|/)(readme|licen[cs]e)[^/]*$")
_TABLE = re.compile(r"(?i)\.(csv|tsv|data?|xlsx?|parquet|feather|jsonl?|arff|dta|sav|sas7bdat|gz)$")
_BARE_NOTICE = re.compile(r"(?i)(^|/)(readme|licen[cs]e)(\.txt)?$")
_readers: "weakref.WeakKeyDictionary[Any, Path]" = weakref.WeakKeyDictionary()


def packing_of(first_bytes: bytes) -> str | None:
    """The compression format that a file's first bytes show, such as "gzip"; None if there is none."""
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, first_bytes)), None)


@contextmanager
def unpacked(path: Path, name: str, packing: str | None = None) -> Iterator[IO[bytes]]:
    """Open a file as a stream of decompressed bytes. Damaged compressed data raises ``InputError``."""
    with path.open("rb") if packing is None else _OPENERS[packing](path) as stream:
        _readers[stream] = path
        try:
            yield stream
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            if packing is None:
                raise
            raise InputError(f"{name} is cut off or damaged, as {packing} data: {error}.") from None


def spooled(stream: IO[bytes], scratch: ExitStack, most: int = sys.maxsize) -> Path:
    """Copy a stream of at most ``most`` bytes to a temporary file, which ``scratch`` removes."""
    path = Path(scratch.enter_context(tempfile.TemporaryDirectory(prefix="rocfront-"))) / "table"
    scratch.callback(_close_readers, path)
    with naming_a_full_folder(), path.open("wb") as copy:
        for block in iter(partial(stream.read, 2**20), b""):
            copy.write(block)
            limits.check(copy.tell(), most, "The file unpacks to over {} bytes", "Unpack it first.")
    return path


@contextmanager
def naming_a_full_folder() -> Iterator[None]:
    """Around the writing of a temporary file: if there is no room for it, say where, and not what was being read."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"The temporary folder {tempfile.gettempdir()} has no room for a working copy ({error.strerror}). "
            "Make room there, or name another folder in the environment variable TMPDIR."
        ) from None


def _close_readers(path: Path) -> None:
    """Close the streams that an error left open on a temporary copy, since Windows cannot remove an open file."""
    for stream, read in list(_readers.items()):
        if read == path.absolute():
            stream.close()


def is_plain_zip(path: Path) -> bool:
    """Whether a file is a zip archive of files, and not a workbook, which is a zip too."""
    try:
        with zipfile.ZipFile(path) as archive:
            return not {"[Content_Types].xml", "xl/workbook.xml", "mimetype"} & set(archive.namelist())
    except zipfile.BadZipFile:
        return False


def _tables(members: list[zipfile.ZipInfo]) -> list[zipfile.ZipInfo]:
    """The members that may be tables. One such as license_plates.txt is a notice only beside a likelier table."""
    for pattern in (_HIDDEN, _DOCUMENT, _BARE_NOTICE):
        members = [member for member in members if not pattern.search(member.filename)]

    likely = [each for each in members if _TABLE.search(each.filename) or not _NOTICE.search(each.filename)]
    return likely or members


def only_table(path: Path, name: str, scratch: ExitStack) -> tuple[Path, str]:
    """A copy of the one table in a zip, and its name there."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = _tables(archive.infolist())
            if len(members) != 1:
                found = listed([member.filename for member in members]) or "nothing"
                raise InputError(f"{name} must hold one table, and holds {found}. Unpack it, and name the file.")
            limits.check(
                members[0].file_size, limits.MOST_UNPACKED_BYTES, f"{name} unpacks to {{}} bytes", "Unpack it first."
            )
            with archive.open(members[0]) as stream:
                return spooled(stream, scratch, limits.MOST_UNPACKED_BYTES), members[0].filename
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError) as error:
        raise InputError(f"{name} is damaged, or locked with a password: {error}. Unpack it first.") from None
