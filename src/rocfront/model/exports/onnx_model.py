"""A rule as an ONNX graph, from the table's own columns to its score and its label."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rocfront._version import __version__
from rocfront.columns.column import Column
from rocfront.core.ground.arrays import Array
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.graph import Graph, Node, Tensor
from rocfront.core.scores.additive import Additive
from rocfront.model.exports.export import Export
from rocfront.model.saved_model import SavedModel
from rocfront.tables.options import missing_spellings

_OPSETS = {"": 21, "ai.onnx.ml": 5}
_OF_ML = ("LabelEncoder", "TreeEnsemble")
_IR_VERSION = 10


def to_onnx(model: SavedModel, probability: Additive | None = None, *, iso_dates: bool = False) -> Export:
    """A graph with an input of shape ``[N, 1]`` for each column. ``probability`` maps a risk to log-odds."""
    if model.calendar is not None:
        raise InputError("An alarm remembers the last flag, and ONNX has no memory. Use --format python or sql.")
    columns = [*model.encoding.columns, *(part.as_column for part in model.threshold_parts)]
    findings = [finding for column in columns for finding in column.check_typed_export(iso_dates=iso_dates)]
    taken = [
        "score",
        "prediction",
        *(["points"] if model.form.shows_points else []),
        *(["probability"] if probability else []),
    ]
    inputs = {column.name: Tensor(_input_name(model.heading(column.name), taken)) for column in columns}

    graph = Graph()
    cells = inputs | _normalised(graph, columns, inputs)
    features = _features(graph, model, cells)
    score, risk = model.form.onnx_with_risk(graph, features)
    # 0 for a row that has a score, and NaN for any other.
    nothing = graph("Mul", graph("ReduceSum", features, [1]), 0.0)
    if model.encoding.needs_a_value:
        all_missing = graph("ReduceMin", graph.columns(features, model.encoding.missing_indicators()), [1])
        nothing = graph("Where", graph("Equal", all_missing, 1.0), np.nan, nothing)

    outputs = _decided(graph, model, graph("Add", score, nothing), cells)
    if model.form.shows_points:
        outputs["points"] = graph("Sub", nothing, score)
    if probability is not None:
        odds_against = graph("Exp", graph("Neg", probability.onnx(graph, risk)))
        outputs["probability"] = graph("Add", graph("Reciprocal", graph("Add", odds_against, 1.0)), nothing)
    is_text = {inputs[column.name]: column.is_text for column in columns}
    return Export(_serialised(graph, is_text, outputs), findings)


def _input_name(heading: str, outputs: list[str]) -> str:
    """No two values of a graph may have one name."""
    return f"input_{heading}" if heading in outputs else heading


def _normalised(graph: Graph, columns: Sequence[Column], inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The columns of text, trimmed, and in lower case unless they keep theirs."""
    cells: dict[str, Tensor] = {}
    for is_cased in (False, True):
        names = [column.name for column in columns if column.is_text and column.cased == is_cased]
        if names:
            texts = graph.trimmed(graph.beside([inputs[name] for name in names]))
            texts = texts if is_cased else graph.lowered(texts)
            cells |= zip(names, graph.several("Split", len(names), texts, axis=1, num_outputs=len(names)), strict=True)
    return cells


def _features(graph: Graph, model: SavedModel, cells: Mapping[str, Tensor]) -> Tensor:
    encoding, by_kind = model.encoding, defaultdict[type[Column], list[Column]](list)
    for column in encoding.columns:
        if column.features:
            by_kind[type(column)].append(column)
    slices = dict(zip(encoding.names, encoding.slices(), strict=True))

    tables, places = [], []
    for kind, columns in by_kind.items():
        tables.append(
            kind.onnx_together(
                graph, [(each, cells[each.name], missing_spellings(each.name, model.na)) for each in columns]
            )
        )
        places += [place for each in columns for place in range(encoding.width)[slices[each.name]]]
    if encoding.joint is not None:
        many = encoding.many_levelled.items()
        slots = {
            name: column.onnx_slots(graph, cells[name], missing_spellings(name, model.na)) for name, column in many
        }
        tables.append(encoding.joint.onnx(graph, slots))
        places += range(len(places), encoding.width)
    features = graph.beside(tables)
    return features if places == sorted(places) else graph.columns(features, np.argsort(places))


def _decided(graph: Graph, model: SavedModel, score: Tensor, cells: Mapping[str, Tensor]) -> dict[str, Tensor]:
    negative, positive, undecided = (np.array([answer]) for answer in model.answers)
    threshold: Tensor | float = float(model.decision.cut.upper)
    if model.per is not None and model.decision.by_segment:
        # A level's slot is its place less 1. Any other row has the place -1, and so takes the last cut.
        slots = [part.as_column.onnx_slots(graph, cells[part.name], (), missing=-2, new=-2) for part in model.per.parts]
        uppers = np.array([cut.upper for cut in model.decision.cuts], float)
        threshold = graph.lines(uppers[model.per.lookup][..., None], graph("Add", graph.beside(slots), 1))
    margin = graph("Sub", score, threshold)
    unflagged = graph("Where", graph("LessOrEqual", margin, -float(model.decision.cut.width)), negative, undecided)
    return {"score": margin, "prediction": graph("Where", graph("Greater", margin, 0.0), positive, unflagged)}


def _serialised(graph: Graph, is_text: Mapping[Tensor, bool], outputs: Mapping[str, Tensor]) -> bytes:
    try:
        from onnx import TensorProto, helper, numpy_helper
    except ImportError:
        raise InputError(
            "--format onnx needs the onnx package. Install it with pip install 'rocfront[onnx]'."
        ) from None

    def column(name: str, holds_text: bool) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.STRING if holds_text else TensorProto.DOUBLE, ["N", 1])

    def as_tensor(values: Array, name: str | None = None) -> Any:
        return numpy_helper.from_array(values.astype(object) if values.dtype.kind == "U" else values, name)

    def as_node(node: Node) -> Any:
        attributes = {
            name: as_tensor(value) if isinstance(value, np.ndarray) else value
            for name, value in node.attributes.items()
        }
        domain = "ai.onnx.ml" if node.operator in _OF_ML else ""
        return helper.make_node(node.operator, node.inputs, node.outputs, domain=domain, **attributes)

    named = [Node("Identity", [tensor], [name], {}) for name, tensor in outputs.items()]
    body = helper.make_graph(
        list(map(as_node, [*graph.nodes, *named])),
        "rocfront",
        [column(*each) for each in is_text.items()],
        [column(name, name == "prediction") for name in outputs],
        [as_tensor(values, name) for name, values in graph.constants.items()],
    )
    opsets = [helper.make_opsetid(*each) for each in _OPSETS.items()]
    written = helper.make_model(
        body, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="rocfront", producer_version=__version__
    )
    return bytes(written.SerializeToString())
