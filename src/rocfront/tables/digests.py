"""The SHA-256 of files, taken in the background. This imports little, so that a command can start it first."""

import hashlib
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# The thread waits for the interpreter between blocks, so they must be large.
_BLOCK_BYTES = 16 * 2**20


class Digests:
    """The SHA-256 of some files, computed on a background thread that starts at once."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._found: dict[Path, str] = {}
        self._thread = threading.Thread(target=self._take, args=[list(paths)], daemon=True)
        self._thread.start()

    def _take(self, paths: list[Path]) -> None:
        for path in paths:
            with suppress(OSError):  # Whoever reads the table will say what is wrong with it.
                if path.is_file():  # A pipe can be read only once.
                    self._found[path.absolute()] = _digest(path)

    def of(self, path: Path) -> str:
        """A file's SHA-256 in hexadecimal. It waits for the thread, and hashes any file that the thread did not."""
        self._thread.join()
        return self._found.get(path.absolute()) or _digest(path)


def _digest(path: Path) -> str:
    digest, block = hashlib.sha256(), memoryview(bytearray(min(path.stat().st_size, _BLOCK_BYTES)))
    with path.open("rb", buffering=0) as stream:
        while size := stream.readinto(block):
            digest.update(block[:size])
    return digest.hexdigest()
