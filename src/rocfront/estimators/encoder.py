"""The commands' column encoding, as a scikit-learn transformer."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rocfront.api.arguments import names, python_call
from rocfront.core.ground.arrays import Array, Floats, refuse_two_orders
from rocfront.core.ground.errors import InputError, whole
from rocfront.core.ground.pickling import public
from rocfront.core.measuring.cases import UNLABELLED
from rocfront.core.splitting.examples import Examples
from rocfront.dataset.drawn import joined_columns
from rocfront.dataset.features import TableFeatures
from rocfront.dataset.runner import Runner
from rocfront.dataset.tally import Tally
from rocfront.estimators.identifiers import ends_of_numberings, groups_of, hand_on, refuse_next_numbers
from rocfront.estimators.labels import unit_keys
from rocfront.estimators.pickles import VersionedPickle
from rocfront.jobs.inspect import inspect_columns
from rocfront.options.request import Request
from rocfront.report.findings import warn
from rocfront.tables.levels import Levels
from rocfront.tables.names import unnamed
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.memory import arrow_column
from rocfront.tables.table import open_table


@public
class TableEncoder(VersionedPickle, TransformerMixin, BaseEstimator):
    """A transformer that turns a pandas or polars frame into numbers, as ``rocfront fit`` does.

    Missing numbers get the training median and an indicator. Special values such as -9999 get indicators too, and
    outliers are clipped. Categorical levels get indicators; rare ones are pooled, and unseen ones are counted and
    scored as the commonest. A list of numbers gives that many columns. Columns are matched by name.

    Identifiers are left out, and so is a column that is found to identify groups of rows, such as patients. An
    :class:`AutoClassifier` or :class:`CertifiedClassifier` that is then fitted to the same ``y``, as in a pipeline,
    keeps those groups together.

    Given two classes in ``y``, it also learns a target encoding for columns with many levels, the parts of dates
    that help, and the words of ``text``. ``fit_transform`` then gives each row values that were learnt from other
    rows, and so differs from ``fit`` followed by ``transform``. Without ``y``, the 100 commonest levels get
    indicators, and dates are left out.

    Parameters
    ----------
    categorical, ignore : list of str, optional
        The columns to read as categorical, and the columns to leave out.
    text : list of str, optional
        The columns of free text, whose words are to be used.
    na : list of str, optional
        More spellings of a missing value.
    min_level_rows : int, default 1
        Levels with fewer rows are pooled, and their names are not kept. ``rocfront fit`` uses 5.

    Attributes
    ----------
    columns_ : list
        Each column's ``name``, ``kind``, ``missing`` count and ``why``.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> make_pipeline(rf.TableEncoder(), rf.AutoClassifier()).fit(loans.drop(columns="status"), loans["status"])
    """

    min_level_rows: int = 1
    text: Iterable[str] | None = None
    _ends: Mapping[Any, float] = {}

    def __init__(
        self,
        *,
        categorical: Iterable[str] | None = None,
        ignore: Iterable[str] | None = None,
        text: Iterable[str] | None = None,
        na: Iterable[str] | None = None,
        min_level_rows: int = 1,
    ) -> None:
        self.categorical = categorical
        self.ignore = ignore
        self.text = text
        self.na = na
        self.min_level_rows = min_level_rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def fit(self, X: Any, y: Any = None, *, groups: ArrayLike | None = None) -> Self:
        """Judge each column, and learn its fill, its levels or its words."""
        self._learn(X, y, groups)
        return self

    def fit_transform(self, X: Any, y: Any = None, *, groups: ArrayLike | None = None) -> Floats:
        """Fit, and encode the same rows with no help from their own labels, or from those of their ``groups``."""
        features, examples = self._learn(X, y, groups)
        return features.encode(examples, examples.places)

    def _learn(self, X: Any, y: Any, groups: ArrayLike | None) -> tuple[TableFeatures, Examples]:
        X = self._table_like(X)
        with python_call(), open_table(X, ReadOptions.of(na=self.na)) as table:
            asked = Request(
                categorical=names(self.categorical, X), ignore=names(self.ignore, X), text=names(self.text, X)
            )
            read = inspect_columns(Runner(table), asked)
            codes = _codes(X, y, read.reading.rows)
            groups, their_column = groups_of(X, groups, codes, asked.as_features)
            if their_column in read.encoding.names:
                read = inspect_columns(Runner(table), replace(asked, group=their_column))
            reading, blank = read.reading, read.encoding
            if not blank.columns:
                raise InputError("X has no column that can be encoded. Name one in `categorical` to read it as levels.")
            request = blank.request()
            batches = list(table.batches(replace(request, na_levels=request.text)))

        columns = {name: joined_columns([batch[name] for batch in batches]) for name in blank.names}
        doubtful = read.open_to_doubt(columns) if (codes != UNLABELLED).all() else {}
        least = whole("min_level_rows", self.min_level_rows)
        features = TableFeatures(blank, blank.parse(columns), doubtful, {}, least, must_vary=False)
        examples = Examples.of(features, codes, 0, unit_keys(groups, len(codes), 0))
        with python_call():
            fitted = features.learnt(examples)
        if not fitted.encoding.columns:
            raise InputError("X has only dates, and no part of them is known to help.")

        self._encoding, self.columns_ = fitted.encoding, features.records(examples, reading.columns)
        numeric = [column.name for column in fitted.encoding.columns if column.is_quantity]
        self._ends = {name: end for name, end in ends_of_numberings(X, ()).items() if name in numeric}
        self._raw_durations = False  # Only an encoder of format 1 counts a duration in its own unit.
        validate_data(self, X, skip_check_array=True)
        warn([*reading.warnings, *(note for note in reading.notes if note.code != "unread-text")])
        hand_on(y, groups)
        return features, examples

    def transform(self, X: Any) -> Floats:
        """One row of numbers for each row of ``X``."""
        check_is_fitted(self)
        refuse_next_numbers(X, self._ends)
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
        """Names such as "age", "age is missing" and "job = clerk". ``input_features`` names an array's columns."""
        check_is_fitted(self)
        if input_features is None:
            return np.array(self._encoding.features, dtype=object)

        given, known = list(map(str, input_features)), getattr(self, "feature_names_in_", None)
        if len(given) != self.n_features_in_:
            raise InputError(
                f"input_features should have length equal to number of features ({self.n_features_in_}), "
                f"got {len(given)}."
            )
        if known is not None and given != list(known):
            raise InputError("input_features is not equal to feature_names_in_. Leave it out.")
        new_names = {} if known is not None else {unnamed(place): name for place, name in enumerate(given)}
        column = re.compile(r"(?<!= )\bcolumn_\d+\b")  # After an equals sign, such a word is a level.
        renamed = (
            column.sub(lambda found: new_names.get(found[0], found[0]), name) for name in self._encoding.features
        )
        return np.array(list(renamed), dtype=object)

    @staticmethod
    def _table_like(X: Any) -> Any:
        return X if hasattr(X, "columns") else check_array(X, dtype=None, ensure_all_finite=False)


def _codes(X: Any, y: Any, rows: int) -> Array:
    """1 for the greater of two labels, and 0 for the other. Any other ``y`` counts as none."""
    if y is not None and np.asarray(y).shape == (rows,):
        refuse_two_orders(X, y)
        labels = Levels.of(arrow_column(np.asarray(y)))
        if len(labels.keys) == 2 and labels.codes.min() >= 0:
            return (labels.codes == np.argmax(labels.keys)).astype(np.uint8)
    return np.full(rows, UNLABELLED)
