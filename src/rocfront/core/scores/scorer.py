"""What a score is: a function that ranks the rows of a feature matrix. It knows no threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.parts import Parts, background, evenly_drawn


class NoSqlError(Exception):
    """Raised for a form of score that cannot be written in SQL. Its argument is the form's tag."""


class Scorer:
    """Anything that gives each row a number, higher for the positive class."""

    __slots__ = ()

    exact: ClassVar[bool] = False
    """Whether the scores are free of rounding error, so that a threshold may fall between any two that differ."""

    def __call__(self, X: Any) -> Floats:
        """The score of each row of ``X``."""
        raise NotImplementedError


@dataclass(frozen=True)
class SqlFeature:
    """A feature as SQL: a number's ``value``, or the ``condition`` under which an indicator is 1."""

    value: str
    condition: str | None = None

    @classmethod
    def indicator(cls, condition: str) -> "SqlFeature":
        """The feature that is 1 where ``condition`` holds, and otherwise 0."""
        return cls(sql.case([(condition, "1e0")], "0e0"), condition)


@dataclass(frozen=True)
class Scale:
    """How a score is shown to users: under what name, and as ``direction * (score - origin)``."""

    name: str
    origin: float = 0.0
    direction: float = 1.0
    is_margin: bool = False
    """Whether the row's threshold is subtracted, so that the cut-off shown is 0."""

    def shown(self, score: float) -> float:
        """A score or a threshold, converted to this scale."""
        return self.direction * (score - self.origin) + 0.0


class Form(Scorer, msgspec.Struct, frozen=True, eq=False, tag_field="form", forbid_unknown_fields=True):
    """A score that is plain data, and so can be saved and exported: ``raw(x) + intercept``.

    A form's tag and field names are part of the model file's format.
    """

    intercept: float

    basis: ClassVar[str] = "linear"
    """The simplest basis that gives this form."""
    _scaling: ClassVar[tuple[str, ...]] = ()  # The fields in which the score is linear.

    @property
    def n_features(self) -> int:
        """The number of columns that the score takes."""
        raise NotImplementedError

    @property
    def is_data(self) -> bool:
        """Whether the score is plain data that can be saved. One that holds a user's function is not."""
        return True

    @property
    def risk(self) -> "Form":
        """The part of the score that ranks rows by probability alone. That is all of it, unless amounts count too."""
        return self

    @property
    def shows_points(self) -> bool:
        """Whether outputs give ``points`` beside the score."""
        return False

    @property
    def separable(self) -> "Separable | None":
        """The score as a sum of one term for each feature; None if the features interact."""
        return None

    def raw(self, X: Array) -> Floats:
        """The score without its intercept."""
        raise NotImplementedError

    def __call__(self, X: Array) -> Floats:
        """``raw(X) + intercept``."""
        return self.raw(X) + self.intercept

    def effects(self, X: Array, typical: Floats, columns: Sequence[slice]) -> Floats:
        """For each row and each slice of features: the score, less the score with those features set to ``typical``.

        This is what imputing a column would do to a row. Unlike ``in_parts``, the effects need not add up to the score.
        It scores the rows again for each slice, so forms override it to be quicker on wide tables.
        """
        scores = self.raw(X)
        changed = X.copy()
        effects = np.empty((len(X), len(columns)))
        for j, features in enumerate(columns):
            changed[:, features] = typical[features]
            effects[:, j] = scores - self.raw(changed)
            changed[:, features] = X[:, features]
        return effects

    def averages(self, X: Array, weights: Floats) -> list[Floats]:
        """The summary of the training rows that ``in_parts`` needs. It is saved, so it must disclose no row."""
        return [background(evenly_drawn(X, weights))]

    def in_parts(self, averages: Iterator[Floats]) -> Parts:
        """Split the score into a baseline and an attribution to each feature, consuming this form's ``averages``.

        The default approximates Shapley values with two orders of the features: each background row is changed into the
        row at hand one feature at a time, forwards or backwards by turns.
        """
        background_rows = next(averages)

        def of(X: Array) -> Floats:
            parts = np.zeros(X.shape)
            for turn, other in enumerate(background_rows):
                changed = np.tile(other, (len(X), 1))
                features = range(self.n_features)
                for feature in reversed(features) if turn % 2 else features:
                    parts[:, feature] -= self.raw(changed)
                    changed[:, feature] = X[:, feature]
                    parts[:, feature] += self.raw(changed)
            return parts / len(background_rows)

        return Parts(float(self(background_rows).mean()), of)

    def scaled(self, factor: float) -> Self:
        """The score times ``factor``."""
        terms = {name: np.multiply(getattr(self, name), factor) for name in self._scaling}
        return msgspec.structs.replace(self, intercept=float(self.intercept * factor), **terms)

    def scale(self, features: Sequence[str], threshold: float) -> Scale:
        """How to show the score to users. A fitted score has no units of its own, so it is shown less its threshold."""
        return Scale("its score", origin=threshold, is_margin=True)

    def plus(self, other: "Form") -> "Form | None":
        """The sum of two scores as a single score of this form, or None if they cannot be merged."""
        return None

    def widened(self, features: Ints, width: int) -> "Form":
        """Adapt the score to rows of ``width`` features, in which its own are at the indices ``features``."""
        raise NotImplementedError

    def sql_steps(self, features: Sequence[SqlFeature]) -> list[sql.Step]:
        """The intermediate values that a query must compute first, for ``sql_terms`` to refer to by name."""
        return []

    def sql_terms(self, features: Sequence[SqlFeature]) -> list[str]:
        """SQL expressions that add up to ``raw``."""
        raise NoSqlError(str(self.__struct_config__.tag))

    def sql_risk(self, score: str) -> str:
        """The SQL of ``risk``, given that of the score."""
        return score

    def onnx(self, graph: Graph, X: Tensor) -> Tensor:
        """Add the nodes that compute the score of ``X`` to an ONNX graph, and return their one column."""
        raise InputError(f"A {self.__struct_config__.tag} rule cannot go to ONNX.")

    def onnx_with_risk(self, graph: Graph, X: Tensor) -> tuple[Tensor, Tensor]:
        """Add the score to an ONNX graph as ``onnx`` does, and return both the score and its ``risk``."""
        score = self.onnx(graph, X)
        return score, score

    def python(self) -> Call:
        """The call that computes the score from a list of features, for the Python export."""
        raise NotImplementedError


