"""``rocfront evaluate``."""

from typing import Annotated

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
    by: Annotated[list[str] | None, option("--by", "COLUMN", "Give the rates in each level. May be repeated.")] = None,
    require: Annotated[
        list[str] | None, option("--require", "TEST", "Fail unless, say, 'tpr>=80%'. May be repeated.")
    ] = None,
    against: Annotated[
        str | None, option("--against", "OTHER", "Compare with a column of scores, or another model file.")
    ] = None,
    report: o.Report = None,
    force: o.Force = False,
    json: o.Json = False,
    written: o.Format,
) -> None:
    """Check that a model still works on new rows.

    With labels, it gives counts and rates, and tests the model's limit. With or without, it looks for drift.
    The exit status is 1 when the limit is clearly broken, a rate is clearly worse than was stated, or a
    requirement is not met; and without labels, when a column that matters has drifted.

    \b
    Example:
      rocfront evaluate model.json march.csv --report march.html
    """
    from rocfront.jobs.evaluate import EvaluateOptions, evaluate_table
    from rocfront.jobs.opening import opened_for
    from rocfront.model.file import read_model
    from rocfront.model.output import check_outputs
    from rocfront.monitoring.requirements import Requirement
    from rocfront.report.pages import evaluation_page
    from rocfront.report.progress import showing_progress
    from rocfront.report.text import evaluation_text

    request = Request.of(rows | money | written)
    asked = EvaluateOptions(by=tuple(by or ()), require=tuple(map(Requirement.of, require or ())), against=against)
    check_outputs({"report": report}, [model, *data, *filter(None, [against])], force=force)
    saved = read_model(model)
    with showing_progress(), opened_for(saved, data, request) as runner:
        evaluation = evaluate_table(runner, saved, request, asked)
    o.warn(evaluation.reading.warnings)
    o.write_all({report: lambda: evaluation_page(saved, evaluation)})
    o.show(evaluation, evaluation_text(evaluation), as_json=json)
    if not evaluation.passed:
        raise typer.Exit(1)
