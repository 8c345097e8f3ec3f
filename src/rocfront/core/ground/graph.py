"""What an ONNX export is made of: nodes and constants, as plain values. Only the export itself imports onnx."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, NewType

import numpy as np
from numpy.typing import ArrayLike

from rocfront.core.ground.arrays import Array

Tensor = NewType("Tensor", str)
"""The name of a value in a graph. Its first axis runs over the rows."""
# ONNX's codes of types.
DOUBLE, INT64 = 11, 7


@dataclass(frozen=True)
class Node:
    """One operator of ONNX, by its name there."""

    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


@dataclass
class Graph:
    """An ONNX graph being built. A call such as ``graph("Add", x, 1.0)`` adds a node, and its constants."""

    nodes: list[Node] = field(default_factory=list)
    constants: dict[str, Array] = field(default_factory=dict)

    def __call__(self, operator: str, *inputs: Tensor | ArrayLike, **attributes: Any) -> Tensor:
        """Add a node, and return its output."""
        return self.several(operator, 1, *inputs, **attributes)[0]

    def several(self, operator: str, count: int, *inputs: Tensor | ArrayLike, **attributes: Any) -> list[Tensor]:
        """Add a node, and return its ``count`` outputs."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        outputs = [f"rocfront/{operator}_{len(self.nodes)}_{place}" for place in range(count)]
        self.nodes.append(Node(operator, names, outputs, attributes))
        return list(map(Tensor, outputs))

    def _constant(self, value: ArrayLike) -> str:
        name = f"rocfront/constant_{len(self.constants)}"
        self.constants[name] = np.asarray(value)
        return name

    def beside(self, tensors: Sequence[Tensor]) -> Tensor:
        """Concatenate tables of the same rows side by side."""
        return tensors[0] if len(tensors) == 1 else self("Concat", *tensors, axis=1)

    def all_of(self, conditions: Sequence[Tensor]) -> Tensor:
        """Whether every one of the conditions holds."""
        return reduce(partial(self, "And"), conditions)

    def columns(self, table: Tensor, places: ArrayLike) -> Tensor:
        """Select some columns of a table."""
        return self("Gather", table, np.asarray(places, np.int64), axis=1)

    def affine(self, table: Tensor, coef: ArrayLike, offset: ArrayLike = 0.0) -> Tensor:
        """``table @ coef + offset``. A vector of ``coef`` gives one column."""
        matrix = np.asarray(coef, float)
        product = self("MatMul", table, matrix[:, None] if matrix.ndim == 1 else matrix)
        return self("Add", product, np.asarray(offset, float)) if np.any(offset) else product

    def looked_up(self, keys: Tensor, places: Mapping[Any, int], otherwise: int) -> Tensor:
        """Map a column of words or whole numbers to their ``places``, and any other key to ``otherwise``."""
        kind = "strings" if any(isinstance(key, str) for key in places) else "int64s"
        table = {f"keys_{kind}": list(places) or [-1], "values_int64s": list(places.values()) or [otherwise]}
        return self("LabelEncoder", keys, default_int64=otherwise, **table)

    def lines(self, table: ArrayLike, places: Tensor) -> Tensor:
        """For each of a column of ``places``, that line of a table of constants."""
        return self("GatherND", np.asarray(table), places)

    def cut(self, texts: Tensor, mark: str) -> tuple[Tensor, Tensor]:
        """Split each text at its first ``mark``. The second part has one more mark at its end, if there was one."""
        ended = self("StringConcat", texts, np.array([mark]))
        pieces, _ = self.several("StringSplit", 2, ended, delimiter=mark, maxsplit=1)
        return self("Gather", pieces, 0, axis=2), self("Gather", pieces, 1, axis=2)

    def trimmed(self, texts: Tensor) -> Tensor:
        """Texts without their outer spaces."""
        words, _ = self.several("StringSplit", 2, texts, maxsplit=0)
        # Where every text is empty, there is no first word.
        blanks = self("Expand", np.array([""]), self("Shape", self("Unsqueeze", texts, [2])))
        return self("Gather", self("Concat", words, blanks, axis=2), 0, axis=2)

    def lowered(self, texts: Tensor) -> Tensor:
        """Texts with their ASCII letters in lower case. Any other locale may be missing where the graph runs."""
        padded = self("Concat", np.array([""]), self("Reshape", texts, [-1]), axis=0)  # It refuses an empty list.
        flat = self("StringNormalizer", padded, case_change_action="LOWER", locale="C")
        return self("Reshape", self("Slice", flat, [1], [2**62]), self("Shape", texts), allowzero=1)