class Separable(Form, frozen=True):
    """A score that is a sum of one term for each feature, and so has a formula that a person can read."""

    @property
    def separable(self) -> "Separable":
        """The score itself."""
        return self

    def terms(self, X: Array) -> Floats:
        """Each feature's contribution to each row's score, in the shape of ``X``."""
        raise NotImplementedError

    def terms_of(self, first: int, features: Floats) -> Floats:
        """The summed terms of consecutive features from index ``first``. ``features`` has a row for each of them."""
        own = slice(first, first + len(features))
        X = np.zeros((features.shape[1], self.n_features))
        X[:, own] = features.T
        return self.terms(X)[:, own].sum(axis=1)

    def raw(self, X: Array) -> Floats:
        """The sum of each row's terms."""
        return self.terms(X).sum(axis=1)

    def effects(self, X: Array, typical: Floats, columns: Sequence[slice]) -> Floats:
        """Each slice's terms less their values at ``typical``, so the rows need not be scored again."""
        terms = self.terms(X) - self.terms(typical[None])
        return np.column_stack([terms[:, features].sum(axis=1) for features in columns])

    def averages(self, X: Array, weights: Floats) -> list[Floats]:
        """The weighted mean of each feature's term."""
        return [weights @ self.terms(X) / weights.sum()]

    def in_parts(self, averages: Iterator[Floats]) -> Parts:
        """Attribute to each feature its term less that term's mean. For an additive score, these are Shapley values."""
        means = next(averages)
        return Parts(self.intercept + float(means.sum()), lambda X: self.terms(X) - means)

    def switched(self) -> tuple[Floats, Floats]:
        """Each feature's term when it is 0, and when it is 1."""
        off, on = self.terms(np.outer([0.0, 1.0], np.ones(self.n_features)))
        return off, on

    def formula_lines(self, feature: int, name: str, digits: int) -> list[tuple[str, str]]:
        """A numeric feature's term in words: pairs of what is added, and when or of what."""
        raise NotImplementedError

    def sql_term(self, feature: int, value: str) -> str:
        """A numeric feature's term in SQL, where ``value`` is the expression for the feature."""
        raise NotImplementedError

    def sql_terms(self, features: Sequence[SqlFeature]) -> list[str]:
        """One expression for each feature. An indicator's is a choice between two constants."""
        off, on = self.switched()
        terms = []
        for j, feature in enumerate(features):
            if feature.condition is None:
                terms.append(self.sql_term(j, feature.value))
            else:
                terms.append(sql.case([(feature.condition, sql.double(on[j]))], sql.double(off[j])))
        return terms
