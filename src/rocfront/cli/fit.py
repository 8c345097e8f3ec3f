"""``rocfront fit``."""

from pathlib import Path
from typing import Annotated, TypedDict

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.tables.digests import Digests


class Choices(TypedDict):
    """The flags that say how the rule is made."""

    method: Annotated[
        str | None,
        option("--method", "NAME", "auto (default), pareto, smoothed, lda, qda, logistic, least-squares or adaline."),
    ]
    basis: Annotated[
        str | None, option("--basis", "NAME", "auto (default), linear, spline, scorecard, trees or kernel.")
    ]
    rates: Annotated[str | None, option("--rates", "NAME", "For pareto: gaussian (default), chebyshev or t:DF.")]
    shrinkage: Annotated[str | None, option("--shrinkage", "S", "Of correlations: auto (default), or 0 to 1.")]
    guarantee: Annotated[
        str | None, option("--guarantee", "KIND", "exact (default under a limit), cross-validated, average or none.")
    ]
    confidence: o.Confidence
    max_columns: Annotated[int | None, option("--max-columns", "K", "Find the best rule on at most K columns.")]
    own_thresholds: o.OwnThresholds
    low_is_positive: Annotated[bool, option("--low-is-positive", None, "With --score: flag the low values.")]
    independent: o.Independent
    min_level_rows: Annotated[
        int | None, option("--min-level-rows", "N", "The model spells no level of fewer rows. Default: 5.")
    ]
    min_band: Annotated[
        str | None, option("--min-band", "RATE", "The least share of rows in a scorecard's band. Default: 5%.")
    ]
    points: Annotated[float | None, option("--points", "N", "A lender's scale: so many points at --odds. Usual: 600.")]
    odds: Annotated[float | None, option("--odds", "N", "So many negatives to a positive at --points. Usual: 50.")]
    pdo: Annotated[float | None, option("--pdo", "N", "So many more points double those odds. Usual: 20.")]


class Columns(TypedDict):
    """The flags that give columns their roles."""

    target: o.Target
    positive: o.Positive
    negative: o.Negative
    where: o.Where
    normal_only: Annotated[bool, option("--normal-only", None, "No target: every row is normal. Flag unusual ones.")]
    amount: Annotated[str | None, option("--amount", "COLUMN", "The money at stake in a row. Catch the most of it.")]
    per: o.Per
    score: Annotated[str | None, option("--score", "COLUMN", "Fit nothing: find the cut-off of this marker or score.")]
    time: Annotated[
        str | None, option("--time", "COLUMN", "Dates or numbers. Folds run forward, and the latest rows certify.")
    ]
    time_format: Annotated[
        str | None, option("--time-format", "FORMAT", "If its dates are ambiguous: dmy, mdy, ymd, or such as %d%m%y.")
    ]
    group: o.Group
    weight: Annotated[str | None, option("--weight", "COLUMN", "How many times each row counts.")]
    columns: Annotated[list[str] | None, option("--columns", "COLUMN", "Use only these columns. May be repeated.")]
    log: Annotated[list[str] | None, option("--log", "COLUMN", "Use a column's logarithm. May be repeated.")]
    monotone: Annotated[
        list[str] | None,
        option("--monotone", "COLUMN=WAY", "up or down: the only way in which it moves the score. May be repeated."),
    ]
    special: Annotated[
        list[str] | None, option("--special", "COLUMN=VALUE", "A code, which gets its own indicator. May be repeated.")
    ]
    bands: Annotated[
        list[str] | None, option("--bands", "COLUMN=EDGES", "A scorecard's edges, as in age=25,40. May be repeated.")
    ]
    categorical: o.Categorical
    keep_case: o.KeepCase
    text: o.Text
    ignore: o.Ignore


def fit(
    data: o.Data,
    *,
    objective: o.Objectives,
    columns: Columns,
    choices: Choices,
    seed: o.Seed = None,
    out: Annotated[Path | None, option("--out", "FILE", "Write the model, as JSON.")] = None,
    report: o.Report = None,
    force: o.Force = False,
    verbose: Annotated[
        bool, option("--verbose", None, "Also print the candidates, the whole formula and the curve.")
    ] = False,
    json: o.Json = False,
    workers: Annotated[int | None, option("--workers", "N", "Start a local Dask cluster of N processes.")] = None,
    scheduler: Annotated[str | None, option("--scheduler", "ADDRESS", "Join a Dask cluster.")] = None,
    written: o.Format,
) -> None:
    """Find the best rule for an objective.

    Give one objective: a cap, a floor or both, a precision, an NPV, a budget, alarms, costs,
    --minimax or --youden. Without one, the rule makes the fewest errors.
    The options from --delimiter on are needed only when the file is ambiguous.

    \b
    Examples:
      rocfront fit mail.csv --target label --positive spam --max-fpr 5% --out model.json
      rocfront fit loans.xlsx --cost-fn 5 --prevalence 3% --basis spline --report report.html
    """
    digests = Digests(data)  # Work for the second core, while the first imports.

    from rocfront.dataset.cluster import runner_for
    from rocfront.dataset.roles import Roles
    from rocfront.jobs.fit import fit_table
    from rocfront.jobs.settings import FitOptions, Settings
    from rocfront.model.file import model_bytes
    from rocfront.model.output import check_outputs
    from rocfront.options.objectives import objective_of
    from rocfront.report.pages import model_page
    from rocfront.report.progress import showing_progress
    from rocfront.report.summary import model_summary
    from rocfront.report.text import model_text
    from rocfront.tables.options import ReadOptions
    from rocfront.tables.table import open_table

    roles = Roles.of(**columns, seed=seed)
    settings = Settings.of(objective_of(**objective), FitOptions(**choices), roles)
    reading = ReadOptions.of(**written)
    check_outputs({"model": out, "report": report}, data, force=force)
    with (
        showing_progress(),
        open_table(data, reading, roles.named, digests) as table,
        runner_for(table, workers, scheduler) as runner,
    ):
        model = fit_table(runner, settings, baselines=report is not None)
    o.warn(model.record.warnings if model.record else ())
    o.write_all({out: lambda: model_bytes(model), report: lambda: model_page(model)})
    o.show(model_summary(model), model_text(model, verbose=verbose), as_json=json)
    if out is None and not json:
        o.say("The rule was not saved. Add --out model.json to keep it.")
