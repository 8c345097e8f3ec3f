"""Atomic output: files that appear whole or not at all, and that do not overwrite other files by accident."""

import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from rocfront.core.ground.errors import InputError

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


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | str] = (), *, force: bool) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace something else.

    ``outputs`` has a path for each kind of output. Without ``force``, only a file of the same kind may be replaced.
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
        if not force and not _is_replaceable(path, kind):
            raise InputError(
                f"{path} exists, and is no {kind} that rocfront wrote. Choose another name, or pass --force to "
                "replace it."
            )
        seen.add(path.resolve())


def _is_replaceable(path: Path, kind: str) -> bool:
    # Standard output may stand for a file that a shell has opened already.
    if not path.is_file() or not path.stat().st_size or path.parts[:2] == ("/", "dev"):
        return True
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
        yield held
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout.buffer)
