"""Results as data frames."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from rocfront.core.ground.errors import InputError

_ENDS = {"value": "", "mean": "", "low": "_low", "high": "_high"}


def frame_of(records: Iterable[Mapping[str, Any]]) -> Any:
    """A pandas frame with a row for each record. An estimate gives three columns, such as tpr, tpr_low and tpr_high."""
    return _pandas().DataFrame(list(map(_flat, records)))


def _flat(record: Mapping[str, Any]) -> dict[str, Any]:
    """The numbers and words of a record. Its curves and lists are left out."""
    flat: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict) and value.keys() & {"value", "mean"}:
            flat |= {name + _ENDS.get(end, f"_{end}"): number for end, number in value.items()}
        elif not isinstance(value, dict | list):
            flat[name] = value
    return flat


def like(data: Any, table: Any) -> Any:
    """An Arrow table as the kind of frame that ``data`` is, with its index. Anything but a frame gives pandas."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        return table
    polars = sys.modules.get("polars")
    if polars and isinstance(data, polars.DataFrame | polars.LazyFrame):
        frame = polars.from_arrow(table)
        return frame.lazy() if isinstance(data, polars.LazyFrame) else frame

    pandas = _pandas()
    nullable = {
        pa.int64(): pandas.Int64Dtype(),
        pa.float64(): pandas.Float64Dtype(),
        pa.bool_(): pandas.BooleanDtype(),
        pa.string(): pandas.StringDtype(),
    }
    frame = table.to_pandas()
    frame["prediction"] = table["prediction"].to_pandas(types_mapper=nullable.get)
    return frame.set_axis(data.index) if isinstance(data, pandas.DataFrame) else frame


def _pandas() -> Any:
    try:
        import pandas
    except ImportError:
        raise InputError("A data frame takes pandas: pip install pandas.") from None
    return pandas
