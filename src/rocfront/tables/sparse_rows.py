"""A sparse matrix as one Arrow column, in which each cell lists a row's stored entries."""

import sys
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits

_WIDTH = b"rocfront.width"
_MOST_WIDTH = 2**31 - 1


def is_sparse_matrix(data: Any) -> bool:
    """Whether ``data`` is a SciPy sparse matrix or array. Whoever made one has loaded SciPy already."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(data)


def as_sparse_rows(matrix: Any) -> Any:
    """The rows as a ``large_list<struct<column, value>>``, whose type holds the width. Duplicates are summed."""
    from scipy import sparse

    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"Expected rows and columns of real numbers; got {matrix.dtype} of shape {matrix.shape}.")
    width = matrix.shape[1]
    limits.check(width, _MOST_WIDTH, "The sparse matrix has {} columns", "Leave some out.")

    rows = sparse.csr_array(matrix.astype(np.float64, copy=True))
    rows.sum_duplicates()
    _refuse_non_finite(rows)

    fields = [pa.field("column", pa.int32(), metadata={_WIDTH: str(width)}), pa.field("value", pa.float64())]
    entries = pa.StructArray.from_arrays([pa.array(rows.indices, pa.int32()), pa.array(rows.data)], fields=fields)
    return pa.LargeListArray.from_arrays(pa.array(rows.indptr, pa.int64()), entries)


def _refuse_non_finite(rows: Any) -> None:
    finite = np.isfinite(rows.data)
    if finite.all():
        return

    entry = int(finite.argmin())
    row = np.searchsorted(rows.indptr, entry, side="right")
    raise InputError(
        f"The sparse matrix has {rows.data[entry]} in row {row:,}, column {rows.indices[entry] + 1:,}. "
        "It cannot hold NaN or infinity: replace them, or pass a dense table."
    )


def is_sparse_rows(arrow_type: Any) -> bool:
    """Whether an Arrow type is that of ``as_sparse_rows``."""
    if not pa.types.is_large_list(arrow_type) or not pa.types.is_struct(arrow_type.value_type):
        return False
    return any(_WIDTH in (field.metadata or {}) for field in arrow_type.value_type)


def as_csr(cells: Any) -> Any:
    """Some sparse rows as a ``scipy.sparse.csr_array`` of the first matrix's width. It owns its arrays."""
    from scipy import sparse

    width = int(cells.type.value_type.field("column").metadata[_WIDTH])
    lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
    starts = np.concatenate([[0], np.cumsum(lengths)])
    if starts[-1] < 2**31:  # Or SciPy would widen the columns to match.
        starts = starts.astype(np.int32)

    entries = pc.list_flatten(cells)
    columns = pc.struct_field(entries, "column").to_numpy()
    values = pc.struct_field(entries, "value").to_numpy()
    return sparse.csr_array((values, columns, starts), shape=(len(cells), width), copy=True)
