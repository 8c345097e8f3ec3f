"""Scores of different forms, added."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, Self, cast

import numpy as np

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.parts import Parts
from rocfront.core.scores.scorer import Form, Scorer, SqlFeature


@stored("sum")
class Sum(Form, frozen=True, tag="sum"):
    """The sum of several scores of the same features, plus an intercept."""

    parts: list[Scorer]
    """Each is a ``Form``. A file's reader looks up its tag, which it does for this type alone."""

    def __post_init__(self) -> None:
        if len({part.n_features for part in self.forms}) != 1:
            raise ValueError("the parts of a sum must take the same columns")

    @property
    def forms(self) -> list[Form]:
        """``parts``, typed as the forms that they are."""
        return cast("list[Form]", self.parts)

    @property
    def basis(self) -> str:  # type: ignore[override]
        """The basis of the most complex part."""
        return self.forms[-1].basis  # The parts run from the simplest.

    @property
    def n_features(self) -> int:
        """The number of columns, which is the same for every part."""
        return self.forms[0].n_features

    def raw(self, X: Array) -> Floats:
        """The sum of the parts' scores, including their own intercepts."""
        return reduce(np.add, [part(X) for part in self.parts])

    def effects(self, X: Array, typical: Floats, columns: Sequence[slice]) -> Floats:
        """The sum of the parts' effects."""
        return np.sum([part.effects(X, typical, columns) for part in self.forms], axis=0)

    def averages(self, X: Array, weights: Floats) -> list[Floats]:
        """The averages of each form in turn, in one list."""
        return [each for form in self.forms for each in form.averages(X, weights)]

    def in_parts(self, averages: Iterator[Floats]) -> Parts:
        """Add up the forms' baselines, and their attributions."""
        own = [form.in_parts(averages) for form in self.forms]
        return Parts(
            self.intercept + sum(each.baseline for each in own), lambda X: reduce(np.add, (each.of(X) for each in own))
        )

    def scaled(self, factor: float) -> Self:
        """Multiply the intercept and every part by ``factor``."""
        return type(self)(self.intercept * factor, [part.scaled(factor) for part in self.forms])

    @property
    def is_data(self) -> bool:
        """Whether every part is plain data that can be saved."""
        return all(part.is_data for part in self.forms)

    def sql_steps(self, features: Sequence[SqlFeature]) -> list[sql.Step]:
        """The intermediate values of every part, in order."""
        return [step for part in self.forms for step in part.sql_steps(features)]

    def sql_terms(self, features: Sequence[SqlFeature]) -> list[str]:
        """Each part's intercept, followed by its terms."""
        terms = []
        for part in self.forms:
            terms += [sql.double(part.intercept), *part.sql_terms(features)]
        return terms

    def onnx(self, graph: Graph, X: Tensor) -> Tensor:
        """The sum of the forms' scores, in an ONNX graph."""
        return graph("Sum", *(form.onnx(graph, X) for form in self.forms), float(self.intercept))

    def python(self) -> Call:
        """A call of ``sum_score``, with a nested call for each part."""
        return Call(sum_score, intercept=self.intercept, parts=[part.python() for part in self.forms])


def sum_score(x: list[float], intercept: float, parts: list[Any]) -> float:
    """The intercept plus each part's score of the row ``x``."""
    return intercept + math.fsum(part(x) for part in parts)


def total(forms: Sequence[Form]) -> Form:
    """The sum of some scores, in as few parts as their forms allow."""
    parts: list[Form] = []
    for form in forms:
        for i, part in enumerate(parts):
            merged = part.plus(form)
            if merged is not None:
                parts[i] = merged
                break
        else:
            parts.append(form)
    if len(parts) == 1:
        return parts[0]
    return Sum(0.0, list(parts))
