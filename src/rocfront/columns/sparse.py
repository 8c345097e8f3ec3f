"""A sparse matrix as one column: a logistic score of all its entries, and its few fullest columns as they are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import Struct, structs

from rocfront.columns.column import Column, Learnt
from rocfront.core.ground.arrays import Array, Bools, Floats, Ints, places_in
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.ground.wording import plural
from rocfront.core.learning.sparse_logistic import Sparse, cross_fitted_logistic, sparse_rows
from rocfront.core.splitting.cross_fitting import CrossFitting, most_frequent
from rocfront.tables import limits
from rocfront.tables.sparse_rows import as_csr, is_sparse_rows

_MOST_FULL_COLUMNS = 30
_LEAST_SHARE_IF_FULL = 0.1
_AMPLE_ENTRIES = 20_000_000
_DIGITS = 6
# SciPy keeps a number for each column that it chooses among. Hashed features may have billions.
_WIDEST_TO_INDEX = 2**24


@dataclass(frozen=True, eq=False)
class SparseRows:
    """A matrix with a length, as a column's cells have."""

    X: Sparse

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def __getitem__(self, rows: Array | slice) -> "SparseRows":
        return SparseRows(self.X[rows])

    @property
    def rows(self) -> Ints:
        """The row of each stored entry."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.X.indptr))

    def totals(self, values: Floats) -> Floats:
        """For each row, the sum of the ``values`` that stand in for its entries."""
        return type(self.X)((values, self.X.indices, self.X.indptr), self.X.shape).sum(axis=1)

    def narrowed(self, columns: Ints) -> Sparse:
        """The matrix with only some ``columns``, which must be in rising order."""
        if self.X.shape[1] <= _WIDEST_TO_INDEX:
            return self.X[:, columns]
        places = places_in(columns, self.X.indices)
        kept = places < len(columns)
        return sparse_rows(self.X.data[kept], self.rows[kept], places[kept], (len(self), len(columns)))


@stored("sparse-column")
class SparseColumn(Column, Struct, frozen=True, dict=True, tag_field="kind", tag="sparse", forbid_unknown_fields=True):
    """The product of ``weights`` with the matrix's ``columns``; then each of the ``full`` ones. Places are from 0."""

    name: str
    width: int
    columns: list[int] = []
    weights: list[float] = []
    full: list[int] = []

    is_quantity = False
    cross_fits = True
    takes_lists = True
    suits_cards = False

    def __post_init__(self) -> None:
        if len(self.weights) != len(self.columns):
            raise ValueError("each column of the matrix needs a weight")

    @property
    def kind(self) -> str:
        """A sparse matrix is shown as a column of vectors."""
        return "vector"

    def parse(self, written: Any) -> SparseRows:
        """The matrix, which must be as wide as in training."""
        if written.null_count == len(written):
            nothing = np.empty(0)
            return SparseRows(sparse_rows(nothing, nothing, nothing, (len(written), self.width)))
        X = as_csr(written) if is_sparse_rows(written.type) else None
        if X is None or X.shape[1] != self.width:
            raise InputError(f"The rule takes a sparse matrix of {plural(self.width, 'column')}, as in training.")
        X.eliminate_zeros()
        return SparseRows(X)

    def missing(self, cells: SparseRows) -> Bools:
        """No row is missing, since an entry that is not stored is 0."""
        return np.zeros(len(cells), bool)

    def as_numbers(self, cells: SparseRows) -> Array:
        """Each row's product with one fixed direction, which serves as a hash."""
        return cells.totals(cells.X.data * np.sin(cells.X.indices + 1.0))

    def learn(self, cells: SparseRows, training: CrossFitting, min_level_rows: int) -> Learnt:
        """Fit a logistic regression to the columns, each scaled so that its entries have a mean square of 1."""
        used, counts = np.unique(cells.X.indices, return_counts=True)
        kept = np.sort(most_frequent(counts, 1, limits.MOST_SPARSE_COLUMNS))
        X = cells.narrowed(used[kept])
        scales = np.sqrt(np.bincount(X.indices, X.data**2, len(kept)) / counts[kept])
        X.data /= scales[X.indices]

        coef, out_of_fold = cross_fitted_logistic(X, training)
        weights = [float(f"{weight:.{_DIGITS}g}") for weight in coef / scales]
        full = np.sort(used[most_frequent(counts, _LEAST_SHARE_IF_FULL * len(cells), _MOST_FULL_COLUMNS)])
        return Learnt(
            structs.replace(self, columns=used[kept].tolist(), weights=weights, full=full.tolist()), out_of_fold[None]
        )

    def rows_wanted(self, cells: SparseRows) -> int:
        """Enough rows for twenty million entries."""
        return round(_AMPLE_ENTRIES / max(cells.X.nnz / len(cells), 1))

    @property
    def numbers(self) -> int:
        """The score and each full column are numeric features."""
        return 1 + len(self.full)

    @property
    def features(self) -> list[str]:
        """The names of the features, such as "score of matrix" and "matrix[7]"."""
        return [f"score of {self.name}", *(f"{self.name}[{column}]" for column in self.full)]

    @cached_property
    def _arrays(self) -> tuple[Ints, Floats]:
        return np.array(self.columns, np.int64), np.array(self.weights)

    def encode(self, cells: SparseRows, out: Floats) -> None:
        """Weigh each row's entries, and copy those of the full columns."""
        columns, weights = self._arrays
        full = cells.narrowed(np.array(self.full, np.int64)).tocoo()
        out[:] = 0
        out[0] = cells.narrowed(columns) @ weights
        out[1 + full.col, full.row] = full.data

    def rankings(self, cells: SparseRows, codes: Array) -> list[Floats]:
        """Give nothing to check for leakage, since the matrix is the whole table."""
        return []

    def watched(self, cells: SparseRows) -> Floats:
        """The length of each row, as a vector."""
        return np.sqrt(cells.totals(cells.X.data**2))

    def spelt(self, cells: SparseRows) -> Any:
        """The column whose entry raises each row's score most, such as "marked in column 7"."""
        columns, weights = self._arrays
        effects = cells.X.data * np.append(weights, 0)[places_in(columns, cells.X.indices)]
        phrases = []
        for start, stop in pairwise(cells.X.indptr):
            is_raised = stop > start and effects[start:stop].max() > 0
            phrases.append(
                f"marked in column {cells.X.indices[start + effects[start:stop].argmax()]}" if is_raised else "as it is"
            )
        return pa.array(phrases, pa.string())

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """Refuse, since SQL has no such column."""
        raise InputError("A rule on a sparse matrix cannot go to SQL. Use --format python.")

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``sparse_features`` with this column's weights."""
        return Call(sparse_features, weights=dict(zip(self.columns, self.weights, strict=True)), full=self.full)


def sparse_features(cell: dict[int, float], weights: dict[int, float], full: list[int]) -> list[float]:
    """The features of one row, which is given as a dict from the places of its columns to their values."""
    score = math.fsum(value * weights.get(column, 0.0) for column, value in cell.items())
    return [score, *(float(cell.get(column, 0.0)) for column in full)]
