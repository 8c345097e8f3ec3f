"""A Python module that needs only the standard library: the model as data, and the few functions that read it."""

import ast
import inspect
import pprint
from typing import Any

import msgspec

from rocfront._version import __version__
from rocfront.model.exports import runtime
from rocfront.model.file import plain
from rocfront.model.saved import SavedModel
from rocfront.tables.encoding import CategoricalColumn, NumericColumn
from rocfront.tables.numbers import MISSING_NUMBERS, missing_codes, missing_words

_HEADER = f'''"""A decision rule, written by rocfront {__version__}.

score(row) takes a dict of the table's own columns, with None for missing. The row is positive where the score
is above 0. predict(row) gives the label.
"""

import math
import re
import unicodedata'''


def to_python(model: SavedModel) -> str:
    rule = msgspec.to_builtins(model.score, enc_hook=plain)
    used = {"score", "predict", "encode", "key", "number", "dot", "interpolate", *_forms(rule)}
    constants = {
        "NEGATIVE": model.labels.texts[0],
        "POSITIVE": model.labels.texts[1],
        "MISSING": missing_words(model.na),
        "MISSING_NUMBERS": [*MISSING_NUMBERS, *missing_codes(model.na)],
        "COLUMNS": [_column(column) for column in model.encoding.columns],
        "RULE": rule,
    }
    source = inspect.getsource(runtime)
    functions = [
        ast.get_source_segment(source, node) or ""
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef) and node.name in used
    ]
    forms = (
        "FORMS = {"
        + ", ".join(f'"{form}": {form}_score' for form in sorted({f.removesuffix("_score") for f in _forms(rule)}))
        + "}"
    )
    data = [
        f"{name} = {pprint.pformat(value, width=110, compact=True, sort_dicts=False)}"
        for name, value in constants.items()
    ]
    return "\n\n\n".join([_HEADER + "\nfrom typing import Any", *functions, "\n".join([forms, *data])]) + "\n"


def _forms(rule: dict[str, Any]) -> set[str]:
    return {f"{part['form']}_score" for part in [rule, *rule.get("parts", ())]}


def _column(column: NumericColumn | CategoricalColumn) -> dict[str, Any]:
    common = {"name": column.name, "indicator": column.indicator}
    if isinstance(column, NumericColumn):
        return common | {"fill": column.fill}
    return common | {"width": len(column.features), "slots": column.slots()}
