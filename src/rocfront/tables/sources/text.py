"""A text file as a stream of bytes: unpacked, in an encoding that ASCII can be found in, cut at line ends."""

import codecs
import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BufferedIOBase
from pathlib import Path

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.sources.source import Span

BLOCK_BYTES = 4 * 2**20
_HEAD_BYTES = 2**20
_BOMS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r\f\x1a"))
_OTHER_ARCHIVES = {b"BZh9": "bzip2", b"\xfd7zX": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"7z\xbc\xaf": "7z"}


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is cut off or damaged: {error}.") from None


def line_ends(data: bytes) -> int:
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")


def last_line_end(data: bytes, stop: int | None = None) -> int:
    """Just past the last whole line. A final carriage return may be half of a line end, so it does not count."""
    stop = len(data) if stop is None else stop
    return data.rfind(b"\n", 0, stop) + 1 or data.rfind(b"\r", 0, min(stop, len(data) - 1)) + 1


def as_utf8(data: bytes) -> tuple[bytes, bool]:
    """``data`` if it is UTF-8, else converted from cp1252; and whether it was."""
    if not data.isascii():
        try:
            data.decode()
        except UnicodeDecodeError:
            return data.decode("cp1252", "replace").encode(), True
    return data, False


@dataclass(frozen=True)
class TextFile:
    """``encoding`` None means UTF-8 where that is valid and cp1252 where it is not. Any other is converted."""

    path: Path
    name: str
    packed: bool
    encoding: str | None
    head: str = ""
    """The first whole lines, with no byte order mark."""
    whole: bool = False
    """Whether ``head`` is all there is."""
    described: str = ""

    @classmethod
    def open(cls, path: Path, name: str, packed: bool, encoding: str | None) -> "TextFile":
        raw = next(cls(path, name, packed, None)._raw(0, _HEAD_BYTES), b"")
        if kind := _OTHER_ARCHIVES.get(raw[:4]):
            raise InputError(f"{name} is packed with {kind}. Unpack it, or pack it with gzip.")
        text = cls(path.absolute(), name, packed, encoding or _wide_encoding(raw))
        blocks = text.pieces(0, last_line_end, size=_HEAD_BYTES)
        data, whole = b"", True
        for _, block in blocks:
            if len(data) >= _HEAD_BYTES // 2 and (line_ends(data) > 12 or len(data) > limits.MOST_LINE_BYTES):
                whole = False
                break
            data += block
            if b"\0" in block or 50 * (len(block) - len(block.translate(None, _CONTROLS))) > len(block):
                raise InputError(
                    f"{name} is a binary file. Give delimited text, Parquet, Excel or ARFF, or pass --encoding."
                )
        data, fallback = as_utf8(data)
        described = text.encoding or ("cp1252" if fallback else "utf-8")
        return replace(text, head=data.decode().removeprefix("\ufeff"), whole=whole, described=described)

    def without_head(self) -> "TextFile":
        """The same file, light enough to send to a worker."""
        return replace(self, head="")

    @property
    def seekable(self) -> bool:
        return not self.packed and self.encoding is None

    def _raw(self, start: int, size: int) -> Iterator[bytes]:
        with unpacking(self.name), gzip.open(self.path) if self.packed else self.path.open("rb") as stream:
            stream.seek(start)
            while block := stream.read(size if self.packed else _up_to_line_end(stream, size)):
                yield block

    def _blocks(self, start: int, size: int) -> Iterator[bytes]:
        if self.encoding is None:
            yield from self._raw(start, size)
            return
        lines = 1
        try:
            for text in codecs.iterdecode(self._raw(0, size), self.encoding):
                block = text.encode()
                lines += line_ends(block)
                if start < len(block):
                    yield block[start:]
                start = max(start - len(block), 0)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                lines += line_ends(error.object[: error.start].decode(self.encoding, "replace").encode())
            raise InputError(
                f"{self.name}, line {lines} is not {self.encoding} text. Pass the right --encoding."
            ) from None

    def pieces(
        self, start: int, cut: Callable[[bytes], int], span: Span = None, size: int | None = None
    ) -> Iterator[tuple[int, bytes]]:
        """(offset, bytes) from ``start``, or within ``span``. ``cut`` says how much of some bytes is whole rows."""
        offset, stop = span or (start, None)
        rest = b""
        for block in self._blocks(offset, size or BLOCK_BYTES):
            if stop is not None and offset + len(rest) + len(block) >= stop:
                rest = (rest + block)[: stop - offset]
                break
            if b'"' in rest or b'"' in block or b"\n" not in block:  # Where to cut depends on what came before.
                rest, block = b"", rest + block
                end = cut(block)
            else:
                end = last_line_end(block)
            if end:
                yield offset, rest + block[:end]
            offset, rest = offset + len(rest) + end, block[end:]
            if len(rest) > limits.MOST_LINE_BYTES:
                what = f"{self.name}, line {self.line_at(offset)} runs on for over {{}} bytes"
                limits.check(len(rest), limits.MOST_LINE_BYTES, what, "Is a quote left open?")
        if rest.rstrip(b"\x1a"):  # DOS ends a file with Ctrl-Z.
            yield offset, rest.rstrip(b"\x1a")

    def line_at(self, offset: int) -> int:
        """The number of the line at a byte offset. It reads up to there, so it is for messages only."""
        lines, previous = 1, b""
        for block in self._blocks(0, BLOCK_BYTES):
            lines += line_ends(previous + block[:offset]) - line_ends(previous)
            offset, previous = offset - len(block), block[-1:]
            if offset <= 0:
                break
        return lines

    def offset_of(self, line: int) -> int:
        """The byte offset at which one of the head's lines begins."""
        offset = 0
        for _, block in self.pieces(0, last_line_end, size=_HEAD_BYTES):
            if not offset and block.startswith(codecs.BOM_UTF8):
                offset, block = 3, block[3:]
            lines = block.splitlines(keepends=True)
            offset += sum(map(len, lines[: line - 1]))
            if (line := line - len(lines)) <= 1:
                break
        return offset

    def expected_pieces(self) -> int | None:
        return self.path.stat().st_size // BLOCK_BYTES + 1 if self.seekable else None


def _up_to_line_end(stream: BufferedIOBase, size: int) -> int:
    """``size``, and the rest of the line there. A block of whole lines reaches the parser without being copied."""
    start = stream.tell()
    stream.seek(start + size)
    more = len(stream.readline(2**16))
    stream.seek(start)
    return size + more


def _wide_encoding(raw: bytes) -> str | None:
    """UTF-16 or UTF-32, by a byte order mark or by a zero beside nearly every character."""
    for mark, encoding in _BOMS:
        if raw.startswith(mark):
            return encoding
    even, odd = raw[0:2000:2], raw[1:2000:2]
    for zeros, letters, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > 0.7 * len(zeros) and letters.count(0) < 0.05 * len(letters):
            return encoding
    return None
