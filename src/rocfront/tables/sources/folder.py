"""A folder of Parquet files as one table: which files are its parts, and what their folders' names say."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.delta import read_delta
from rocfront.tables.sources.parquet import ParquetSource, Partitions

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_NAMED_AS_A_PART = re.compile(r"(?i)^part[-._]?\d|^\d+_\d+$|\.(parquet|parq|pq)$")
_DELTA_LOG = "_delta_log"
_LOGS = {"Delta": _DELTA_LOG, "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}


def read_folder(folder: Path, options: ReadOptions) -> list[ParquetSource]:
    """Open each Parquet file in a folder, with a column for each level of Hive partition folders such as site=north."""
    if (folder / _DELTA_LOG).is_dir():
        return read_delta(folder, options)

    _refuse_a_partition_of_a_log(folder)
    files = list(_files(folder))
    parts = {path: _partitions(path.relative_to(folder)) for path in files if _is_a_part(path)}
    others = [path for path in files if path not in parts]
    if not parts:
        raise InputError(f"{folder} is a folder without Parquet files. Name the files in it, as in {folder / '*.csv'}.")

    # A part that lies above some level of folders has a missing value in that level's column.
    unset: Partitions = {column: None for partitions in parts.values() for column in partitions}
    sources = [ParquetSource(path, str(path), options, unset | partitions) for path, partitions in parts.items()]
    if others:
        sources[0].findings = [Finding("other-files", {"count": len(others)}, "note")]
    return sources


def _files(folder: Path) -> Iterator[Path]:
    """Yield the files at any depth, except those that a leading dot or underscore marks as metadata."""
    _refuse_a_log(folder)
    for path in sorted(folder.iterdir()):
        is_hidden = path.name[0] in "._"
        if path.is_dir() and (not is_hidden or "=" in path.name):
            yield from _files(path)
        elif path.is_file() and not is_hidden:
            yield path


def _is_a_part(path: Path) -> bool:
    """Whether a file is Parquet or is named like a part, so that a damaged part is refused and not skipped."""
    with path.open("rb") as stream:
        return stream.read(4) == b"PAR1" or bool(_NAMED_AS_A_PART.search(path.name))


def _partitions(path: Path) -> Partitions:
    pairs = (folder.split("=", 1) for folder in path.parent.parts if "=" in folder)
    return {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}


def _refuse_a_partition_of_a_log(folder: Path) -> None:
    folder = folder.resolve()
    while "=" in folder.name or folder.name == "data":
        folder = folder.parent
        _refuse_a_log(folder)


def _refuse_a_log(folder: Path) -> None:
    for kind, pattern in _LOGS.items():
        if any(folder.glob(pattern)):
            raise InputError(
                f"{folder} is a table in the {kind} format, whose files may hold deleted rows. "
                f"Read it with a library for {kind}, and pass those rows or save them as Parquet."
            )
