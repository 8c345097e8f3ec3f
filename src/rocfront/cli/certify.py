"""``rocfront certify``."""

from pathlib import Path
from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.options.request import Request


def certify(
    model: o.ModelFile,
    data: o.Data,
    *,
    out: Annotated[Path, option("--out", "FILE", "Write the certified model here.")],
    limits: o.Limits,
    card: Annotated[Path | None, option("--card", "FILE", "The exported scorecard, with its points edited.")] = None,
    rows: o.NewRows,
    given: Annotated[
        o.Given,
        o.flags(
            *("per", "own_thresholds", "guarantee", "confidence", "time", "independent", "seed"),
            guarantee="exact (default) or average.",
            time="Dates or numbers that put the rows in order. Default: the model's.",
        ),
    ],
    force: o.Force = False,
    json: o.Json = False,
    written: o.Format,
) -> None:
    """Set a model's threshold on new rows, with a guarantee.

    The score stays as it is, but for the points of --card. The rows must be new to the model, and labelled except
    for a budget. The limit and the confidence default to the model's own.

    \b
    Example:
      rocfront certify model.json site2.csv --max-fpr 2% --out site2.json
    """
    from rocfront.jobs.certify import certify_table
    from rocfront.jobs.opening import opened_for
    from rocfront.model.file import model_bytes, read_model
    from rocfront.model.output import check_outputs
    from rocfront.report.progress import showing_progress
    from rocfront.report.summary import model_summary
    from rocfront.report.text import certified_text

    request = Request.of(limits | rows | given | written)
    check_outputs({"model": out}, [model, *data, *filter(None, [card])], force=force)
    saved = read_model(model)
    with showing_progress(), opened_for(saved, data, request) as runner:
        certified, reading = certify_table(runner, saved, request, card)
    o.warn(reading.warnings)
    o.write_all({out: lambda: model_bytes(certified)})
    o.show(model_summary(certified), certified_text(certified, reading), as_json=json)
