"""A Python module that needs only the standard library: the model as data, and the few functions that read it."""

import inspect
import pprint
import textwrap
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

import msgspec
from msgspec import structs

from rocfront._version import __version__
from rocfront.core.ground.plain_python import Call
from rocfront.model.exports import runtime
from rocfront.model.file import plain
from rocfront.model.schema import SavedModel
from rocfront.tables.encoding import CategoricalColumn, NumericColumn
from rocfront.tables.numbers import MISSING, MISSING_NUMBERS, missing_codes
from rocfront.tables.options import gaps_in

_HEADER = f'''"""A decision rule, written by rocfront {__version__}.

score(row) takes a dict of the table's own columns, with None for missing. The row is positive where the score
is above 0. predict(row) gives the label.
"""

import math
import re
import unicodedata
from functools import partial
from typing import Any'''


def to_python(model: SavedModel) -> str:
    segments = {}
    if model.per is not None and model.decision.reads_segments:
        segments = {"name": model.per.name, "slots": model.per.slots()}
    negative, positive, undecided = model.answers
    constants = {
        "NEGATIVE": negative,
        "POSITIVE": positive,
        "UNDECIDED": undecided,
        "GREY_WIDTH": model.decision.grey_width,
        "MISSING": list(MISSING),
        "MISSING_NUMBERS": list(MISSING_NUMBERS),
        "COLUMNS": [_column(column, gaps_in(column.name, model.na)) for column in model.encoding.columns],
        "SEGMENTS": segments,
        "THRESHOLD": model.decision.python_threshold(),
        "RULE": model.form.python(),
    }

    functions: list[Callable[..., Any]] = []
    _gather(runtime.score, functions)
    _gather(runtime.predict, functions)
    assignments = [f"{name} = {_source(value, functions)}" for name, value in constants.items()]
    definitions = [textwrap.dedent(inspect.getsource(function)).strip() for function in functions]
    return "\n\n\n".join([_HEADER, *definitions, "\n".join(assignments)]) + "\n"


def _source(value: Any, functions: list[Callable[..., Any]]) -> str:
    """An expression for ``value``. The functions that it calls are added to ``functions``."""
    if isinstance(value, Call):
        _gather(value.function, functions)
        arguments = [f"{name}={_source(argument, functions)}" for name, argument in value.arguments.items()]
        return _bracketed("partial(", [value.function.__name__, *arguments], ")")
    if isinstance(value, list) and value and isinstance(value[0], Call):
        return _bracketed("[", [_source(call, functions) for call in value], "]")
    data = msgspec.to_builtins(value, enc_hook=plain)
    return pprint.pformat(data, width=100, compact=True, sort_dicts=False)


def _bracketed(opening: str, items: list[str], closing: str) -> str:
    lines = [textwrap.indent(f"{item},", "    ") for item in items]
    return "\n".join([opening, *lines, closing])


def _gather(function: Callable[..., Any], functions: list[Callable[..., Any]]) -> None:
    """Add ``function``, and every function that it names."""
    if function in functions:
        return
    functions.append(function)
    for name in _names(function.__code__):
        named = function.__globals__.get(name)
        if inspect.isfunction(named):
            _gather(named, functions)


def _names(code: CodeType) -> list[str]:
    nested = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)]
    return [*code.co_names, *nested]


def _column(column: NumericColumn | CategoricalColumn, na: Sequence[str]) -> dict[str, Any]:
    gaps = {"gaps": [*(spelling.strip().lower() for spelling in na), *missing_codes(na)]}
    if isinstance(column, NumericColumn):
        return structs.asdict(column) | gaps
    levels = {"width": len(column.features), "slots": column.slots(), "cased": column.cased}
    return {"name": column.name, "indicator": column.indicator} | levels | gaps
