"""A model as code that runs without rocfront. Each format is a module here."""

import inspect
from collections.abc import Callable
from typing import Any

from rocfront.core.ground.errors import InputError, one_of
from rocfront.model.exports.python import to_python
from rocfront.model.exports.scorecard import to_scorecard
from rocfront.model.exports.sql import to_sql
from rocfront.model.saved_model import SavedModel

FORMATS: dict[str, Callable[..., str]] = {"sql": to_sql, "python": to_python, "scorecard": to_scorecard}


def exported(model: SavedModel, language: str, **options: Any) -> str:
    """The model as text in one of the ``FORMATS``. An option that the format lacks is refused, unless it is None."""
    one_of("--format", language, FORMATS)
    given = {name: value for name, value in options.items() if value is not None}
    foreign = [name for name in given if name not in inspect.signature(FORMATS[language]).parameters]
    if foreign:
        raise InputError(f"--{foreign[0]} does not apply to --format {language}. Leave it out.")
    return FORMATS[language](model, **given)
