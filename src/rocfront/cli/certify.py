"""``rocfront certify``."""

from pathlib import Path
from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option


def certify(
    model: o.ModelFile,
    data: o.Data,
    out: Annotated[Path, option("--out", "FILE", "Write the certified model here.")],
    max_fpr: o.MaxFpr = None,
    min_tpr: o.MinTpr = None,
    min_specificity: o.MinSpecificity = None,
    min_sensitivity: o.MinSensitivity = None,
    confidence: o.Confidence = None,
    target: o.NewTarget = None,
    group: o.Group = None,
    json: o.Json = False,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
    na: o.Na = None,
) -> None:
    """Set a model's threshold on new rows, with a guarantee.

    The score stays as it is. The rows must be labelled, and new to the model. The limit and the confidence
    default to the model's own.

    \b
    Example:
      rocfront certify model.json site2.csv --max-fpr 2% --out site2.json
    """
    from rocfront.analysis.recertify import recertify
    from rocfront.analysis.roles import Roles
    from rocfront.analysis.scoring import open_for
    from rocfront.analysis.settings import objective_of, rate_of
    from rocfront.model.file import model_bytes, read_model
    from rocfront.model.output import check_outputs
    from rocfront.report.progress import showing_progress
    from rocfront.report.summary import model_summary
    from rocfront.report.text import certified_text
    from rocfront.tables.options import ReadOptions

    objective = objective_of(max_fpr, min_tpr, min_specificity, min_sensitivity)
    level = None if confidence is None else rate_of("--confidence", confidence)
    options = ReadOptions.of(delimiter, decimal, encoding, header, sheet, na)
    check_outputs([out], [model, *data])
    saved = read_model(model)
    with showing_progress(), open_for(saved, data, options) as runner:
        certified, reading = recertify(runner, saved, Roles(target, group=group), objective, level)
    o.warn(reading.warnings)
    o.write_all({out: lambda: model_bytes(certified)})
    o.show(model_summary(certified), certified_text(certified, reading), as_json=json)
