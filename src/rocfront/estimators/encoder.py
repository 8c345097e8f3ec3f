"""The commands' column encoding, as a scikit-learn transformer."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rocfront.api.arguments import names, python_call
from rocfront.core.deciding.cases import UNLABELLED, Cases
from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.errors import InputError, whole
from rocfront.core.ground.pickling import public
from rocfront.dataset.drawn import joined_columns
from rocfront.dataset.roles import Roles
from rocfront.dataset.runner import Runner
from rocfront.dataset.tally import Tally
from rocfront.estimators.pickles import VersionedPickle
from rocfront.jobs.inspect import inspect_columns
from rocfront.report.findings import warn
from rocfront.tables.options import ReadOptions
from rocfront.tables.table import open_table


@public
class TableEncoder(VersionedPickle, TransformerMixin, BaseEstimator):
    """Turns a pandas or polars frame into numbers, as ``rocfront fit`` does.

    Gaps in numbers get the training median and an indicator. Codes such as -9999 get indicators too, and
    wild values are clipped. Levels get indicators, with rare ones pooled and
    unseen ones counted and scored as the commonest. Identifiers, dates and free text are left out. Columns are
    matched by name.

    Parameters
    ----------
    categorical, ignore : names of columns to read as levels, and to leave out
    na : more spellings of a gap
    min_level_rows : levels of fewer rows are pooled, and their names are not kept. ``rocfront fit`` takes 5.

    Attributes
    ----------
    columns_ : each column's ``name``, ``kind``, ``missing`` count and ``why``
    """

    min_level_rows: int = 1

    def __init__(
        self,
        *,
        categorical: Iterable[str] | None = None,
        ignore: Iterable[str] | None = None,
        na: Iterable[str] | None = None,
        min_level_rows: int = 1,
    ) -> None:
        self.categorical = categorical
        self.ignore = ignore
        self.na = na
        self.min_level_rows = min_level_rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Judge each column, and learn its fill or its levels."""
        X = self._table_like(X)
        with python_call(), open_table(X, ReadOptions.of(na=self.na)) as table:
            roles = Roles(categorical=names(self.categorical, X), ignore=names(self.ignore, X))
            read = inspect_columns(Runner(table), roles)
            reading, blank = read.reading, read.encoding
            if not blank.columns:
                raise InputError("X has no column that can be encoded. Name one in `categorical` to read it as levels.")
            request = blank.request()
            batches = list(table.batches(replace(request, na_levels=request.text)))
        columns = {name: joined_columns([batch[name] for batch in batches]) for name in blank.names}
        everyone = Cases(np.full(reading.rows, UNLABELLED))
        self._encoding, self.columns_ = (
            blank.fit(blank.parse(columns), everyone, whole("min_level_rows", self.min_level_rows)),
            reading.columns,
        )
        self._raw_durations = False  # Only an encoder of format 1 counts a duration in its own unit.
        validate_data(self, X, skip_check_array=True)
        warn([*reading.warnings, *reading.notes])
        return self

    def transform(self, X: Any) -> Floats:
        """One row of numbers for each row of ``X``."""
        check_is_fitted(self)
        X, tally, parts = self._table_like(X), Tally(), [np.empty((0, self._encoding.width))]
        if isinstance(X, np.ndarray):
            validate_data(self, X, skip_check_array=True, reset=False)
            X = {column.name: cells for column, cells in zip(self.columns_, X.T, strict=True)}
        with (
            python_call(),
            open_table(X, replace(ReadOptions.of(na=self.na), raw_durations=self._raw_durations)) as table,
        ):
            for batch in table.batches(self._encoding.request()):
                frame = self._encoding.parse(batch)
                tally.merge(Tally.of_new_rows(batch, self._encoding, frame))
                parts.append(self._encoding.transform(frame))
        warn(tally.about_new_rows(self._encoding))
        return np.concatenate(parts)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Names such as "age", "age is missing" and "job = clerk"."""
        check_is_fitted(self)
        return np.array(self._encoding.features, dtype=object)

    @staticmethod
    def _table_like(X: Any) -> Any:
        return X if hasattr(X, "columns") else check_array(X, dtype=None, ensure_all_finite=False)
