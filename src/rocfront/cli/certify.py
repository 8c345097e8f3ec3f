"""``rocfront certify``."""

from pathlib import Path
from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option


def certify(
    model: o.ModelFile,
    data: o.Data,
    *,
    out: Annotated[Path, option("--out", "FILE", "Write the certified model here.")],
    limits: o.Limits,
    card: Annotated[Path | None, option("--card", "FILE", "The exported scorecard, with its points edited.")] = None,
    per: o.Per = None,
    own_thresholds: o.OwnThresholds = False,
    guarantee: Annotated[str | None, option("--guarantee", "KIND", "exact (default) or average.")] = None,
    confidence: o.Confidence = None,
    target: o.NewTarget = None,
    positive: o.NewPositive = None,
    negative: o.Negative = None,
    where: o.Where = None,
    group: o.Group = None,
    time: Annotated[
        str | None, option("--time", "COLUMN", "Dates or numbers that put the rows in order. Default: the model's.")
    ] = None,
    independent: o.Independent = False,
    seed: o.Seed = None,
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
    from rocfront.dataset.roles import Roles
    from rocfront.dataset.scoring import open_for
    from rocfront.jobs.certify import CertifyOptions, certify_table
    from rocfront.model.file import model_bytes, read_model
    from rocfront.model.output import check_outputs
    from rocfront.options.objectives import objective_of
    from rocfront.report.progress import showing_progress
    from rocfront.report.summary import model_summary
    from rocfront.report.text import certified_text
    from rocfront.tables.options import ReadOptions

    chosen = CertifyOptions(
        guarantee=guarantee, confidence=confidence, own_thresholds=own_thresholds, independent=independent, card=card
    )
    roles = Roles.of(
        target=target, positive=positive, negative=negative, where=where, group=group, per=per, time=time, seed=seed
    )
    options = ReadOptions.of(**written)
    check_outputs({"model": out}, [model, *data, *filter(None, [card])], force=force)
    saved = read_model(model)
    objective = objective_of(saved.objective.restored(), **limits)
    with showing_progress(), open_for(saved, data, options) as runner:
        certified, reading = certify_table(runner, saved, roles, objective, chosen)
    o.warn(reading.warnings)
    o.write_all({out: lambda: model_bytes(certified)})
    o.show(model_summary(certified), certified_text(certified, reading), as_json=json)
