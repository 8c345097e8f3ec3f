"""``rocfront compare``."""

from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option


def compare(
    data: o.Data,
    *,
    target: o.Target = None,
    positive: o.Positive = None,
    negative: o.Negative = None,
    where: o.Where = None,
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
    group: o.Group = None,
    independent: o.Independent = False,
    seed: o.Seed = None,
    plot: o.Plot = None,
    report: o.Report = None,
    force: o.Force = False,
    json: o.Json = False,
    categorical: o.Categorical = None,
    keep_case: o.KeepCase = None,
    text: o.Text = None,
    ignore: o.Ignore = None,
    written: o.Format,
) -> None:
    """Compare methods on repeated 70/30 splits.

    Every method is fitted and tested on the same splits, which gives each an empirical trade-off curve.

    \b
    Example:
      rocfront compare radar.csv --method pareto --method auto:spline --plot curves.png
    """
    from rocfront.core.ground.errors import rate_of
    from rocfront.dataset.roles import Roles
    from rocfront.dataset.runner import Runner
    from rocfront.jobs.compare import compare_table
    from rocfront.model.output import check_outputs
    from rocfront.report.pages import comparison_image, comparison_page, format_of
    from rocfront.report.progress import showing_progress
    from rocfront.report.text import comparison_text
    from rocfront.tables.options import ReadOptions
    from rocfront.tables.table import open_table

    roles = Roles.of(
        target=target,
        positive=positive,
        negative=negative,
        where=where,
        group=group,
        categorical=categorical,
        ignore=ignore,
        keep_case=keep_case,
        text=text,
        seed=seed,
    )
    options, cap = ReadOptions.of(**written), rate_of("--max-fpr", max_fpr)
    image_format = format_of(plot)
    methods = [name for names in method or () for name in names.split(",")] or None
    check_outputs({"picture": plot, "report": report}, data, force=force)
    with showing_progress(), open_table(data, options, roles.named) as table:
        comparison = compare_table(Runner(table), roles, methods, splits, cap, independent=independent)
    o.warn(comparison.reading.warnings)
    o.write_all({plot: lambda: comparison_image(comparison, image_format), report: lambda: comparison_page(comparison)})
    o.show(comparison, comparison_text(comparison), as_json=json)
