"""``rocfront fit``."""

from pathlib import Path
from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.tables.digests import Digests


def fit(
    data: o.Data,
    target: o.Target = None,
    positive: o.Positive = None,
    max_fpr: o.MaxFpr = None,
    min_tpr: o.MinTpr = None,
    min_specificity: o.MinSpecificity = None,
    min_sensitivity: o.MinSensitivity = None,
    cost_fp: Annotated[float | None, option("--cost-fp", "COST", "What a false positive costs. Default: 1.")] = None,
    cost_fn: Annotated[float | None, option("--cost-fn", "COST", "What a false negative costs. Default: 1.")] = None,
    prevalence: Annotated[
        str | None, option("--prevalence", "RATE", "With costs: the share of positives in use.")
    ] = None,
    minimax: Annotated[bool, option("--minimax", None, "Make tpr and tnr equal, and as great as possible.")] = False,
    method: Annotated[
        str | None,
        option("--method", "NAME", "auto (default), pareto, smoothed, lda, qda, logistic, least-squares or adaline."),
    ] = None,
    basis: Annotated[str | None, option("--basis", "NAME", "linear (default), spline, kernel or auto.")] = None,
    rates: Annotated[
        str | None, option("--rates", "NAME", "For pareto: gaussian (default), chebyshev or t:DF.")
    ] = None,
    shrinkage: Annotated[str | None, option("--shrinkage", "S", "Of correlations: auto (default), or 0 to 1.")] = None,
    guarantee: Annotated[
        str | None, option("--guarantee", "KIND", "exact (default under a cap or floor), cross-validated or none.")
    ] = None,
    confidence: o.Confidence = None,
    group: o.Group = None,
    weight: Annotated[str | None, option("--weight", "COLUMN", "How many times each row counts.")] = None,
    seed: o.Seed = None,
    out: Annotated[Path | None, option("--out", "FILE", "Write the model, as JSON.")] = None,
    report: o.Report = None,
    json: o.Json = False,
    workers: Annotated[int | None, option("--workers", "N", "Start a local Dask cluster of N processes.")] = None,
    scheduler: Annotated[str | None, option("--scheduler", "ADDRESS", "Join a Dask cluster.")] = None,
    categorical: o.Categorical = None,
    ignore: o.Ignore = None,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
    na: o.Na = None,
) -> None:
    """Find the best rule for an objective.

    Give one objective: a cap, a floor, costs, or --minimax. Without one, the rule makes the fewest errors. The
    options from --delimiter on are needed only when the file is ambiguous.

    \b
    Examples:
      rocfront fit mail.csv --target label --positive spam --max-fpr 5% --out model.json
      rocfront fit loans.xlsx --cost-fn 5 --prevalence 3% --basis spline --report report.html
    """
    digests = Digests(data)  # Work for the second core, while the first imports.

    from rocfront.analysis.cluster import runner_for
    from rocfront.analysis.fit import fit_table
    from rocfront.analysis.roles import Roles
    from rocfront.analysis.settings import Settings, objective_of
    from rocfront.model.file import model_bytes
    from rocfront.model.output import check_outputs
    from rocfront.report.pages import model_page
    from rocfront.report.progress import showing_progress
    from rocfront.report.summary import model_summary
    from rocfront.report.text import model_text
    from rocfront.tables.options import ReadOptions
    from rocfront.tables.table import open_table

    objective = objective_of(max_fpr, min_tpr, min_specificity, min_sensitivity, cost_fp, cost_fn, prevalence, minimax)
    settings = Settings.of(
        objective, method, basis, rates, shrinkage, guarantee, confidence, seed, weighted=bool(weight)
    )
    roles = Roles(target, positive, group, weight, tuple(categorical or ()), tuple(ignore or ()))
    reading = ReadOptions.of(delimiter, decimal, encoding, header, sheet, na)
    check_outputs([out, report], data)
    with (
        showing_progress(),
        open_table(data, reading, roles.named, digests) as table,
        runner_for(table, workers, scheduler) as runner,
    ):
        model = fit_table(runner, roles, settings, baselines=report is not None)
    o.warn(model.record.warnings if model.record else ())
    o.write_all({out: lambda: model_bytes(model), report: lambda: model_page(model)})
    o.show(model_summary(model), model_text(model), as_json=json)
    if out is None and not json:
        o.say("The rule was not saved. Add --out model.json to keep it.")
