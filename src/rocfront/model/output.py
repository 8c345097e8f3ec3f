"""Atomic output: files that appear whole or not at all, and that do not overwrite anyone's work by accident.

An earlier output may be replaced only if it is exactly as it was written. A CSV file has no room for a checksum, so
every output is *sealed* in its modification time: the digits below a tenth of a second are a hash of its bytes. An edit
breaks the seal, but for a chance of one in a million. So does a copy that drops the time, or a file system with coarse
times, and such a file is kept too. Unlike an extended attribute, this works on Linux, macOS and Windows alike; and
unlike a list of hashes, it leaves no other file behind. A model file has a checksum too, which survives a copy.
"""

import hashlib
import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from rocfront.core.ground.errors import InputError
from rocfront.model.file import is_as_written
from rocfront.tables.sources.packing import naming_a_full_folder

_SIGNATURES = {
    "model": rb'"format":\s*"rocfront-model"',
    "report": rb"<footer>Written by rocfront ",
    "table of predictions": rb"\Ascore,prediction[,\r\n]",
    "sql export": rb"\A-- Written by rocfront ",
    "python export": rb'\A"""A decision rule, written by rocfront ',
    "onnx export": rb"\A\x08.\x12\x08rocfront",
    "scorecard export": rb"\Acolumn,band,above,up_to,points,",
    "picture": rb"Drawn by rocfront",
}
"""What each kind of output has near its start or its end."""
_END_BYTES = 4096
# NTFS keeps times to 100 ns. A tenth of a second is less than a command takes, so an output stays newer than its input.
_TICK_NS = 100
_SEAL_NS = 100_000_000


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | str] = (), *, force: bool) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace something else.

    ``outputs`` has a path for each kind of output. Without ``force``, only an empty file or an untouched output of the
    same kind may be replaced.
    """
    sources, seen = [Path(source) for source in inputs], set()
    for kind, path in outputs.items():
        if path is None:
            continue
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if not path.absolute().parent.is_dir():
            raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")

        if path.is_file() and any(source.exists() and path.samefile(source) for source in sources):
            raise InputError(f"{path} is an input, and would be overwritten. Choose another name for the output.")
        if path.resolve() in seen:
            raise InputError(f"Two outputs are both named {path}. Give each its own name.")
        if not force:
            _refuse_to_lose(path, kind)
        _refuse_a_closed_folder(path)
        seen.add(path.resolve())


def _refuse_a_closed_folder(path: Path) -> None:
    """Try to make a file where ``whole_file`` will, since permissions alone do not tell whether that can be done."""
    if path.exists() and not path.is_file():
        return
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: no file can be made in its folder ({error.strerror}).") from None


def _refuse_to_lose(path: Path, kind: str) -> None:
    # Standard output may stand for a file that a shell has opened already.
    is_a_stream = path.parent in (Path("/dev"), Path("/dev/fd"))
    if not path.is_file() or not path.stat().st_size or is_a_stream:
        return

    way_out = "Choose another name, or pass --force to replace it."
    if not _is_of_kind(path, kind):
        raise InputError(f"{path} exists, and is no {kind} that rocfront wrote. {way_out}")
    is_sealed = path.stat().st_mtime_ns % _SEAL_NS == _seal_of(path)
    if not (is_sealed or (kind == "model" and is_as_written(path))):
        raise InputError(f"{path} exists, and may have been edited since rocfront wrote it. {way_out}")


def _seal_of(path: Path) -> int:
    """The nanoseconds past a tenth of a second that stand for a file's bytes."""
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").digest()
    return int.from_bytes(digest) * _TICK_NS % _SEAL_NS


def _seal(path: Path) -> None:
    """Move a file's modification time back to the latest moment that ends in its seal."""
    status = path.stat()
    earlier_by = (status.st_mtime_ns - _seal_of(path)) % _SEAL_NS
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns - earlier_by))


def _is_of_kind(path: Path, kind: str) -> bool:
    with path.open("rb") as stream:
        head = stream.read(_END_BYTES)
        stream.seek(max(path.stat().st_size - _END_BYTES, len(head)))
        tail = stream.read()
    return kind in _SIGNATURES and re.search(_SIGNATURES[kind], head + tail, re.DOTALL) is not None


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file beside ``path``, which is renamed to ``path`` only once everything is on disk."""
    if path.exists() and not path.is_file():  # A pipe or a device has no contents to protect.
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(OSError):  # Some mounts refuse to set a time. The file is then merely unsealed.
            _seal(draft)
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Write several files, none of which takes its name until all have been written."""
    with ExitStack() as stack:
        for path, content in contents.items():
            stream = stack.enter_context(whole_file(path))
            stream.write(content)
            stream.flush()


@contextmanager
def whole_standard_output() -> Iterator[IO[bytes]]:
    """Buffer standard output, on disk once it is large, so that nothing is printed if an error comes late."""
    with tempfile.SpooledTemporaryFile(2**22) as held:
        with naming_a_full_folder():
            yield held
            held.seek(0)
        shutil.copyfileobj(held, sys.stdout.buffer)
