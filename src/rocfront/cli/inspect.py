"""``rocfront inspect``."""

from typing import Annotated

from rocfront.cli import options as o
from rocfront.options.request import Request


def inspect(
    data: o.Data,
    *,
    rows: o.Labelled,
    json: o.Json = False,
    given: Annotated[o.Given, o.flags("categorical", "text", "ignore")],
    written: o.Format,
) -> None:
    """Show how a table is read.

    Gives its format and encoding, each column's kind and why, the missing cells, and the classes.

    \b
    Example:
      rocfront inspect customers.xlsx --target churn
    """
    from rocfront.jobs.inspect import inspect_table
    from rocfront.jobs.opening import opened
    from rocfront.report.progress import showing_progress
    from rocfront.report.text import reading_text

    request = Request.of(rows | given | written)
    with showing_progress(), opened(data, request) as runner:
        reading = inspect_table(runner, request)
    o.warn(reading.warnings)
    o.show(reading, reading_text(reading), as_json=json)
