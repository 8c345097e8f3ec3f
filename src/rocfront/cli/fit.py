"""``rocfront fit``."""

from pathlib import Path
from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.options.declaration import Section
from rocfront.options.request import ColumnOptions, DaskOptions, ObjectiveOptions, Request, RuleOptions
from rocfront.tables.digests import Digests


def fit(
    data: o.Data,
    *,
    given: Annotated[o.Given, o.flags(ColumnOptions, ObjectiveOptions, RuleOptions)],
    out: Annotated[Path | None, option("--out", "FILE", "Write the model, as JSON.")] = None,
    report: o.Report = None,
    force: o.Force = False,
    verbose: Annotated[
        bool, option("--verbose", None, "Also print the candidates, the whole formula and the curve.", Section.OUTPUT)
    ] = False,
    json: o.Json = False,
    dask: Annotated[o.Given, o.flags(DaskOptions)],
    written: o.Format,
) -> None:
    """Find the best rule for an objective.

    State one objective, such as --max-fpr 5%: catch the most positives while flagging at most 5% of negatives.
    Without one, the rule makes the fewest errors. Most fits need only the main options.

    \b
    Examples:
      rocfront fit mail.csv --target label --positive spam --max-fpr 5% --out model.json
      rocfront fit loans.xlsx --cost-fn 5 --prevalence 3% --basis spline --report report.html
    """
    digests = Digests(data)  # Work for the second core, while the first imports.

    from rocfront.jobs.fit import fit_table
    from rocfront.jobs.opening import opened
    from rocfront.jobs.settings import Settings
    from rocfront.model.file import model_bytes
    from rocfront.model.output import check_outputs
    from rocfront.report.pages import model_page
    from rocfront.report.progress import showing_progress
    from rocfront.report.summary import model_summary
    from rocfront.report.text import model_text

    request = Request.of(given | written)
    settings = Settings.of(request)
    check_outputs({"model": out, "report": report}, data, force=force)
    with showing_progress(), opened(data, request, digests, **dask) as runner:
        model = fit_table(runner, settings, baselines=report is not None)
    o.warn(model.record.warnings if model.record else ())
    o.write_all({out: lambda: model_bytes(model), report: lambda: model_page(model, out)})
    o.show(model_summary(model), model_text(model, verbose=verbose), as_json=json)
    if out is None and not json:
        o.say("The rule was not saved. Add --out model.json to keep it.")
