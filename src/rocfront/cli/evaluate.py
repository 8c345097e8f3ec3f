"""``rocfront evaluate``."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.options.request import Request


def evaluate(
    model: o.ModelFile,
    data: o.Data,
    *,
    rows: o.NewRows,
    money: Annotated[o.Given, o.flags(amount="Give the share of this money that is caught. Default: the model's.")],
    by: Annotated[
        list[str] | None, option("--by", "COLUMN", "Give the rates in each level or band. Repeatable.")
    ] = None,
    require: Annotated[
        list[str] | None, option("--require", "TEST", "Fail unless, say, 'tpr>=80%'. May be repeated.")
    ] = None,
    against: Annotated[
        str | None, option("--against", "OTHER", "Compare with a column of scores, or another model file.")
    ] = None,
    time: Annotated[str | None, option("--time", "COLUMN", "Dates, by which to judge each period too.")] = None,
    time_format: Annotated[str | None, o.declared("time_format")] = None,
    every: Annotated[str | None, option("--every", "PERIOD", "day, week, month (default) or quarter.")] = None,
    unlabelled: Annotated[str | None, option("--unlabelled", "negative", "A blank label is a negative.")] = None,
    prevalence: Annotated[
        str | None, option("--prevalence", "RATE", "Judge the probabilities that predict gives at this prevalence.")
    ] = None,
    risk: Annotated[
        str | None, option("--risk", "COLUMN", "Judge the calibration of these probabilities, and not the model's.")
    ] = None,
    report: o.Report = None,
    plot: Annotated[
        Path | None, option("--plot", "FILE", "Draw the figures, together and one to a file: .png, .svg or .pdf.")
    ] = None,
    force: o.Force = False,
    json: o.Json = False,
    written: o.Format,
) -> None:
    """Check that a model still works on new rows.

    With labels, it tests the model's limit and every rate that the fit stated. With or without, it looks for drift.
    The first word is Passed, Unclear (the rows are too few to be sure) or FAILED. The exit status is 1 for FAILED:
    the limit is clearly broken, a rate is clearly worse than was stated, or a requirement is not met; or, without
    labels, a column that matters has drifted.

    \b
    Example:
      rocfront evaluate model.json march.csv --report march.html
      rocfront evaluate model.json 2025.csv --time date --every month --by region
    """
    from rocfront.jobs.evaluate import evaluate_table
    from rocfront.jobs.opening import opened_for
    from rocfront.jobs.surveying import EvaluateOptions
    from rocfront.model.file import read_model
    from rocfront.model.output import check_outputs
    from rocfront.monitoring.requirements import Requirement
    from rocfront.report.pages import evaluation_images, evaluation_page, format_of
    from rocfront.report.progress import showing_progress
    from rocfront.report.text import evaluation_text

    request = Request.of(rows | money | written)
    asked = EvaluateOptions(
        by=tuple(by or ()),
        require=tuple(map(Requirement.of, require or ())),
        against=against,
        time=time,
        time_format=time_format,
        every=every,
        unlabelled=unlabelled,
        prevalence=prevalence,
        risk=risk,
    )
    inputs: list[Path | str] = [model, *data, *filter(None, [against])]
    format_of(plot)
    check_outputs({"report": report, "picture": plot}, inputs, force=force)
    saved = read_model(model)
    with showing_progress(), opened_for(saved, data, request) as runner:
        evaluation = evaluate_table(runner, saved, request, asked)
    o.warn(evaluation.reading.warnings)
    images = evaluation_images(saved, evaluation, plot) if plot else {}
    for path in images:
        check_outputs({"report": report, "picture": path}, inputs, force=force)
    makers: dict[Path | None, Any] = {path: partial(images.get, path) for path in images}
    o.write_all({report: lambda: evaluation_page(saved, evaluation, model), **makers})
    o.show(evaluation, evaluation_text(saved, evaluation), as_json=json)
    if not evaluation.passed:
        raise typer.Exit(1)
