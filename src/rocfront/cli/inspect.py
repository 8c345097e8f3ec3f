"""``rocfront inspect``."""

from rocfront.cli import options as o


def inspect(
    data: o.Data,
    target: o.Target = None,
    json: o.Json = False,
    categorical: o.Categorical = None,
    ignore: o.Ignore = None,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
    na: o.Na = None,
) -> None:
    """Show how a table is read.

    Gives its format and encoding, each column's kind and why, the missing cells, and the classes.

    \b
    Example:
      rocfront inspect customers.xlsx --target churn
    """
    from rocfront.analysis.roles import Roles
    from rocfront.analysis.runner import Runner
    from rocfront.analysis.study import inspect_table
    from rocfront.report.progress import showing_progress
    from rocfront.report.text import reading_text
    from rocfront.tables.options import ReadOptions
    from rocfront.tables.table import open_table

    roles = Roles(target, categorical=tuple(categorical or ()), ignore=tuple(ignore or ()))
    options = ReadOptions.of(delimiter, decimal, encoding, header, sheet, na)
    with showing_progress(), open_table(data, options, roles.named) as table:
        reading = inspect_table(Runner(table), roles)
    o.warn(reading.warnings)
    o.show(reading, reading_text(reading), as_json=json)
