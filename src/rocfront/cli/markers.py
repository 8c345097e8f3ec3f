"""``rocfront markers``."""

from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.options.request import Request


def markers(
    data: o.Data,
    *,
    rows: o.Labelled,
    min_specificity: Annotated[
        str, option("--min-specificity", "RATE", "The partial AUC is the area above this. Default: 90%.")
    ] = "90%",
    given: Annotated[
        o.Given, o.flags("ignore", "order", "group", "independent", columns="Only these markers. May be repeated.")
    ],
    report: o.Report = None,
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
    from rocfront.jobs.markers import markers_of_table
    from rocfront.jobs.opening import opened
    from rocfront.model.output import check_outputs
    from rocfront.report.pages import format_of, markers_image, markers_page
    from rocfront.report.progress import showing_progress
    from rocfront.report.text import markers_text

    request, floor = Request.of(rows | given | written), rate_of("--min-specificity", min_specificity)
    image_format = format_of(plot)
    check_outputs({"report": report, "picture": plot}, data, force=force)

    with showing_progress(), opened(data, request) as runner:
        study = markers_of_table(runner, request, floor)

    o.warn(study.reading.warnings)
    o.write_all({report: lambda: markers_page(study), plot: lambda: markers_image(study, image_format)})
    o.show(study, markers_text(study), as_json=json)
