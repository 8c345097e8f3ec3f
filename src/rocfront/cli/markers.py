"""``rocfront markers``."""

from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option


def markers(
    data: o.Data,
    *,
    target: o.Target = None,
    positive: o.Positive = None,
    negative: o.Negative = None,
    where: o.Where = None,
    min_specificity: Annotated[
        str, option("--min-specificity", "RATE", "The partial AUC is the area above this. Default: 90%.")
    ] = "90%",
    columns: Annotated[list[str] | None, option("--columns", "COLUMN", "Only these markers. May be repeated.")] = None,
    ignore: o.Ignore = None,
    group: o.Group = None,
    plot: o.Plot = None,
    force: o.Force = False,
    json: o.Json = False,
    written: o.Format,
) -> None:
    """Judge each column as a test by itself.

    For each numeric or ordered column: the AUC, the partial AUC, Youden's cut-off with the rates there, and a paired
    test against the best column.

    \b
    Example:
      rocfront markers study.csv --target diagnosis --positive cancer --negative healthy --plot markers.png
    """
    from rocfront.core.ground.errors import rate_of
    from rocfront.dataset.roles import Roles
    from rocfront.dataset.runner import Runner
    from rocfront.jobs.markers import markers_of_table
    from rocfront.model.output import check_outputs
    from rocfront.report.pages import format_of, markers_image
    from rocfront.report.progress import showing_progress
    from rocfront.report.text import markers_text
    from rocfront.tables.options import ReadOptions
    from rocfront.tables.table import open_table

    roles = Roles.of(
        target=target, positive=positive, negative=negative, where=where, columns=columns, ignore=ignore, group=group
    )
    options, floor = ReadOptions.of(**written), rate_of("--min-specificity", min_specificity)
    image_format = format_of(plot)
    check_outputs({"picture": plot}, data, force=force)

    with showing_progress(), open_table(data, options, roles.named) as table:
        study = markers_of_table(Runner(table), roles, floor)

    o.warn(study.reading.warnings)
    o.write_all({plot: lambda: markers_image(study, image_format)})
    o.show(study, markers_text(study), as_json=json)
