"""A neural network with one hidden layer of rectified linear units."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from msgspec import structs

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats, Ints, check_shapes
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call, dot, interpolate
from rocfront.core.scores.additive import Additive
from rocfront.core.scores.parts import Parts, background, evenly_drawn, secant
from rocfront.core.scores.scorer import Form, SqlFeature

_ROWS_A_BLOCK = 8192


@stored("network")
class Network(Form, frozen=True, tag="network"):
    """``max(z @ weights + biases, 0) @ outputs + intercept``. Each ``z`` is one of ``curves``, of one of ``inputs``."""

    width: int
    inputs: list[int]
    """The feature that each curve takes. One feature may have several."""
    curves: Additive
    weights: Floats
    biases: Floats
    outputs: Floats

    basis = "trees"
    _scaling = ("outputs",)

    def __post_init__(self) -> None:
        units = self.biases.size
        check_shapes((self.weights, (len(self.inputs), units)), (self.biases, (units,)), (self.outputs, (units,)))
        if self.curves.n_features != len(self.inputs) or not all(0 <= each < self.width for each in self.inputs):
            raise ValueError("each input of a network is a curve of one feature")

    @property
    def n_features(self) -> int:
        """The number of features, including any that it does not take."""
        return self.width

    def raw(self, X: Array) -> Floats:
        """The weighted sum of the units."""
        if len(X) <= _ROWS_A_BLOCK:
            return self._output(self._inputs(X) @ self.weights)
        blocks = (X[start : start + _ROWS_A_BLOCK] for start in range(0, len(X), _ROWS_A_BLOCK))
        return np.concatenate([self._output(self._inputs(block) @ self.weights) for block in blocks])

    def _inputs(self, X: Array) -> Floats:
        return self.curves.terms(X[:, self.inputs])

    def _output(self, sums: Floats) -> Floats:
        return np.maximum(sums + self.biases, 0) @ self.outputs

    def effects(self, X: Array, typical: Floats, columns: Sequence[slice]) -> Floats:
        """The result of ``Form.effects``, from updating the units' sums for only the inputs in each slice."""
        Z, effects = self._inputs(X), np.zeros((len(X), len(columns)))
        sums, excess = Z @ self.weights, Z - self._inputs(typical[None])
        scores, inputs = self._output(sums), np.array(self.inputs)
        for place, features in enumerate(columns):
            own = (features.start <= inputs) & (inputs < features.stop)
            if own.any():
                effects[:, place] = scores - self._output(sums - excess[:, own] @ self.weights[own])
        return effects

    def averages(self, X: Array, weights: Floats) -> list[Floats]:
        """Background rows for ``in_parts``, as values of the input curves."""
        return [background(self._inputs(evenly_drawn(X, weights)))]

    def in_parts(self, averages: Iterator[Floats]) -> Parts:
        """Attribute by DeepLIFT's rescale rule (Shrikumar et al., 2017), averaged over the background rows."""
        others = next(averages)
        other_sums = others @ self.weights + self.biases

        def of(X: Array) -> Floats:
            Z = self._inputs(X)
            sums, by_input = Z @ self.weights + self.biases, np.zeros(Z.shape)
            for other, own in zip(others, other_sums, strict=True):
                slopes = secant(np.maximum(sums, 0) - np.maximum(own, 0), sums - own)
                by_input += (Z - other) * ((slopes * self.outputs) @ self.weights.T)
            parts = np.zeros((self.width, len(X)))
            np.add.at(parts, self.inputs, by_input.T)
            return parts.T / len(others)

        return Parts(self.intercept + float(self._output(others @ self.weights).mean()), of)

    def widened(self, features: Ints, width: int) -> Self:
        """Adapt the network to wider rows, by renumbering its inputs."""
        return structs.replace(self, width=width, inputs=features[self.inputs].tolist())

    def sql_steps(self, features: Sequence[SqlFeature]) -> list[sql.Step]:
        """Two steps of SQL: the input curves, and then each unit's weighted sum."""
        curves = enumerate(self.inputs)
        inputs = {f"rocfront: input {j}": self.curves.sql_term(j, features[feature].value) for j, feature in curves}
        sums = {}
        for unit, (weights, bias) in enumerate(zip(self.weights.T, self.biases, strict=True)):
            terms = [f"{sql.double(weight)} * {sql.field(name)}" for weight, name in zip(weights, inputs, strict=True)]
            sums[_sql_unit(unit)] = sql.added([sql.double(bias), *terms])
        return [sql.Computed(inputs), sql.Computed(sums)]

    def sql_terms(self, features: Sequence[SqlFeature]) -> list[str]:
        """An expression for each unit: its rectified sum times its output weight."""
        sums = (sql.field(_sql_unit(unit)) for unit in range(len(self.outputs)))
        pairs = zip(sums, self.outputs, strict=True)
        return [sql.case([(f"{total} > 0", f"{sql.double(output)} * {total}")], "0e0") for total, output in pairs]

    def onnx(self, graph: Graph, X: Tensor) -> Tensor:
        """The score in an ONNX graph. The curves and the units' sums take a single matrix product."""
        sums = self.curves.onnx_times(graph, graph.columns(X, self.inputs), self.weights, self.biases)
        return graph.affine(graph("Max", sums, 0.0), self.outputs, self.intercept)

    def python(self) -> Call:
        """A call of ``network_score``."""
        curves = list(zip(self.inputs, self.curves.knots, self.curves.values, strict=True))
        units = list(zip(self.weights.T, self.biases, self.outputs, strict=True))
        return Call(network_score, intercept=self.intercept, curves=curves, units=units)


def _sql_unit(unit: int) -> str:
    return f"rocfront: unit {unit}"


def network_score(x: list[float], intercept: float, curves: list[Any], units: list[Any]) -> float:
    """The intercept plus what each rectified unit makes of some curves of the row ``x``."""
    z = [interpolate(x[feature], knots, values) for feature, knots, values in curves]
    return intercept + math.fsum(output * max(dot(weights, z) + bias, 0) for weights, bias, output in units)
