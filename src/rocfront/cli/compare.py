"""``rocfront compare``."""

from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.options.request import Request


def compare(
    data: o.Data,
    *,
    rows: o.Labelled,
    method: Annotated[
        list[str] | None,
        option(
            "--method",
            "NAME[:BASIS]",
            "As in fit; kernel is pareto:kernel. May be repeated. Default: pareto, kernel, lda, logistic.",
        ),
    ] = None,
    splits: Annotated[int, option("--splits", "N", "How many 70/30 splits. Default: 20.")] = 20,
    max_fpr: Annotated[
        str, option("--max-fpr", "RATE", "The test fpr at which the table compares. Default: 5%.")
    ] = "5%",
    given: Annotated[o.Given, o.flags("group", "independent", "seed", "categorical", "keep_case", "text", "ignore")],
    plot: o.Plot = None,
    report: o.Report = None,
    force: o.Force = False,
    json: o.Json = False,
    written: o.Format,
) -> None:
    """Compare methods on repeated 70/30 splits.

    Every method is fitted and tested on the same splits, which gives each an empirical trade-off curve.

    \b
    Example:
      rocfront compare radar.csv --method pareto --method auto:spline --plot curves.png
    """
    from rocfront.core.ground.errors import rate_of
    from rocfront.jobs.compare import compare_table
    from rocfront.jobs.opening import opened
    from rocfront.model.output import check_outputs
    from rocfront.report.pages import comparison_image, comparison_page, format_of
    from rocfront.report.progress import showing_progress
    from rocfront.report.text import comparison_text

    request, cap = Request.of(rows | given | written), rate_of("--max-fpr", max_fpr)
    image_format = format_of(plot)
    methods = [name for names in method or () for name in names.split(",")] or None
    check_outputs({"picture": plot, "report": report}, data, force=force)
    with showing_progress(), opened(data, request) as runner:
        comparison = compare_table(runner, request, methods, splits, cap)
    o.warn(comparison.reading.warnings)
    o.write_all({plot: lambda: comparison_image(comparison, image_format), report: lambda: comparison_page(comparison)})
    o.show(comparison, comparison_text(comparison), as_json=json)
