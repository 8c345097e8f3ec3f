"""``rocfront inspect``."""

from rocfront.cli import options as o


def inspect(
    data: o.Data,
    *,
    target: o.Target = None,
    positive: o.Positive = None,
    negative: o.Negative = None,
    where: o.Where = None,
    json: o.Json = False,
    categorical: o.Categorical = None,
    text: o.Text = None,
    ignore: o.Ignore = None,
    written: o.Format,
) -> None:
    """Show how a table is read.

    Gives its format and encoding, each column's kind and why, the missing cells, and the classes.

    \b
    Example:
      rocfront inspect customers.xlsx --target churn
    """
    from rocfront.dataset.roles import Roles
    from rocfront.dataset.runner import Runner
    from rocfront.jobs.inspect import inspect_table
    from rocfront.report.progress import showing_progress
    from rocfront.report.text import reading_text
    from rocfront.tables.options import ReadOptions
    from rocfront.tables.table import open_table

    roles = Roles.of(
        target=target,
        positive=positive,
        negative=negative,
        where=where,
        categorical=categorical,
        text=text,
        ignore=ignore,
    )
    options = ReadOptions.of(**written)
    with showing_progress(), open_table(data, options, roles.named) as table:
        reading = inspect_table(Runner(table), roles)
    o.warn(reading.warnings)
    o.show(reading, reading_text(reading), as_json=json)
