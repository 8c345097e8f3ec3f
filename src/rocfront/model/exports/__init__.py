"""A model as code that runs without rocfront. Each format is a module here."""

import inspect
from collections.abc import Callable
from typing import Any

from rocfront.core.ground.errors import InputError, boolean, one_of
from rocfront.model.exports.export import Export
from rocfront.model.exports.onnx_model import to_onnx
from rocfront.model.exports.python import to_python
from rocfront.model.exports.reasons import Reasons
from rocfront.model.exports.scorecard import to_scorecard
from rocfront.model.exports.sql import to_sql
from rocfront.model.saved_model import SavedModel

FORMATS: dict[str, Callable[..., Export]] = {
    "sql": to_sql,
    "python": to_python,
    "onnx": to_onnx,
    "scorecard": to_scorecard,
}


def exported(
    model: SavedModel, language: str, *, probability: bool = False, prevalence: float | None = None, **options: Any
) -> Export:
    """The model in one of the ``FORMATS``. An option that the format lacks is refused, unless it is None."""
    one_of("--format", language, FORMATS)
    if prevalence is not None and not probability:
        raise InputError("--prevalence changes only the probability, never the label. Add --probability.")
    if boolean("probability", probability):
        if model.risk_column is not None:
            raise InputError(f"The probability is the column {model.risk_column!r} itself. Leave --probability out.")
        options["probability"] = model.calibrated().log_odds(prevalence or model.issued_at)
    given = {name: value for name, value in options.items() if value is not None}
    foreign = [name for name in given if name not in inspect.signature(FORMATS[language]).parameters]
    if foreign:
        raise InputError(f"--{foreign[0].replace('_', '-')} does not apply to --format {language}. Leave it out.")
    if "reasons" in given:
        given["reasons"] = Reasons.of(model, given["reasons"])
    export = FORMATS[language](model, **given)
    of_columns = [finding for column in model.encoding.columns for finding in column.check_export()]
    return export if language == "scorecard" else Export(export.content, [*export.findings, *of_columns])
