"""Files that appear whole or not at all."""

import os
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


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | str] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace an input."""
    sources, seen = [Path(source) for source in inputs], set()
    for path in filter(None, outputs):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if not path.absolute().parent.is_dir():
            raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        if path.is_file() and any(source.exists() and path.samefile(source) for source in sources):
            raise InputError(f"{path} is an input, and would be overwritten. Choose another name for the output.")
        if path.resolve() in seen:
            raise InputError(f"Two outputs are both named {path}. Give each its own name.")
        seen.add(path.resolve())


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """Write beside ``path``, and take its name only once everything is on disk."""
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
    """Hold output back, on disk once it is large, so that a late error leaves none."""
    with tempfile.SpooledTemporaryFile(2**22) as held:
        yield held
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout.buffer)
