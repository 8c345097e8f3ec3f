"""A text file as a stream of bytes: unpacked, in an encoding that ASCII can be found in, cut at line ends."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.packing import unpacked
from rocfront.tables.sources.source import Span

BLOCK_BYTES = 4 * 2**20
_HEAD_BYTES = 2**20
_ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
BARE_QUOTE = "\x1a"
"""A placeholder for a quote that is an ordinary character, which is put back once the cells are split."""
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r\f\x1a"))


def line_ends(data: bytes) -> int:
    """The number of line endings, whether LF, CR or CRLF."""
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")


def last_line_end(data: bytes, stop: int | None = None) -> int:
    """The offset just past the last whole line. A final carriage return may be half of a CRLF, so it does not count."""
    stop = len(data) if stop is None else stop
    return data.rfind(b"\n", 0, stop) + 1 or data.rfind(b"\r", 0, min(stop, len(data) - 1)) + 1


def _encoding_of(data: bytes, name: str) -> str:
    """The encoding of some bytes, which may be cut inside a character."""
    if data.isascii() and b"\0" not in data[:4]:
        return "utf-8"

    import chardet  # It is slow to load, and most tables are ASCII.

    found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise _unreadable(name)
    return codecs.lookup(found).name


def _unreadable(name: str) -> InputError:
    return InputError(f"{name} is a binary file, or text in an unusual encoding. If it is text, pass --encoding.")


@dataclass(frozen=True)
class TextFile:
    """A text file, read in blocks. If ``encoding`` is None they are in ``code_page``, and each decodes alone."""

    path: Path
    name: str
    packing: str | None
    encoding: str | None
    quotes: str | None = None
    head: str = ""
    """The first whole lines, with no byte order mark."""
    whole: bool = False
    """Whether ``head`` is all there is."""
    described: str = ""

    @classmethod
    def open(cls, path: Path, name: str, packing: str | None, options: ReadOptions) -> "TextFile":
        """Detect the file's encoding and read its first lines. A binary file is refused."""
        encoding = options.encoding
        if encoding is None:
            with unpacked(path, name, packing) as stream:
                found = _encoding_of(stream.read(2**16), name)
            encoding = found if found.startswith(("utf-16", "utf-32")) else None
        text = cls(path.absolute(), name, packing, encoding, options.quotes)

        data, whole = b"", True
        for _, block in text.pieces(0, last_line_end, size=_HEAD_BYTES):
            if len(data) >= _HEAD_BYTES // 2 and (line_ends(data) > 12 or len(data) > limits.MOST_LINE_BYTES):
                whole = False
                break
            data += block
            controls = len(block) - len(block.translate(None, _CONTROLS))
            if 50 * controls > len(block):
                raise InputError(
                    f"{name} is a binary file of a kind that rocfront does not read. If it is text, pass --encoding."
                )

        data, found = text.as_text(data)
        return replace(text, head=data.decode().removeprefix("\ufeff"), whole=whole, described=encoding or found)

    @cached_property
    def code_page(self) -> str:
        """The file's encoding, UTF-8 or cp1252, as detected in its first block that is not ASCII."""
        first = next((block for block in self._raw(0, _HEAD_BYTES) if not block.isascii()), b"")
        found = _encoding_of(first, self.name).removesuffix("-sig")
        if found not in ("utf-8", "cp1252"):
            raise _unreadable(self.name)
        return found

    def as_text(self, piece: bytes) -> tuple[bytes, str]:
        """Convert one of ``pieces`` to UTF-8, and name the encoding that it was in."""
        if self.encoding or piece.isascii():
            return piece, "utf-8"

        try:
            return piece.decode(self.code_page).encode(), self.code_page
        except UnicodeDecodeError as error:
            raise InputError(
                f"{self.name} is not {self.code_page} text throughout: it has the byte {piece[error.start]:#x}. "
                "Pass --encoding, such as cp1250 or mac-roman; or, if it mixes encodings, save it in one."
            ) from None

    def described_as(self, kind: str, *, whole: bool = False) -> list[str]:
        """The format and encoding in words, such as "gzip-packed ARFF" and "utf-8": of the head, or the ``whole``."""
        encoding = (self.encoding or self.code_page) if whole else self.described
        return [f"{self.packing}-packed {kind}" if self.packing else kind, encoding]

    def without_head(self) -> "TextFile":
        """A copy without the first lines, which is small enough to send to a worker."""
        return replace(self, head="")

    @property
    def seekable(self) -> bool:
        """Whether reading can start at any offset: the file is not packed, and its blocks decode independently."""
        return self.packing is None and self.encoding is None

    def _raw(self, start: int, size: int) -> Iterator[bytes]:
        with unpacked(self.path, self.name, self.packing) as stream:
            if self.packing is None:
                stream.seek(start)
                yield from iter(lambda: stream.read(_up_to_line_end(stream, size)), b"")
            else:
                stream.read(start)
                yield from iter(lambda: stream.read(size) + stream.readline(2**16), b"")

    def _blocks(self, start: int, size: int) -> Iterator[bytes]:
        """Yield blocks with their quotes rewritten as in RFC 4180. The rewriting changes no byte's offset."""
        for block in self._converted(start, size):
            if self.quotes == "none":
                yield block.replace(b'"', BARE_QUOTE.encode())
            elif self.quotes == "backslash":
                yield re.sub(rb'(?<!\\)((?:\\\\)*)\\"', rb'\1""', block)
            else:
                yield block

    def _converted(self, start: int, size: int) -> Iterator[bytes]:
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
        """Yield (offset, whole rows) from ``start``, or within ``span``. ``cut`` finds where whole rows end."""
        offset, stop = span or (start, None)
        rest, last = b"", (offset, b"")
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
                if last[1]:
                    yield last
                last = offset, rest + block[:end]
            offset, rest = offset + len(rest) + end, block[end:]
            if len(rest) > limits.MOST_LINE_BYTES:
                what = f"{self.name}, line {self.line_at(offset)} runs on for over {{}} bytes"
                limits.check(len(rest), limits.MOST_LINE_BYTES, what, "Is a quote left open?")

        # A last line with no line end stays with those above, which tell whether it is a row of totals.
        ending = last[1] + rest.rstrip(b"\x1a")  # DOS ends a file with Ctrl-Z.
        if ending:
            yield last[0], ending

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
            line = line - len(lines)
            if line <= 1:
                break
        return offset

    def expected_pieces(self) -> int | None:
        """About how many pieces the file has, from its size; None if it is not ``seekable``."""
        return self.path.stat().st_size // BLOCK_BYTES + 1 if self.seekable else None


def _up_to_line_end(stream: IO[bytes], size: int) -> int:
    """Extend ``size`` to the end of a line, since a block of whole lines reaches the parser without being copied."""
    start = stream.tell()
    stream.seek(start + size)
    more = len(stream.readline(2**16))
    stream.seek(start)
    return size + more
