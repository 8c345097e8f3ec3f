"""A Python module that needs only the standard library: the model as data, and the few functions that read it."""

import inspect
import pprint
import re
import textwrap
from collections.abc import Callable
from types import CodeType
from typing import Any

from rocfront._version import __version__
from rocfront.columns.column import lower_case
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.additive import Additive
from rocfront.model.exports import runtime
from rocfront.model.exports.export import Export
from rocfront.model.exports.reasons import Reasons
from rocfront.model.file import to_plain
from rocfront.model.saved_model import SavedModel
from rocfront.tables.calendar import Calendar
from rocfront.tables.options import missing_spellings
from rocfront.tables.times import UNAMBIGUOUS, patterns_of

_HEADER = f'''"""A decision rule, written by rocfront {__version__}.

score(row) takes a dict of the table's own columns, with None for missing. The row is positive where the score
is above 0. predict(row) gives the label, or "undecided".
"""

import datetime
import math
import re
import unicodedata
from collections import Counter
from functools import partial
from itertools import pairwise
from typing import Any'''


def to_python(model: SavedModel, probability: Additive | None = None, reasons: Reasons | None = None) -> Export:
    """The source of a module with ``score(row)`` and ``predict(row)``. ``probability`` maps a risk to log-odds."""
    constants: dict[str, Any] = {
        "ANSWERS": model.answers,
        "COLUMNS": {
            column.name: column.python(missing_spellings(column.name, model.na)) for column in model.encoding.columns
        },
        "JOINT": model.encoding.python_joint(lambda name: missing_spellings(name, model.na)),
        "MISSING_INDICATORS": model.encoding.missing_indicators() if model.encoding.needs_a_value else [],
        "SEGMENTS": {part.name: part.slots() for part in model.threshold_parts},
        "PLACES": {each: at for at, each in enumerate(model.per.places)} if model.per and model.threshold_parts else {},
        "CUTS": [(cut.upper, cut.width) for cut in model.decision.cuts],
        "RULE": model.form.python(),
    }

    copied: dict[str, str] = {}
    _copy(runtime.score, copied)
    _copy(runtime.predict, copied)
    if model.form.shows_points:
        _copy(runtime.points, copied)
    if probability is not None:
        constants["CALIBRATION"] = probability.python()
        _copy(runtime.probability, copied)
    if reasons is not None:
        constants |= _reasons(model, reasons)
        _copy(runtime.reasons, copied)
    if model.calendar is not None:
        constants["ALARM"] = _alarm(model, model.calendar)
        _copy(runtime.Alarm, copied)
    assignments = [f"{name} = {_source(value, copied)}" for name, value in constants.items()]
    return Export("\n\n\n".join([_HEADER, *copied.values(), "\n".join(assignments)]) + "\n")


def _reasons(model: SavedModel, reasons: Reasons) -> dict[str, Any]:
    parts, spelt = {}, {}
    for each in reasons.candidates:
        name = each.column.name
        parts[name] = (each.features.start, each.features.stop, each.part_at_zero)
        spelt[name] = each.column.python_spelt(missing_spellings(name, model.na))
    return {"REASONS": reasons.headings, "PARTS": parts, "SPELT": spelt}


def _alarm(model: SavedModel, calendar: Calendar) -> dict[str, Any]:
    timing, patterns = model.timing, []
    assert timing is not None
    if calendar.spelling is not None and calendar.has_dates:
        patterns = list(dict.fromkeys(patterns_of(calendar.spelling) + patterns_of(UNAMBIGUOUS)))
    return {
        "time": calendar.name,
        "series": model.series,
        "hold_off": timing.longest_held_off,
        "on_delay": max(timing.shortest_run, 0.0),
        "longest_step": timing.longest_step,
        "unit": calendar.unit,
        "na": lower_case(missing_spellings(calendar.name, model.na)),
        "patterns": patterns,
    }


def _source(value: Any, copied: dict[str, str]) -> str:
    """An expression for ``value``. The functions that it calls are added to ``copied``."""
    if isinstance(value, Call):
        _copy(value.function, copied)
        arguments = [f"{name}={_source(argument, copied)}" for name, argument in value.arguments.items()]
        return _bracketed("partial(", [value.function.__name__, *arguments], ")")
    if isinstance(value, list) and value and isinstance(value[0], Call):
        return _bracketed("[", [_source(call, copied) for call in value], "]")
    if isinstance(value, dict) and any(isinstance(call, Call) for call in value.values()):
        return _bracketed("{", [f"{key!r}: {_source(call, copied)}" for key, call in value.items()], "}")
    if isinstance(value, re.Pattern):
        return f"re.compile({value.pattern!r})"

    data = to_plain(value)
    return pprint.pformat(data, width=100, compact=True, sort_dicts=False)


def _bracketed(opening: str, items: list[str], closing: str) -> str:
    lines = [textwrap.indent(f"{item},", "    ") for item in items]
    return "\n".join([opening, *lines, closing])


def _copy(code: Callable[..., Any], copied: dict[str, str]) -> None:
    """Add the source of a function or a class, and of every function, constant and class of ours that it names."""
    if code.__name__ in copied:
        return
    copied[code.__name__] = textwrap.dedent(inspect.getsource(code)).strip()
    functions = filter(inspect.isfunction, vars(code).values() if inspect.isclass(code) else [code])
    for function in functions:
        for name in _names(function.__code__):
            named = function.__globals__.get(name)
            if inspect.isfunction(named) or (inspect.isclass(named) and named.__module__.startswith("rocfront.")):
                _copy(named, copied)
            elif isinstance(named, str | tuple | int | float | re.Pattern):
                copied[name] = f"{name} = {_source(named, copied)}"


def _names(code: CodeType) -> list[str]:
    nested = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)]
    return [*code.co_names, *nested]
