"""A Delta table's current files, as its makers' library reads them from its log."""

from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pyarrow as pa

from rocfront.core.ground.errors import InputError
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.parquet import ParquetSource

# The protocol bids a reader refuse any feature that it lacks. With these, the files can be read as they stand.
_PLAIN_FEATURES = {"timestampNtz", "vacuumProtocolCheck", "v2Checkpoint", "columnMapping", "deletionVectors"}


def read_delta(folder: Path, options: ReadOptions) -> list[ParquetSource]:
    """Open each of the table's files. A column that was added after a file was written is missing in its rows."""
    try:
        import deltalake
    except ImportError:
        raise InputError(f"{folder} is a Delta table. To read it, run pip install 'rocfront[delta]'.") from None

    try:
        table = deltalake.DeltaTable(folder.resolve())
        _refuse_features(table, folder)
        files = pa.table(table.get_add_actions(flatten=True))
    except (deltalake.exceptions.DeltaError, OSError) as error:
        _refuse(folder, f"whose log cannot be read ({' '.join(str(error).split())})")
    if not len(files):
        raise InputError(f"{folder} is a Delta table with no rows.")

    partitions = {name: files[f"partition.{name}"].cast(pa.string()) for name in table.metadata().partition_columns}
    sources = []
    for row, stored in sorted(enumerate(files["path"].to_pylist()), key=lambda each: each[1]):
        path, values = _local(folder, stored), {name: column[row].as_py() for name, column in partitions.items()}
        sources.append(ParquetSource(path, str(path), options, values, pa.schema(table.schema().to_arrow())))
    return sources


def _refuse_features(table: Any, folder: Path) -> None:
    features = set(table.protocol().reader_features or ())
    if features - _PLAIN_FEATURES:
        _refuse(folder, f"with the reader feature {min(features - _PLAIN_FEATURES)}")
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        _refuse(folder, "with mapped column names")
    if "deletionVectors" in features and any(batch.num_rows for batch in table.deletion_vectors()):
        _refuse(folder, "with deletion vectors")


def _local(folder: Path, uri: str) -> Path:
    """The file at a URI in the log, which is relative to the table or absolute."""
    parts = urlsplit(uri)
    if parts.scheme not in ("", "file"):
        _refuse(folder, f"some of whose files are elsewhere, such as {uri}")
    return Path(url2pathname(parts.path)) if parts.scheme else folder / unquote(uri)


def _refuse(folder: Path, trouble: str) -> NoReturn:
    raise InputError(f"{folder} is a Delta table {trouble}. Read it with a library for Delta, and pass those rows.")
