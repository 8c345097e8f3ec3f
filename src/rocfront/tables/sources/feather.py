"""Feather, which is Arrow's own file format, and Arrow's stream format. The file is read whole."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from rocfront.tables import limits
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.memory import MemorySource, naming_damage, unused_by_pandas

_WAY_OUT = "Save the table as Parquet, which has no such limit."


def _read(batches_of: Callable[[Any], Any], path: Path, name: str, options: ReadOptions) -> MemorySource:
    options.refuse(f"{name}, which is Feather", "delimiter", "encoding", "header", "sheet", "quotes")
    batches, size = [], 0
    with naming_damage(name), pa.OSFile(str(path)) as file:
        reader = batches_of(file)
        for batch in reader:
            batches.append(batch)
            size += batch.get_total_buffer_size()
            limits.check(size, limits.MOST_UNPACKED_BYTES, f"{name} unpacks to {{}} bytes or more", _WAY_OUT)

    source = MemorySource.of_arrow(pa.Table.from_batches(batches, reader.schema), name, options)
    source.path, source.details = path, ["Feather"]
    source.unused = {**source.unused, **unused_by_pandas(reader.schema)}
    return source


def _file_batches(file: Any) -> Any:
    reader = pa.ipc.open_file(file)
    return pa.RecordBatchReader.from_batches(reader.schema, map(reader.get_batch, range(reader.num_record_batches)))


def _first_version_batches(file: Any) -> Any:
    from pyarrow import feather

    return feather.read_table(file).to_reader()


read_feather = partial(_read, _file_batches)
read_first_feather = partial(_read, _first_version_batches)
read_arrow_stream = partial(_read, pa.ipc.open_stream)
